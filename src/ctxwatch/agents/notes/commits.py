"""Finds the git commits and pull requests that a session's shell commands made."""

import re
from heapq import nlargest

from ctxwatch.agents.notes.invocations import ChainLink
from ctxwatch.agents.shell import here_document

_COMMITTING = ("git commit", "git cherry-pick", "git revert", "git merge", "git rebase")
_OPENING = ("gh pr create", "glab mr create")
_ANNOUNCED = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_LOGGED = re.compile(r"^([0-9a-f]{7,40}) (?:\([^)\n]*\) )?(.*)", re.MULTILINE)
NOTHING_TO_COMMIT = re.compile(r"(?m)^(?:nothing (?:added )?to commit|no changes added to commit)")
_NOT_COMMITTED = re.compile(rf"{NOTHING_TO_COMMIT.pattern}|^fatal:|^error:|\.Failed$")
_FILES_CHANGED = re.compile(r"(?m)^ ?\d+ files? changed|^ ?(?:create|delete) mode \d")
_ADDRESS = re.compile(r"https?://[\w.:/-]{1,200}/(?:pull|merge_requests)/\d{1,12}")
_COMMITS_BACK = re.compile(r"(?:HEAD|@)(?:([~^]+)|~(\d{1,3}))")
_PUSH_REFUSED = "error: failed to push"  # so whatever stood before it with `&&` had passed
_UNNAMED = "(a commit whose subject was not shown)"


class Commits:
    """A session's commits, each as its hash, if git printed that, and its subject."""

    def __init__(self) -> None:
        self.made: list[str] = []

    def ended(
        self, command: str, links: list[ChainLink], code: int | None, output: str
    ) -> list[ChainLink] | None:
        """Record a finished command. If it made a commit, return the links that came after that."""
        places = [
            place
            for place, link in enumerate(links)
            if link.invocation.name in _COMMITTING and link.invocation.kind != "look"
        ]
        announced = [f"{name[:12]} {subject.strip()}" for name, subject in _ANNOUNCED.findall(output)]
        if not announced:
            made = {place: [_unannounced(command, links[place:], code, output)] for place in places}
        elif len(announced) == len(places):
            made = {place: [entry] for place, entry in zip(places, announced, strict=True)}
        else:
            made = dict.fromkeys(places[-1:], announced)
        made = {place: entries for place, entries in made.items() if all(entries)}
        last = max(made, default=-1)
        for place, link in enumerate(links):
            if place in made:
                self._add(made[place], "--amend" in link.words)
            elif link.invocation.name == "git reset" and (code == 0 or place < last):
                self._reset(link.words)
        return links[last + 1 :] if made else None

    def _add(self, entries: list[str], is_amendment: bool) -> None:
        if is_amendment and self.made:
            amended = self.made.pop()
            if entries == [_UNNAMED]:  # it keeps its subject, but not its hash
                entries = [logged[2] if (logged := _LOGGED.match(amended)) else amended]
        self.made += entries

    def _reset(self, words: list[str]) -> None:
        operands = [word for word in words[words.index("reset") + 1 :] if not word.startswith("-")]
        if len(operands) != 1:  # with files, it leaves the commits alone
            return
        if back := _COMMITS_BACK.fullmatch(operands[0]):
            del self.made[max(0, len(self.made) - (len(back[1]) if back[1] else int(back[2]))) :]
        for place, entry in enumerate(self.made):
            if (logged := _LOGGED.match(entry)) and logged[1][:7] == operands[0][:7]:
                del self.made[place + 1 :]


def pull_requests_in(links: list[ChainLink], output: str) -> list[str]:
    """Describe the pull requests that a command opened. Of those that it printed, they are the newest."""
    titles = [_option_value(link.words, "--title", "t") for link in links if link.invocation.name in _OPENING]
    if not titles or "already exists" in output:
        return []
    printed = list(dict.fromkeys(_ADDRESS.findall(output)))
    newest = nlargest(len(titles), printed, key=lambda address: int(address.rpartition("/")[2]))
    if len(newest) < len(titles):  # there is no telling which of them were opened
        return newest
    return list(map(pull_request, titles, sorted(newest, key=printed.index)))


def pull_request(title: str, output: str) -> str:
    return f"{found[0]} {title}".strip() if (found := _ADDRESS.search(output)) else ""


def _unannounced(command: str, links: list[ChainLink], code: int | None, output: str) -> str:
    """Describe the first link's commit when its usual line is missing, as after `-q` or `| tail -1`."""
    link, *later = links
    if link.invocation.name != "git commit":
        return ""
    message = _option_value(link.words, "--message", "m")
    if not message or message.startswith("$("):
        message = here_document(command[command.find("commit") :])
    subject = message.strip().partition("\n")[0]
    if names := [name for name, logged in _LOGGED.findall(output) if logged.strip() == subject]:
        return f"{names[0][:12]} {subject}"
    is_confirmed = (code == 0 or _PUSH_REFUSED in output) and all(other.joint == "&&" for other in later)
    is_quiet = any(re.fullmatch(r"--quiet|-[a-z]*q[a-z]*", word) for word in link.words)
    is_likely = (is_quiet and not code) or _FILES_CHANGED.search(output)
    if link.joint != "||" and (is_confirmed or (is_likely and not _NOT_COMMITTED.search(output))):
        return subject or _UNNAMED
    return ""


def _option_value(words: list[str], option: str, letter: str) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word == option or re.fullmatch(f"-[a-z]*{letter}", word):
            return following
        if word.startswith(f"{option}="):
            return word.partition("=")[2].strip("\"'")
    return ""
