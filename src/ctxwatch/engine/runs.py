"""Adds up what each session has spent since its user last typed (its run), and what today has cost."""

import math
from bisect import bisect_right
from collections.abc import Callable, Container
from functools import cache, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ctxwatch.economics.days import counts_toward_the_day, start_of_day
from ctxwatch.economics.runs import RunPart, run_of, starts_of
from ctxwatch.economics.step import Spend
from ctxwatch.engine.access import LedgerAccess
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.spending import Spans, SpanSpending
from ctxwatch.ledger.call_log import Order, Prompt
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.rules.registry import DAY_RULES, limits_the_day
from ctxwatch.rules.rule import first_breach
from ctxwatch.snapshot import Day, Run

if TYPE_CHECKING:
    from ctxwatch.economics.clock_steps import ClockSteps


class Runs:
    """Adds up each session's current run. The monitor and the hooks both ask here, so they agree."""

    def __init__(self, access: LedgerAccess, spending: SpanSpending) -> None:
        self._index = access.index
        self._ledgers = access.ledgers
        self._settings = access.settings
        self._spending = spending
        self._parts = Memo[RunPart]()
        self.plan = None
        if (limit := access.settings.guard["plan"]) is not None:
            from ctxwatch.engine.plan_windows import PlanWindows  # the rule is off by default

            self.plan = PlanWindows(access, limit)

    def current(self, session: str, until: float = math.inf) -> Run | None:
        """Return the session's latest run. If nothing has been typed, the whole session is one run."""
        index, info, main = self._index, self._index.infos[session], self._ledgers.open(session)
        order = main.order if until == math.inf else None
        if order and order.prompt:
            since, parts = order.prompt.at, self._parts_by_order(session, main, order, order.prompt)
        else:
            starts = starts_of(main, has_transcript=session in index.paths)
            since = starts[place - 1] if (place := bisect_right(starts, until)) else 0.0
            keys = [key for key in index.families[session] if index.infos[key].last_at >= since]
            parts = [
                self._kept(key, (since, until), partial(self._by_time, key, key != session, since, until))
                for key in keys
            ]
        if not (began_at := since or info.first_at):
            return None
        plan_windows = self.plan.against_run(session, began_at) if self.plan else ()
        return run_of(began_at, parts, plan_windows, self._settings.guard_limits_for(info))

    def keep_only(self, keys: Container[object]) -> None:
        self._parts.keep_only(keys)
        self._spending.keep_only(keys)

    def _parts_by_order(self, session: str, main: Ledger, order: Order, prompt: Prompt) -> list[RunPart]:
        """Cut the main thread at its prompt's place, and its subagents by time while the clock is steady."""

        @cache
        def steps() -> "ClockSteps":
            from ctxwatch.economics.clock_steps import ClockSteps  # seldom needed

            return ClockSteps(main, order, prompt)

        def subagent(key: str) -> RunPart:
            ledger = self._ledgers.open(key)
            if is_steady and (ledger.order is None or ledger.order.is_steady_from(0)):
                return self._by_time(key, True, prompt.at, math.inf)
            return self._by_place(key, ledger, True, *steps().start_in(ledger))

        index, is_steady = self._index, order.is_steady_from(prompt.place)
        keys = [key for key in index.families[session] if key != session]
        since = steps().earliest if keys and not is_steady else prompt.at
        basis = prompt, is_steady or index.cache_key(session)
        return [
            self._kept(session, prompt, partial(self._by_place, session, main, False, prompt.place, 0.0)),
            *(
                self._kept(key, basis, partial(subagent, key))
                for key in keys
                if index.infos[key].last_at >= since
            ),
        ]

    def _kept(self, key: str, basis: object, add_up: Callable[[], RunPart]) -> RunPart:
        return self._parts.get(
            key, (self._index.cache_key(key), self._index.structure_version, basis), add_up
        )

    def _by_time(self, key: str, is_subagent: bool, since: float, until: float) -> RunPart:
        (spend,) = self._spending.of(key, _span_from(since, until))
        return RunPart.of(self._ledgers.open(key).until(until), spend, since, is_subagent)

    def _by_place(
        self, key: str, ledger: Ledger, is_subagent: bool, first: int, failing_since: float
    ) -> RunPart:
        (spend,) = self._spending.of(key, _span_from(0, math.inf), first)
        return RunPart.of(ledger, spend, failing_since, is_subagent)


class Days:
    """Adds up what this machine's sessions have spent since local midnight, forgotten ones included."""

    def __init__(self, access: LedgerAccess, spending: SpanSpending) -> None:
        self._limits = access.settings.guard
        # With only some folders, the sum is a lower bound on what counts toward a budget.
        self._covers_the_machine = access.catalog.is_default or not limits_the_day(self._limits)
        self._index = access.index
        self._forgotten = access.stored.forgotten
        self._log = access.store.guard
        self._spending = spending
        self._day = Memo[Day]()

    def today(self, now: float, until: float = math.inf) -> Day:
        began_at = start_of_day(now)
        keys = self._active_since(began_at)

        def add_up() -> Day:
            self._spending.keep_only(set(keys))
            spend = Spend.total(self.by_ledger(began_at, until).values())
            is_lower_bound = spend.priced_calls < spend.calls or not self._covers_the_machine
            day = Day(
                began_at,
                spend.priced_usd + self._forgotten_usd(began_at, until),
                self._limits["day"],
                is_lower_bound,
            )
            return replace(day, breach=first_breach(DAY_RULES.values(), day, self._limits))

        return self._day.get(
            None, (self._index.cache_key(*keys), self._index.structure_version, began_at, until), add_up
        )

    def by_ledger(self, began_at: float, until: float = math.inf) -> dict[str, Spend]:
        span = _span_from(began_at, until)
        return {key: self._spending.of(key, span)[0] for key in self._active_since(began_at)}

    def _active_since(self, began_at: float) -> list[str]:
        return [
            key
            for key, info in self._index.infos.items()
            if info.last_at >= began_at and counts_toward_the_day(info, key in self._index.paths)
        ]

    def _forgotten_usd(self, began_at: float, until: float) -> float:
        """Add up the ledgers that were forgotten today, apart from any that is in use again."""
        gone = {
            key for key, at in self._forgotten.items() if began_at <= at <= until
        } - self._index.infos.keys()
        spent = self._log.forgotten_spending(began_at) if gone else {}
        return sum(usd for key, usd in spent.items() if key in gone)


def _span_from(start: float, until: float) -> Spans:
    """Return the one span from `start` to `until`, with both ends included."""
    return ((math.nextafter(start, -math.inf), until),)
