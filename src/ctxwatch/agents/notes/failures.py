"""Tracks which of a session's shell commands have failed and have not passed since."""

import re

from ctxwatch.agents.notes.commits import NOTHING_TO_COMMIT
from ctxwatch.agents.notes.invocations import ChainLink, Invocation
from ctxwatch.ledger.handoff import Failure

_Outcome = tuple[list[Invocation], list[Invocation]]  # those that passed, and those that may have failed

_KEPT = 3
_STOPPED = (130, 141, 143)  # by the person, by a pipe that closed, or by `kill`
_CHECKS_PENDING = 8
_NOT_STASHING = frozenset({"pop", "apply", "drop", "list", "show", "clear"})
_NEVER_FAIL = ("head", "tail", "tee", "cat")
_FAILED_TESTS = r"^(?:--- )?FAIL(?:ED)?\b|\b[1-9]\d* (?:failed|failing|failures?)\b|test result: FAILED"
_FAILED_CHECK = re.compile(
    rf"{_FAILED_TESTS}|^make.*\*\*\*|\berror TS\d|^error(?:\[E\d+\])?:|^npm (?:ERR!|error)"
    r"|^Found [1-9]\d* errors?(?!.* 0 remaining)|\b[1-9]\d* errors? in \d|BUILD FAIL",
    re.MULTILINE,
)
_PASSED_TESTS = re.compile(
    r"(?im)\b(?:pass(?:e[ds]|ing)?|ok|success(?:ful(?:ly)?)?|succeeded|0 fail\w*)\b|[✓✔]|\[100%\]"
    r"|(?:^|\b(?:exit|rc|status|code)\W{1,3})0$"
)
_TROUBLE = re.compile(r"(?i)(?<!\b0 )(?<!\bno )\b(?:\w*errors?|fail(?:ed|ures?)?|fatal|not found)\b(?!: 0)")


class Failures:
    """The latest failures, each with the invocations that must pass before it is cleared."""

    def __init__(self) -> None:
        self._standing: list[tuple[Failure, list[Invocation]]] = []

    @property
    def standing(self) -> list[Failure]:
        return [failure for failure, _ in self._standing[-_KEPT:]]

    def ended(self, links: list[ChainLink], code: int | None, failure: Failure) -> None:
        """Record a finished command. `code` is None if the client does not record it."""
        passed, failed = _outcome(links, code, failure.output)
        passed = list(set(passed) - _while_stashed(links))
        retried, earlier_failures = passed + failed, self._standing[-10 * _KEPT :]
        self._standing = []
        for earlier, invocations in earlier_failures:
            if left := [old for old in invocations if not any(new.covers(old) for new in retried)]:
                self._standing.append((earlier, left))
        if failed:
            self._standing.append((failure, failed))

    def edited(self) -> None:
        for failure, _ in self._standing:
            failure.edited_since = True

    def clear(self) -> None:
        self._standing = []


def _outcome(links: list[ChainLink], code: int | None, output: str) -> _Outcome:
    """Judge a command's invocations. One that only looks, such as `grep`, neither passes nor fails."""
    work = _work_in(links)
    if not work or _is_inconclusive(work, code, output):
        return [], []
    return _after_error(links, code, output) if code else _without_error(links, code, output)


def _is_inconclusive(work: list[Invocation], code: int | None, output: str) -> bool:
    """Tell whether the exit code means only that the command was stopped, must wait or had nothing to do."""
    if code in _STOPPED and "timed out" not in output:
        return True
    if code == _CHECKS_PENDING and work[-1].name == "gh pr checks":
        return True
    commits = any(invocation.name == "git commit" for invocation in work)
    return bool(code and commits and NOTHING_TO_COMMIT.search(output))


def _after_error(links: list[ChainLink], code: int, output: str) -> _Outcome:
    """Judge a command whose exit code is not 0."""
    while len(links) > 1 and links[-1].joint == "|" and links[-1].invocation.name in _NEVER_FAIL:
        links = links[:-1]  # the shell has `pipefail` set
    suspects = _work_in(_last_chain(links))
    only_found_nothing = links[-1].invocation.kind == "look" and code == 1 and not _TROUBLE.search(output)
    if suspects and not only_found_nothing:
        return _blamed(_checks_in(suspects) or suspects[-1:], output)
    checks = _checks_in(_work_in(links))
    return _blamed(checks, output) if checks and _FAILED_CHECK.search(output) else ([], [])


def _without_error(links: list[ChainLink], code: int | None, output: str) -> _Outcome:
    """Judge a command whose exit code is 0 or unknown. For `pytest | tail`, the output has to tell."""
    work, chain = _work_in(links), _last_chain(links)
    confirmed = _work_in(chain) if code == 0 and chain[0].joint != "||" else []
    unconfirmed = [check for check in _checks_in(work) if check not in confirmed]
    if unconfirmed and _FAILED_CHECK.search(output):
        passed, failed = _blamed(unconfirmed, output)
        return passed + confirmed, failed
    if _TROUBLE.search(output):
        return confirmed, []
    # A check passes in silence, but tests that say nothing were cut short, or wrote elsewhere.
    doubtful = [check for check in unconfirmed if check.kind == "test" and not _PASSED_TESTS.search(output)]
    return [invocation for invocation in work if invocation not in doubtful], []


def _last_chain(links: list[ChainLink]) -> list[ChainLink]:
    """Return the last links that `&&` joins. The command's exit code speaks only for them."""
    first = len(links) - 1
    while first and links[first].joint == "&&":
        first -= 1
    return links[first:]


def _work_in(links: list[ChainLink]) -> list[Invocation]:
    return [link.invocation for link in links if link.invocation.kind != "look"]


def _checks_in(work: list[Invocation]) -> list[Invocation]:
    return [invocation for invocation in work if invocation.kind in ("test", "check")]


def _while_stashed(links: list[ChainLink]) -> set[Invocation]:
    """Return the invocations made only under `git stash`, which say nothing of the current changes."""
    stashed, others, is_stashed = set[Invocation](), set[Invocation](), False
    for link in links:
        if link.invocation.name == "git stash":
            is_stashed = _NOT_STASHING.isdisjoint(link.words)
        else:
            (stashed if is_stashed else others).add(link.invocation)
    return stashed - others


def _blamed(suspects: list[Invocation], output: str) -> _Outcome:
    """Narrow a chain's failure down: if tests failed, then what came ahead of them had passed."""
    tests = [place for place, invocation in enumerate(suspects) if invocation.kind == "test"]
    if tests and re.search(_FAILED_TESTS, output, re.MULTILINE):
        return suspects[: tests[0]], [suspects[place] for place in tests]
    return [], suspects
