"""What the guard would have done to past sessions, and what came of what it did do."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import accumulate, pairwise

from msgspec import Struct

from ctxwatch.economics.days import local_day
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.runs import GuardRules, broken_rule, starts_of
from ctxwatch.economics.step import Step
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.ownership import Copies
from ctxwatch.past.cold_prompts import cold_prompt, prompted
from ctxwatch.past.sessions import PastSession
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Rule

BUDGETS = (2.0, 5.0, 10.0, 25.0, 50.0, 100.0)
Opened = tuple[Ledger, Copies, Pricing]


class Stop(Struct, frozen=True):
    """A run that the guard would have stopped."""

    id: str
    title: str
    project: str
    at: float
    rule: Rule
    cost_usd: float
    past_usd: float  # spent after the stop, so the most that it could have saved


class Sum(Struct):
    """How often something would have happened, and the most that it could have saved."""

    count: int = 0
    at_most_usd: float = 0.0

    def add(self, usd: float) -> None:
        self.count += 1
        self.at_most_usd += usd


class Trial:
    """The guard's rules, tried on one past session after another."""

    def __init__(self, since: float, rules: GuardRules) -> None:
        self.rules = rules
        self.run_costs: list[float] = []  # these five are of the agents that have hooks
        self.prompts = 0
        self.held = Sum()
        self.stops: list[Stop] = []
        self.by_budget = {budget: Sum() for budget in sorted({*BUDGETS, rules.run or BUDGETS[0]})}
        self.alert_only = Sum()  # the runs of other agents that broke a rule
        self._since = since
        self._days = defaultdict[date, list[tuple[float, float, bool]]](list)

    def add(self, session: PastSession, ledgers: Sequence[Opened], rules: GuardRules) -> None:
        """`ledgers` has the main one first, and `rules` are its project's."""
        has_hooks, starts = session.dialect.has_hooks, starts_of(ledgers[0][0], session.has_transcript)
        threads = [Meter().steps(ledger.calls, pricing, copies) for ledger, copies, pricing in ledgers]
        if has_hooks:
            self._add_prompts(threads[0], starts, ledgers[0][2])
        calls = sorted(
            (step.call.at, step.total * step.priced) for steps in threads for step in steps if step.own
        )
        streaks = [streak.failed_at for ledger, *_ in ledgers for streak in ledger.streaks.all()]
        times = [at for at, _ in calls]
        for start, end in pairwise([-math.inf, *starts, math.inf]):
            run = calls[bisect_left(times, start) : bisect_left(times, end)]
            if run and run[-1][0] >= self._since:
                self._add_run(session, run, _repeated_at(streaks, start, end, rules.repeats), rules)
        for at, usd in calls if self.rules.day else ():
            if at >= self._since:
                self._days[local_day(at)].append((at, usd, has_hooks))

    def days(self) -> Sum:
        """Count the days that passed their budget, and what could have been stopped after that."""
        found, budget = Sum(), self.rules.day or math.inf
        for calls in map(sorted, self._days.values()):
            if (place := bisect_left(list(accumulate(usd for _, usd, _ in calls)), budget)) < len(calls):
                found.add(sum(usd for _, usd, has_hooks in calls[place + 1 :] if has_hooks))
        return found

    def _add_prompts(self, steps: list[Step], starts: Sequence[float], pricing: Pricing) -> None:
        """Count a main thread's prompts, and those that met a cold cache."""
        first = next((step for step in steps if step.cycle), None)
        if first and first.own and (place := bisect_right(starts, first.call.at)):
            self.prompts += starts[place - 1] >= self._since
        for before, at, after in prompted(steps, starts):
            if at >= self._since and after.own:
                self.prompts += 1
                prompt, least = cold_prompt(before, at, after, pricing), self.rules.cold
                if prompt and least is not None and prompt.stake_usd >= least:
                    self.held.add(prompt.stake_usd)

    def _add_run(
        self, session: PastSession, calls: list[tuple[float, float]], repeated_at: float, rules: GuardRules
    ) -> None:
        costs = list(accumulate(usd for _, usd in calls))
        stops = (
            (at, so_far, rule)
            for (at, _), following, so_far in zip(calls, [*calls[1:], (math.inf, 0)], costs, strict=True)
            if (rule := broken_rule(so_far, (rules.repeats or 0) * (repeated_at < following[0]), rules))
        )
        stop = next(stops, None)
        if not session.dialect.has_hooks:
            if stop:
                self.alert_only.add(costs[-1] - stop[1])
            return
        self.run_costs.append(costs[-1])
        for budget, found in self.by_budget.items():
            if costs[-1] >= budget:
                found.add(costs[-1] - costs[bisect_left(costs, budget)])
        if stop:
            (at, so_far, rule), info = stop, session.info
            self.stops.append(
                Stop(clean(info.id), info.name, session.project, at, rule, costs[-1], costs[-1] - so_far)
            )


def _repeated_at(streaks: Iterable[list[float]], start: float, end: float, repeats: int | None) -> float:
    """Return when one tool call first failed `repeats` times between two times, or infinity."""
    if repeats is None:
        return math.inf
    reached = (
        times[place] for times in streaks if (place := bisect_left(times, start) + repeats - 1) < len(times)
    )
    return min((at for at in reached if at < end), default=math.inf)
