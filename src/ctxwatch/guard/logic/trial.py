"""Tries the guard's rules on past sessions, to count what they would have held and stopped.

Runs are divided by their times here, as under `--at`. So unlike the hooks, which follow the transcript's
order, the trial can misplace calls if the clock was set back.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

from msgspec import Struct

from ctxwatch.economics.days import counts_toward_the_day, local_day, midnight
from ctxwatch.economics.plan_meter import PlanMeter
from ctxwatch.past.charges import Charges
from ctxwatch.past.sessions import PastSession
from ctxwatch.rules.registry import DAY_RULES, STOPPING_RUN_RULES, limits_the_day
from ctxwatch.rules.rule import GuardLimits, first_breach
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Breach, Day, Run

BUDGETS = (2.0, 5.0, 10.0, 25.0, 50.0, 100.0)


class Stop(Struct, frozen=True):
    """A run that the guard would have stopped."""

    id: str
    title: str
    project: str
    at: float
    rule: str
    cost_usd: float
    past_usd: float  # spent after the stop, so the most that it could have saved


class _Charge(NamedTuple):
    """What one call cost."""

    at: float
    usd: float
    can_be_stopped: bool  # its agent has hooks


class MostSaved(Struct):
    """How often the guard would have acted, as by holding a prompt, and the most that it could have saved."""

    count: int = 0
    at_most_usd: float = 0.0

    def add(self, usd: float) -> None:
        self.count += 1
        self.at_most_usd += usd


class Trial:
    """Totals of what the guard's rules would have done, to which past sessions are added one by one."""

    def __init__(self, since: float, limits: GuardLimits, stakes: Sequence[float]) -> None:
        """`stakes` has what each prompt that would have been held had at stake."""
        self.limits = limits
        self.run_costs: list[float] = []  # this and the next five count only agents that have hooks
        self.runs_with_readings = 0  # of the plan, at their end
        self.prompts = 0
        self.held = MostSaved(len(stakes), sum(stakes, 0.0))
        self.stops: list[Stop] = []
        self.by_budget = {budget: MostSaved() for budget in sorted({*BUDGETS, limits["run"] or BUDGETS[0]})}
        self.alert_only = MostSaved()  # the runs of other agents that broke a rule
        self._since = since
        self._days = defaultdict[date, list[_Charge]](list)

    def add(
        self,
        session: PastSession,
        ledgers: Sequence[Charges],
        limits: GuardLimits,
        plan: PlanMeter | None,
    ) -> None:
        """Try the rules on a session.

        `ledgers` has the main one first, `limits` are its project's, and `plan` has its login's readings.
        """
        starts, has_hooks = ledgers[0].run_starts, session.dialect.has_hooks
        if has_hooks:
            self.prompts += sum(at >= self._since for at in ledgers[0].prompts_at)
        charges = sorted(_Charge(at, usd, has_hooks) for ledger in ledgers for at, usd in ledger.calls)
        streaks = [failed_at for ledger in ledgers for failed_at in ledger.streaks]
        times = [charge.at for charge in charges]
        for start, end in pairwise([-math.inf, *starts, math.inf]):
            first = bisect_left(times, start)
            in_run = charges[first : bisect_left(times, end)]
            if in_run and in_run[-1].at >= self._since:
                last_run_ended_at = times[first - 1] if first else 0
                costs = list(accumulate(charge.usd for charge in in_run))
                states = _after_each_call(
                    in_run, costs, _repeats_reached_at(streaks, start, end), plan, last_run_ended_at
                )
                self._add_run(session, in_run, costs, _first_stop(states, limits))
                if has_hooks and plan and plan.has_reading(in_run[-1].at):
                    self.runs_with_readings += 1
        if limits_the_day(self.limits) and counts_toward_the_day(session.info, session.has_transcript):
            for charge in charges[bisect_left(times, self._since) :]:
                self._days[local_day(charge.at)].append(charge)

    @property
    def stopped(self) -> MostSaved:
        return MostSaved(len(self.stops), sum((stop.past_usd for stop in self.stops), 0.0))

    def days(self) -> MostSaved:
        """Count the days that broke a rule, and what could have been stopped after that."""
        found = MostSaved()
        for day, charges in self._days.items():
            charges.sort()
            for count, so_far in enumerate(accumulate(charge.usd for charge in charges), 1):
                as_it_stood = Day(midnight(day), so_far, self.limits["day"], is_lower_bound=False)
                if first_breach(DAY_RULES.values(), as_it_stood, self.limits):
                    found.add(sum(charge.usd for charge in charges[count:] if charge.can_be_stopped))
                    break
        return found

    def _add_run(
        self,
        session: PastSession,
        charges: list[_Charge],
        costs: list[float],
        stop: tuple[int, Breach] | None,
    ) -> None:
        if not session.dialect.has_hooks:
            if stop:
                self.alert_only.add(costs[-1] - costs[stop[0]])
            return
        self.run_costs.append(costs[-1])
        for budget, found in self.by_budget.items():
            if costs[-1] >= budget:
                found.add(costs[-1] - costs[bisect_left(costs, budget)])
        if stop:
            (place, breach), info = stop, session.info
            at, past_usd = charges[place].at, costs[-1] - costs[place]
            self.stops.append(
                Stop(clean(info.id), info.name, session.project, at, breach.rule, costs[-1], past_usd)
            )


def _after_each_call(
    charges: list[_Charge],
    costs: list[float],
    repeats_at: list[float],
    plan: PlanMeter | None,
    last_run_ended_at: float,
) -> Iterator[Run]:
    """Yield a run as the hook would have found it after each call's tools. `costs` are the running totals."""
    next_calls_at = [*(charge.at for charge in charges[1:]), math.inf]
    for calls, (charge, so_far, next_call_at) in enumerate(
        zip(charges, costs, next_calls_at, strict=True), 1
    ):
        yield Run(
            charges[0].at,
            calls,
            so_far,
            repeats=bisect_left(repeats_at, next_call_at),
            plan_windows=plan.reached(charge.at, last_run_ended_at) if plan else (),
        )


def _first_stop(states: Iterable[Run], limits: GuardLimits) -> tuple[int, Breach] | None:
    """Find the call after which a run breaks a rule, by its place in the run."""
    for place, run in enumerate(states):
        if breach := first_breach(STOPPING_RUN_RULES, run, limits):
            return place, breach
    return None


def _repeats_reached_at(streaks: Iterable[list[float]], start: float, end: float) -> list[float]:
    """List when any one tool call had first failed once, twice and so on, between two times."""
    within = [times[bisect_left(times, start) : bisect_left(times, end)] for times in streaks]
    return [min(nth_failures) for nth_failures in zip_longest(*filter(None, within), fillvalue=math.inf)]
