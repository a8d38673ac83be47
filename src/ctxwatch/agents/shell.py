"""Splits a shell command into programs, and names it after the main one or the file that it prints."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

from ctxwatch.ledger.call import PATH_LENGTH
from ctxwatch.ledger.streaks import Heads

_LOOKED_AT = 600  # characters that are read to name a command, not counting its here-documents
# The patterns are compiled on first use, since the status line and the hooks need few of them.
_TOKEN = (
    r"""(?s)\#[^\n]*|\d*[<>]+|&&|\|\||[;&|\n]"""  # a comment, a redirection or a joint
    r"""|(?:[^\s;&|()<>"'\\$]++|\$\([^)]*\)|"(?:[^"\\]++|\\.)*"|'[^']*'|\\.|\$)+"""  # a word
)
_VARIABLE = r"[A-Za-z_]\w*="
_ASSIGNED_OUTPUT = r'\b\w+="?\$\((?=gh )'  # as in `URL=$(gh pr create)`
_SUBCOMMAND = r"[a-z][\w:.-]{0,30}"
_NUMBER = r"\d[\d.]*[smhd]?"  # a wrapper's argument
_JOINTS = {";": ";", "&": ";", "\n": ";", "&&": "&&", "||": "||", "|": "|"}
QUIET = frozenset(  # programs that prepare or tidy up, and are not what a command is for
    "cd pushd popd export set source . unset echo printf sleep pwd mkdir touch rm cp mv chmod true : exit "  # noqa: SIM905
    "for case done fi esac } [ [[ test read wait tee".split()
)
_WRAPPERS = frozenset(
    "env sudo doas time timeout gtimeout nohup nice stdbuf caffeinate exec "  # noqa: SIM905
    "do { ! if then elif else while until".split()
)
_WRAPPER_OPTIONS = {  # those that take a value other than a number
    "env": ("-u", "-C", "--unset", "--chdir"),
    "sudo": ("-u", "-g", "-D", "--user", "--group"),
    "doas": ("-u",),
    "time": ("-f", "-o"),
    "timeout": ("-s", "--signal"),
    "gtimeout": ("-s", "--signal"),
}
_RUNNER = (  # with the word after it, if that is part of the runner
    r"(?P<pair>(uv|poetry|pipenv|pdm|hatch|rye|pixi|conda|mamba|micromamba|pipx) run"
    r"|(bundle|pnpm|npm|yarn|mise) exec|(pnpm|yarn) dlx|bun x|(python[\d.]*|py) -m)|(npx|pnpx|bunx|uvx) .*"
)
_RUNNER_OPTIONS = frozenset(  # those that take a value
    "-p -n -w -e --with --with-requirements --python --project --directory --package --extra --group "  # noqa: SIM905
    "--from --env-file --name --prefix --workspace --spec".split()
)
WITH_SUBCOMMANDS = frozenset(
    "apt aws brew bun bundle cargo composer deno docker dotnet gcloud gh git go gradle gradlew helm just "  # noqa: SIM905
    "kubectl make mise mix mvn npm npx pip pnpm poetry rails rake swift terraform uv uvx yarn".split()
)
_TWO_WORDS = frozenset({"run", "exec"})  # the word after these belongs to the name too
OPTIONS_WITH_A_VALUE = frozenset({"-C", "-c", "--prefix", "--filter", "--git-dir"})
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "pwsh", "powershell", "cmd"})
_SCRIPT_OPTION = r"-[a-z]{0,3}c[a-z]{0,2}|--?[Cc]ommand|/[Cc]"
_QUOTED = r"""(?s)\$?'([^']*)'|"((?:[^"\\]++|\\.)*)"|\\(.)"""
_DEEPEST_SHELL = 4
_MOST_BARE_WORDS = 200  # of a script with no quotes around it, which bounds how deeply those can nest
_READERS = {  # programs that print a file, with their options that take a value
    "cat": "",
    "tac": "",
    "less": "",
    "more": "",
    "nl": "-b -w -s -v -n -i",
    "bat": "-l --language --style --color --paging --theme -r --line-range",
    "head": "-n -c --lines --bytes",
    "tail": "-n -c --lines --bytes",
    "sed": "-e -f --expression",
    "get-content": "-encoding -totalcount -head -first -tail -last",
}
_RANGE_OPTIONS = ("-r", "--line-range", "-totalcount", "-head", "-first", "-tail", "-last")
_LINE_FILTERS = frozenset({*_READERS, "grep", "rg", "cut", "select-object", "select-string"})
_LONGEST_SCRIPT = 20_000
# Escapes, quotes, arithmetic and comments match first, so that a `<<` in them starts no here-document.
# The exception is `"$(cat <<END ...)"`, whose closing quote is matched with the here-document.
_HERE_DOCUMENT = (
    r"""(?m)\\.|'[^']*'|"(?:[^"\\$]++|\\[\s\S]|\$(?!\([^)\n]{0,200}<<))*"|\(\([^()]*\)\)|\#(?<![^\s;&|]\#).*"""
    r"""|<(?<!<<)<-?[ \t]*['"\\]?(?P<end>\w[\w.-]*+)['"]?(?P<rest_of_line>.*+)\n?"""
    r"""(?P<text>(?:.*+\n?)*?)(?:^[ \t]*(?P=end)\r?$|\Z)(?P<closing>\s*\)")?"""
)


class Program(NamedTuple):
    """One program in a command, with its arguments."""

    joint: str  # what stands before it: ";", "&&", "||" or "|"
    words: list[str]
    has_inline_input: bool = False  # from a here-document or a here-string
    is_redirected: bool = False  # its output goes to a file
    script: str = ""  # what it runs, if it is a shell that was given commands


class Work(NamedTuple):
    """What a command's output is charged to: a program such as `go test`, or the one file that it prints."""

    subject: str
    is_whole: bool  # the output is all from that program, or all of that file
    is_file: bool = False


NO_WORK = Work("", False)  # for a reader that needs no names


def programs_in(command: str) -> list[Program]:
    """List every program in a command, without wrappers, redirections and here-documents."""
    script = _without_here_documents(command)[:_LONGEST_SCRIPT] + "\n\n"  # a joint ends the last program too
    script = script.replace("\\\n", " ").replace(">&", ">").replace("&>", ">").replace("|&", "|")
    programs: list[Program] = []
    spelt: list[str] = []
    joint, redirection, redirections = ";", "", set[str]()
    for word in re.findall(_TOKEN, script):
        if word in _JOINTS:
            if spelt := _without_wrappers(spelt):
                words = [each[1:-1] if each[0] in "\"'" and each[0] == each[-1] else each for each in spelt]
                is_redirected = not redirections.isdisjoint((">", ">>", "1>"))
                inner = _script_in(words, spelt)
                programs.append(Program(joint, words, "<<<" in redirections, is_redirected, inner))
                joint, spelt, redirections = _JOINTS[word], [], set()
        elif word[0] == "#":
            continue
        elif word[-1] in "<>" and "\\" not in word:
            redirection = word
            redirections.add(word)
        elif redirection:  # this word is its target
            redirection = ""
        else:
            spelt.append(word)
    return programs


def without_runners(words: list[str]) -> list[str]:
    """Drop what only starts a program, so that `uv run python -m pytest` is `pytest`."""
    while words[1:] and (runner := re.fullmatch(_RUNNER, f"{program_name(words[0])} {words[1]}")):
        rest = words[2 if runner["pair"] else 1 :]
        while rest and rest[0].startswith("-"):
            rest = rest[2 if rest[0] in _RUNNER_OPTIONS else 1 :]
        if not (rest := _without_wrappers(rest)):
            break
        words = rest
    return words


def program_name(path: str) -> str:
    return path.rpartition("/")[2].rpartition("\\")[2].removesuffix(".exe")


def sleeps(command: str) -> bool:
    """Tell whether a command runs `sleep`, itself or in a shell that it starts, here or elsewhere."""
    if "sleep" not in command and "Sleep" not in command:
        return False
    for program in programs_in(command):
        words = program.words
        names = [program_name(word).lower() for word in words]
        shells = [place for place, name in enumerate(names) if name in SHELLS or name == "ssh"]
        if names[0] in ("sleep", "start-sleep") or (shells and any(map(sleeps, words[shells[0] + 1 :]))):
            return True
    return False


def pull_request_heads(command: str) -> Heads:
    """Give the branch of each `gh pr create` in a command. In another folder it is unknown, and so empty."""
    if " pr " not in command:
        return ()
    heads: list[str | None] = []
    branch: str | None = None
    for program in programs_in(re.sub(_ASSIGNED_OUTPUT, ";", command)):
        heads += pull_request_heads(program.script)
        words = _without_wrappers(program.words[1:]) if program.words[0] == "command" else program.words
        match [*map(program_name, words[:1]), *words[1:]]:
            case ["cd", folder] if folder.startswith(".."):
                branch = ""
            case ["git", "checkout" | "switch", *options] if new := _option(options, "-b", "-B", "-c", "-C"):
                branch = new
            case ["gh", *arguments] if _option(arguments, "pr") in ("create", "new"):
                named = _option(arguments, "--head", "-H").rpartition(":")[2]
                heads += [] if "--dry-run" in arguments else [named or branch]
    return tuple(heads)


def _option(arguments: list[str], *names: str) -> str:
    """Return the word after an option, or "" if there is none or the shell has yet to expand it."""
    pairs = pairwise(part for word in arguments for part in word.split("=", 1))
    return next((value for name, value in pairs if name in names and "$" not in value), "")


def here_document(command: str) -> str:
    """Return the text of a command's first here-document."""
    matches = re.finditer(_HERE_DOCUMENT, command[:_LONGEST_SCRIPT])
    return next((found["text"] for found in matches if found["end"]), "")


def command_name(command: str) -> tuple[str, bool]:
    """Name the first program that does real work, with its subcommand, and tell whether it is the only one.

    A `cd`, a variable and the writing of a here-document are passed over. So is a filter, as in `| tail`,
    and so are the shells and runners that start the program.
    """
    return _named(list(_innermost(command)))


@lru_cache(maxsize=256)  # agents run the same commands again and again
def work_of(command: str, folder: str = "") -> Work:
    """Name the one file that a command prints, as a path from `folder`, or else name the command."""
    programs = list(_innermost(command))
    return _file_read(programs, folder) or Work(*_named(programs))


def _innermost(command: str, depth: int = 0) -> Iterator[Program | None]:
    """Yield the programs behind a command's shells and runners, and None where a long script is cut."""
    script = _without_here_documents(command)
    opening = _opening_of(script)
    for program in programs_in(opening):
        if program.script and depth < _DEEPEST_SHELL:
            yield from _innermost(program.script, depth + 1)
            continue
        words = program.words
        if words[0] == "command":
            words = _without_wrappers(words[1:]) or words
        words = without_runners(words)
        yield program if words is program.words else program._replace(words=words)
    if script[len(opening) :].strip():
        yield None


def _named(programs: list[Program | None]) -> tuple[str, bool]:
    names: list[str] = []
    last_words, follows_inline_text = [""], False
    for program in filter(None, programs):
        words = program.words
        is_filter = program.joint == "|" and bool(names) and not follows_inline_text
        is_inline_text = program.has_inline_input and _name(*words) == "cat" and words[1:] in ([], ["-"])
        if not (is_filter or is_inline_text or words[0] in QUIET):
            names.append(_name(*words))
        last_words, follows_inline_text = words, is_inline_text
    if not names:
        return _name(*last_words), False
    return names[0], len(set(names)) == 1 and None not in programs


def _file_read(programs: list[Program | None], folder: str) -> Work | None:
    """Find the file that programs print, if they do nothing else. Several files' shares are not known."""
    files, is_whole = set[str](), True
    for program in programs:
        if program is None:
            return None
        name, arguments = program_name(program.words[0]).lower(), program.words[1:]
        if name == "cd" and arguments:
            folder = _path_from(folder, arguments[-1])
        if name in QUIET:
            continue
        if program.is_redirected or program.has_inline_input:
            return None
        if program.joint == "|" and files and name in _LINE_FILTERS:
            is_whole = is_whole and name in _READERS and _prints_all(name, arguments)
        elif name in _READERS and (operands := _operands(name, arguments)):
            files.update(_path_from(folder, operand) for operand in operands)
            is_whole = is_whole and _prints_all(name, arguments)
        else:
            return None
    if len(files) != 1 or re.search(r"[*?$`{]|^-$", path := files.pop()):  # the shell expands these
        return None
    return Work(path[-PATH_LENGTH:], is_whole, is_file=True)


def _operands(reader: str, arguments: list[str]) -> list[str]:
    """List the files that a reader prints."""
    valued = _READERS[reader].split()
    options = map(str.lower, arguments) if reader == "get-content" else arguments
    pairs = zip(["", *options], arguments, strict=False)
    operands = [word for before, word in pairs if word[:1] not in "-+" and before not in valued]
    if reader != "sed":
        return operands
    if any(re.match(r"-[a-zA-Z]*i|--in-place", word) for word in arguments):
        return []
    return operands if any(word in valued for word in arguments) else operands[1:]


def _prints_all(reader: str, arguments: list[str]) -> bool:
    is_ranged = any(word.lower().partition("=")[0] in _RANGE_OPTIONS for word in arguments)
    return not is_ranged and reader not in ("head", "tail", "sed")


def _path_from(folder: str, path: str) -> str:
    path = path.replace("\\ ", " ")
    is_rooted = path.startswith("~") or path[1:2] == ":"
    return posixpath.normpath(path if is_rooted else posixpath.join(folder, path))


def _script_in(words: list[str], spelt: list[str]) -> str:
    """Return the commands that a shell is given, as in `zsh -lc '...'`. `spelt` has the words' quotes."""
    words = without_runners(words)
    if (shell := program_name(words[0]).lower()) not in SHELLS:
        return ""
    option = next(
        (place for place, word in enumerate(words) if re.fullmatch(_SCRIPT_OPTION, word)), len(words)
    )
    rest = list(dropwhile(lambda word: word[0] == "-", spelt[-len(words) :][option + 1 :]))
    if rest[1:] and shell in ("pwsh", "powershell", "cmd"):  # these need no quotes around it
        return " ".join(rest[:_MOST_BARE_WORDS])
    return re.sub(_QUOTED, _unquoted, rest[0]) if rest else ""


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or found[3] or re.sub(r'\\(["\\$`])', r"\1", found[2] or "")


def _opening_of(script: str) -> str:
    """Cut a long script after a whole word, since the text of a cut quotation would read as commands."""
    if len(script) <= _LOOKED_AT:
        return script
    ends = (word.end() for word in re.finditer(_TOKEN, script[:_LONGEST_SCRIPT]))
    return script[: next((end for end in ends if end >= _LOOKED_AT), _LOOKED_AT)]


def _without_here_documents(command: str) -> str:
    """Put an empty here-string in the place of each here-document, whose lines are not commands."""

    def emptied(found: re.Match[str]) -> str:
        return f" <<<'' {found['rest_of_line']}{found['closing'] or ''}" if found["end"] else found[0]

    return re.sub(_HERE_DOCUMENT, emptied, command) if "<<" in command else command


def _without_wrappers(words: list[str]) -> list[str]:
    """Drop the words that come ahead of the program, as in `CI=1 sudo -u ci timeout 60 make`."""
    wrapper, is_value = "", False
    for place, word in enumerate(words):
        if is_value or word[:1] == "-":
            is_value = not is_value and word in _WRAPPER_OPTIONS.get(wrapper, ())
        elif (name := word.rpartition("bin/")[2]) in _WRAPPERS:
            wrapper = name
        elif not (re.fullmatch(_NUMBER, word) or re.match(_VARIABLE, word)):
            return words[place:]
    return []


def _name(program: str, *arguments: str) -> str:
    program = program_name(program)[:40]
    if (
        program in SHELLS and arguments and re.fullmatch(r"[^-].*\.\w+", arguments[0])
    ):  # a script's name says more
        return program_name(arguments[0])[:40]
    return " ".join([program, *_subcommand(arguments)]) if program in WITH_SUBCOMMANDS else program


def _subcommand(arguments: tuple[str, ...]) -> list[str]:
    pairs = zip(["", *arguments], arguments, strict=False)
    words = [word for before, word in pairs if word[:1] != "-" and before not in OPTIONS_WITH_A_VALUE]
    words = words[: 2 if words[:1] and words[0] in _TWO_WORDS else 1]
    return [word for word in words if re.fullmatch(_SUBCOMMAND, word)]
