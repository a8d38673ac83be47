"""The base classes of the guard's rules. A rule has a setting, a figure to compare with it, and messages.

A rule extends `RunRule`, `DayRule` or `ColdPromptRule`, according to what it measures.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from msgspec import Struct

from ctxwatch.figures import beside_budget, counted, exact, span, usd
from ctxwatch.safe_text import shorten
from ctxwatch.snapshot import Breach, ColdPrompt, Day, Intervention, Run

Subject = TypeVar("Subject")
GuardLimits = Mapping[str, float | None]  # by the rule's name; None turns a rule off

_LABEL_WIDTHS = (60, 28, 14)
_FAILURES_WORTH_MENTION = 3


class Headroom(Struct, frozen=True):
    """How much more can happen before a rule could be broken. Until then, the tool hook skips its check."""

    usd: float = math.inf  # spent by the hook's own session
    failures: float = math.inf  # of its tool calls
    seconds: float = math.inf

    def least(self, other: "Headroom") -> "Headroom":
        return Headroom(
            min(self.usd, other.usd), min(self.failures, other.failures), min(self.seconds, other.seconds)
        )


class Rule(ABC, Generic[Subject]):
    """A limit on one measure of a run, a day or a prompt. It is broken once the measure reaches the limit."""

    name: str  # its key under [guard] in the settings
    default: float | None
    stops_it = "at its limit"  # follows "The guard stopped it"
    is_in_dollars = True  # so it cannot act on a model that has no price
    is_per_project = False  # the key can also stand under [projects.NAME]
    only_alerts = False  # the monitor reports it, and the hooks do nothing

    def parse(self, value: object) -> float:
        """Turn the setting's value into a limit, or raise `ValueError`."""
        from ctxwatch import quantities  # the status line needs it only with a settings file

        if value is True or not (amount := quantities.dollars(value)):
            raise ValueError("expected an amount in dollars above 0, or false to turn it off")
        return amount

    def amount(self, limit: float) -> str:
        """Spell a limit, as `parse` would read it."""
        return exact(limit)

    @abstractmethod
    def measure(self, subject: Subject) -> float:
        """Return the figure that is compared with the limit."""

    def headroom(self, subject: Subject, limit: float) -> Headroom:
        """Say how far the limit is. By default there is no headroom, so every hook makes a full check."""
        return Headroom(seconds=0)

    @abstractmethod
    def description(self, limit: float) -> str:
        """Say what the rule does, for the list in `ctxwatch guard`."""

    def figure(self, done: Intervention) -> str:
        """Name the rule and its figure in a word or two, for the table of what the guard did."""
        return f"{self.name} {usd(done.usd)}"


class RunRule(Rule[Run]):
    """A rule that makes one session's run a runaway. The guard stops the run until a person types."""

    ends_with_the_run = True  # its measure starts again from nothing in the next run
    when_to_stop = "Look at it. If it is stuck"  # leads up to the key that stops it

    @abstractmethod
    def in_monitor(self, run: Run, limit: float) -> list[str]:
        """Say why the run is a runaway, in wordings from the longest to the shortest."""

    def in_banner(self, run: Run) -> list[str]:
        """Word what follows the session's name, longest first. With none, the run's cost stands there."""
        return []

    def in_status_line(self, run: Run) -> list[str]:
        """Sum the runaway up in a few words, in wordings from the longest to the shortest."""
        return [f"runaway: {run_cost(run)} since you typed", f"runaway {run_cost(run)}", "runaway"]

    def reason(self, done: Intervention, run: Run | None) -> str:
        """Say why the guard stopped a run. `run` is the session's latest, if that is known."""
        return sentences(spent_since_typing(done), f"That is over the limit for `{self.name}`")


class DayRule(Rule[Day]):
    """A rule on what all agents have done today. The guard stops each session until a person continues it."""

    @abstractmethod
    def reason(self, cost_usd: float | None, limit: float | None) -> str:
        """Say why the day is over its limit."""


class ColdPromptRule(Rule[ColdPrompt]):
    """A rule on a prompt that is sent to an expired cache. The guard holds the prompt back once."""

    @abstractmethod
    def reason(self, done: Intervention, short_id: str) -> str:
        """Say why the prompt was held, and what the person could do instead."""


def first_breach(rules: Iterable[Rule[Subject]], subject: Subject, limits: GuardLimits) -> Breach | None:
    """Return the first of these rules that the subject breaks."""
    for rule in rules:
        if (limit := limits[rule.name]) is not None and rule.measure(subject) >= limit:
            return Breach(rule.name, limit)
    return None


def least_headroom(rules: Iterable[Rule[Subject]], subject: Subject, limits: GuardLimits) -> Headroom:
    least = Headroom()
    for rule in rules:
        if (limit := limits[rule.name]) is not None:
            least = least.least(rule.headroom(subject, limit))
    return least


def run_cost(run: Run) -> str:
    return counted(run.calls, "call") if run.cost_usd is None else beside_budget(run.cost_usd, run.budget_usd)


def spent_since_typing(done: Intervention) -> str:
    cost = "unpriced calls" if done.usd is None else usd(done.usd)
    return f"{cost} in the {span(max(0, done.at - done.began_at))} since you last typed"


def failing_call(run: Run | None, at_least: float = _FAILURES_WORTH_MENTION) -> list[str]:
    """Name the tool call that keeps failing, in wordings from the longest to the shortest, if one does."""
    if run is None or run.repeats < at_least:
        return []
    times = f"failed {counted(run.failures, 'time')}"
    where = f" in {counted(run.failing_subagents, 'subagent')}" if run.failing_subagents else ""
    names = (
        [f"`{shorten(run.failing, width)}`" for width in _LABEL_WIDTHS] if run.failing else ["One tool call"]
    )
    return [
        *(f"{name} {times}{where}" for name in names[:2]),
        *(f"{name} {times}" for name in names[1:] or names),
    ]


def sentences(*clauses: str) -> str:
    return " ".join(f"{clause}." for clause in clauses)
