"""Follows which commands have failed, and which of those failures still stand."""

import re
from itertools import takewhile

from ctxwatch.agents.notes.commits import NOTHING_TO_COMMIT
from ctxwatch.agents.notes.invocations import ChainLink, Invocation
from ctxwatch.ledger.handoff import Failure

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
    """The latest failures, each with the runs that must pass before it is mended."""

    def __init__(self) -> None:
        self._standing: list[tuple[Failure, list[Invocation]]] = []

    @property
    def standing(self) -> list[Failure]:
        return [failure for failure, _ in self._standing[-_KEPT:]]

    def ended(self, links: list[ChainLink], code: int | None, failure: Failure) -> None:
        """Take a command's end. `code` is None if the client does not record it."""
        passed, failed = _outcome(links, code, failure.output)
        passed = list(set(passed) - _while_stashed(links))
        left = (
            (
                earlier,
                [
                    invocation
                    for invocation in invocations
                    if not any(later.covers(invocation) for later in passed + failed)
                ],
            )
            for earlier, invocations in self._standing[-10 * _KEPT :]
        )
        self._standing = [(earlier, invocations) for earlier, invocations in left if invocations]
        if failed:
            self._standing.append((failure, failed))

    def edited(self) -> None:
        for failure, _ in self._standing:
            failure.edited_since = True

    def clear(self) -> None:
        self._standing = []


def _outcome(
    links: list[ChainLink], code: int | None, output: str
) -> tuple[list[Invocation], list[Invocation]]:
    """Return the runs that passed, and those that may have failed. One that only looks is neither."""
    work = [link.invocation for link in links if link.invocation.kind != "look"]
    checks = [invocation for invocation in work if invocation.kind in ("test", "check")]
    if not work or (code in _STOPPED and "timed out" not in output):
        return [], []
    if code == _CHECKS_PENDING and work[-1].name == "gh pr checks":
        return [], []
    if (
        code
        and any(invocation.name == "git commit" for invocation in work)
        and NOTHING_TO_COMMIT.search(output)
    ):
        return [], []
    while code and links[-1].joint == "|" and links[-1].invocation.name in _NEVER_FAIL and links[1:]:
        links = links[:-1]  # the shell has `pipefail` set
    # The exit code speaks only for these. For `pytest | tail`, the output has to tell.
    last_chain = links[-1 - len(list(takewhile(lambda link: link.joint == "&&", reversed(links[1:])))) :]
    heard = [link.invocation for link in last_chain if link.invocation in work and code is not None]
    if code and heard and (links[-1].invocation.kind != "look" or code != 1 or _TROUBLE.search(output)):
        return _blamed([invocation for invocation in heard if invocation in checks] or heard[-1:], output)
    if last_chain[0].joint == "||":
        heard = []
    unheard = [invocation for invocation in checks if code or invocation not in heard]
    if unheard and _FAILED_CHECK.search(output):
        passed, failed = _blamed(unheard, output)
        return passed + ([] if code else heard), failed
    if code:
        return [], []
    if _TROUBLE.search(output):
        return heard, []
    # A check passes in silence, but tests that say nothing were cut short, or wrote elsewhere.
    return [
        invocation
        for invocation in work
        if invocation in heard or invocation.kind != "test" or _PASSED_TESTS.search(output)
    ], []


def _while_stashed(links: list[ChainLink]) -> set[Invocation]:
    """Return the runs made only with the work put aside, to see how things were before it."""
    stashed, others, is_stashed = set[Invocation](), set[Invocation](), False
    for link in links:
        if link.invocation.name == "git stash":
            is_stashed = _NOT_STASHING.isdisjoint(link.words)
        else:
            (stashed if is_stashed else others).add(link.invocation)
    return stashed - others


def _blamed(suspects: list[Invocation], output: str) -> tuple[list[Invocation], list[Invocation]]:
    """Narrow a chain's failure down: if tests failed, then what came ahead of them had passed."""
    tests = [place for place, invocation in enumerate(suspects) if invocation.kind == "test"]
    if tests and re.search(_FAILED_TESTS, output, re.MULTILINE):
        return suspects[: tests[0]], [suspects[place] for place in tests]
    return [], suspects
