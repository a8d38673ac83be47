"""Splits a shell command into programs, and names it after the main one, such as `go test`."""

import re
from itertools import dropwhile
from typing import NamedTuple

_LOOKED_AT = 600  # characters that are read to name a command, not counting its here-documents
_TOKEN = re.compile(
    r"""\#[^\n]*|\d*[<>]+|&&|\|\||[;&|\n]"""  # a comment, a redirection or a joint
    r"""|(?:[^\s;&|()<>"'\\$]++|\$\([^)]*\)|"(?:[^"\\]++|\\.)*"|'[^']*'|\\.|\$)+""",  # a word
    re.DOTALL,
)
_VARIABLE = re.compile(r"[A-Za-z_]\w*=")
_SUBCOMMAND = re.compile(r"[a-z][\w:.-]{0,30}")
_NUMBER = re.compile(r"\d[\d.]*[smhd]?")  # a wrapper's argument
_JOINTS = {";": ";", "&": ";", "\n": ";", "&&": "&&", "||": "||", "|": "|"}
QUIET = frozenset(  # programs that prepare or tidy up, and are not what a command is for
    "cd pushd popd export set source . unset echo printf sleep pwd mkdir touch rm cp mv chmod true : exit "  # noqa: SIM905
    "for case done fi esac } [ [[ test read wait tee".split()
)
_WRAPPERS = frozenset(
    "env sudo time timeout nohup nice command exec do { ! if then elif else while until".split()  # noqa: SIM905
)
WITH_SUBCOMMANDS = frozenset(
    "apt aws brew bun bundle cargo composer deno docker dotnet gcloud gh git go gradle gradlew helm just "  # noqa: SIM905
    "kubectl make mise mix mvn npm npx pip pnpm poetry rails rake swift terraform uv uvx yarn".split()
)
_RUNNERS = frozenset({"run", "exec"})  # the word after these belongs to the name too
OPTIONS_WITH_A_VALUE = frozenset({"-C", "-c", "--prefix", "--filter", "--git-dir"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_LONGEST_SCRIPT = 20_000
# Escapes, quotes, arithmetic and comments match first, so that a `<<` in them starts no here-document.
# The exception is `"$(cat <<END ...)"`, whose closing quote is matched with the here-document.
_HERE_DOCUMENT = re.compile(
    r"""\\.|'[^']*'|"(?:[^"\\$]++|\\[\s\S]|\$(?!\([^)\n]{0,200}<<))*"|\(\([^()]*\)\)|\#(?<![^\s;&|]\#).*"""
    r"""|<(?<!<<)<-?[ \t]*['"\\]?(?P<end>\w[\w.-]*+)['"]?(?P<rest_of_line>.*+)\n?"""
    r"""(?P<text>(?:.*+\n?)*?)(?:^[ \t]*(?P=end)\r?$|\Z)(?P<closing>\s*\)")?""",
    re.MULTILINE,
)


class Program(NamedTuple):
    """One program in a command, with its arguments."""

    joint: str  # what stands before it: ";", "&&", "||" or "|"
    words: list[str]
    has_inline_input: bool = False  # from a here-document or a here-string


def programs_in(command: str) -> list[Program]:
    """List every program in a command, without wrappers, redirections and here-documents."""
    script = _without_here_documents(command)[:_LONGEST_SCRIPT] + "\n\n"  # a joint ends the last program too
    script = script.replace("\\\n", " ").replace(">&", ">").replace("&>", ">").replace("|&", "|")
    programs: list[Program] = []
    words: list[str] = []
    joint, redirection, has_inline_input = ";", "", False
    for word in _TOKEN.findall(script):
        if word in _JOINTS:
            if words:
                programs.append(Program(joint, words, has_inline_input))
                joint, words, has_inline_input = _JOINTS[word], [], False
        elif word[0] == "#":
            continue
        elif word[-1] in "<>" and "\\" not in word:
            redirection = word
        elif redirection:  # this word is its target
            has_inline_input, redirection = has_inline_input or redirection == "<<<", ""
        elif words or word == "command" or not _is_preface(word):
            words.append(word[1:-1] if word[0] in "\"'" and word[0] == word[-1] else word)
    return programs


def sleeps(command: str) -> bool:
    """Tell whether a command runs `sleep`, itself or in a shell that it starts, here or elsewhere."""
    if "sleep" not in command and "Sleep" not in command:
        return False
    for _, words, _ in programs_in(command):
        names = [word.rpartition("/")[2].lower() for word in words]
        shells = [place for place, name in enumerate(names) if name in _SHELLS or name == "ssh"]
        if names[0] in ("sleep", "start-sleep") or (shells and any(map(sleeps, words[shells[0] + 1 :]))):
            return True
    return False


def here_document(command: str) -> str:
    """Return the text of a command's first here-document."""
    matches = _HERE_DOCUMENT.finditer(command[:_LONGEST_SCRIPT])
    return next((found["text"] for found in matches if found["end"]), "")


def command_name(command: str) -> tuple[str, bool]:
    """Name the first program that does real work, with its subcommand, and tell whether it is the only one.

    A `cd`, a variable and the writing of a here-document are passed over. So is a filter, as in `| tail`.
    """
    script = _without_here_documents(command)
    names: list[str] = []
    last_words, follows_inline_text = [""], False
    for program in programs_in(_opening_of(script)):
        words = program.words
        if words[0] == "command":
            words = list(dropwhile(_is_preface, words)) or words
        is_filter = program.joint == "|" and bool(names) and not follows_inline_text
        is_inline_text = program.has_inline_input and _name(*words) == "cat" and words[1:] in ([], ["-"])
        if not (is_filter or is_inline_text or words[0] in QUIET):
            names.append(_name(*words))
        last_words, follows_inline_text = words, is_inline_text
    if not names:
        return _name(*last_words), False
    return names[0], len(set(names)) == 1 and len(script) <= _LOOKED_AT


def _opening_of(script: str) -> str:
    """Cut a long script after a whole word, since the text of a cut quotation would read as commands."""
    if len(script) <= _LOOKED_AT:
        return script
    ends = (word.end() for word in _TOKEN.finditer(script, 0, _LONGEST_SCRIPT))
    return script[: next((end for end in ends if end >= _LOOKED_AT), _LOOKED_AT)]


def _without_here_documents(command: str) -> str:
    """Put an empty here-string in the place of each here-document, whose lines are not commands."""

    def emptied(found: re.Match[str]) -> str:
        return f" <<<'' {found['rest_of_line']}{found['closing'] or ''}" if found["end"] else found[0]

    return _HERE_DOCUMENT.sub(emptied, command) if "<<" in command else command


def _is_preface(word: str) -> bool:
    """Tell whether a word comes ahead of the program, as in `CI=1 timeout 60 make`."""
    return word in _WRAPPERS or word[:1] == "-" or bool(_NUMBER.fullmatch(word) or _VARIABLE.match(word))


def _name(program: str, *arguments: str) -> str:
    program = program.rpartition("/")[2][:40]
    if program.startswith("python") and arguments[:1] == ("-m",):
        return " ".join([program, *arguments[:2]])
    return " ".join([program, *_subcommand(arguments)]) if program in WITH_SUBCOMMANDS else program


def _subcommand(arguments: tuple[str, ...]) -> list[str]:
    pairs = zip(["", *arguments], arguments, strict=False)
    words = [word for before, word in pairs if word[:1] != "-" and before not in OPTIONS_WITH_A_VALUE]
    words = words[: 2 if words[:1] and words[0] in _RUNNERS else 1]
    return [word for word in words if _SUBCOMMAND.fullmatch(word)]
