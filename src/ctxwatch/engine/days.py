"""Adds up what today has cost, for the monitor's header and the guard's `day` rule."""

import math

from msgspec.structs import replace

from ctxwatch.economics.days import counts_toward_the_day, start_of_day
from ctxwatch.economics.step import Spend
from ctxwatch.engine.access import LedgerAccess
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.spending import SpanSpending, span_from
from ctxwatch.rules.registry import DAY_RULES, limits_the_day
from ctxwatch.rules.rule import first_breach
from ctxwatch.snapshot import Day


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
        span = span_from(began_at, until)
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
