"""Adds up what each session has spent since its user last typed (its run)."""

import math
from bisect import bisect_right
from collections.abc import Callable, Container
from functools import cache, partial
from typing import TYPE_CHECKING

from ctxwatch.economics.runs import RunPart, run_of, starts_of
from ctxwatch.engine.access import LedgerAccess
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.spending import SpanSpending, span_from
from ctxwatch.ledger.call_log import Order, Prompt
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.snapshot import Run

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
        (spend,) = self._spending.of(key, span_from(since, until))
        return RunPart.of(self._ledgers.open(key).until(until), spend, since, is_subagent)

    def _by_place(
        self, key: str, ledger: Ledger, is_subagent: bool, first: int, failing_since: float
    ) -> RunPart:
        (spend,) = self._spending.of(key, span_from(0, math.inf), first)
        return RunPart.of(ledger, spend, failing_since, is_subagent)
