"""Reads and adds up past sessions for the history browser. It is slow, and meant for a worker thread."""

import time
from datetime import date
from functools import partial
from threading import Lock
from typing import Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.options import USUAL_DAYS
from ctxwatch.economics.days import DAY_SECONDS, local_day
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.query import Query
from ctxwatch.history.logic.browsing import PeriodSpending
from ctxwatch.history.logic.periods import ALL_TIME, Period, last_days
from ctxwatch.past.grouping import Part, parts_of
from ctxwatch.past.lookup import Filters, short_ids
from ctxwatch.past.scope import Scope
from ctxwatch.past.sessions import Past
from ctxwatch.past.summary import Summary
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Delivery, Settings
from ctxwatch.store.store import Store
from ctxwatch.tune.logic.tune import Tune
from ctxwatch.tune.tuner import tune, with_together
from ctxwatch.why.logic.why import Why
from ctxwatch.why.profiler import Profiler
from ctxwatch.widgets.loader import READING, Advance
from ctxwatch.widgets.session_query import SessionQuery

_NEEDED = ("slices", "client_priced", "lever_results")
_UNNEEDED = {
    name: value for name, value in asdict(Summary()).items() if value in ([], (), {}) and name not in _NEEDED
}


class Overview(Struct, frozen=True):
    """The spending of one period, with all else that the browser shows about the period."""

    period: Period
    days: tuple[date, date]  # its first and last
    length: float  # in days
    spending: PeriodSpending
    ids: dict[str, str]  # as short as each can be typed
    tune: Tune
    searched: tuple[str, ...]
    client_priced_models: list[str]
    problems: list[str]


class BrowserQuery:
    """Answers the browser's questions about past sessions."""

    def __init__(
        self, catalog: Catalog, store: Store, settings: Settings, filters: Filters | None = None
    ) -> None:
        """Use the same files as `store`, opened again since threads cannot share a connection."""
        self.filters = filters or Filters()
        self.cache_folder = store.cache.folder
        self.settings = replace(settings, delivery=Delivery(enabled=False))
        self._catalog, self._store = catalog, store
        self._query: Query | None = None
        self._busy = Lock()

    @classmethod
    def beside(cls, engine: Engine, settings: Settings) -> Self:
        """Make a query over what a monitor watches, or over the whole history if the monitor uses that."""
        store, catalog = engine.store, engine.catalog
        if store.history.path:
            return cls(Catalog.of((), settings.folders), store, settings)
        return cls(Catalog(catalog.files, catalog.folders, catalog.is_default), store, settings)

    @property
    def now(self) -> float:
        return self.settings.at or time.time()

    def overview(self, period: Period | None, advance: Advance) -> Overview:
        """Add up a period.

        With no period: the last 30 days, or all time if they hold no call or files were named.
        """
        with self._busy:
            query = self._query = self._query or self._synced(advance)
            with query.store:
                if period is None:
                    period = ALL_TIME if self._catalog.files else last_days(USUAL_DAYS, self.now)
                    if (overview := self._overview(query, period, advance)).spending.parts:
                        return overview
                    period = ALL_TIME
                return self._overview(query, period, advance)

    def session(self, key: str) -> SessionQuery:
        assert self._query, "a session can only have come from an overview"
        return SessionQuery(self._query.index.bundle([key]), self._store, self.settings)

    def why(self, parts: list[Part], period: Period, advance: Advance) -> Why:
        """Explain the bill of some of the parts of a period's overview."""
        assert self._query, "parts can only have come from an overview"
        with self._busy, self._query.store:
            profiler = Profiler(self._query, partial(advance, READING))
            return profiler.why(parts, period.since, period.until)

    def _synced(self, advance: Advance) -> Query:
        with self._store.reopened(keeps_ledgers=True) as store:
            query = Query(self._catalog, store, self.settings)
            query.sync(lambda done: advance(READING, done.share), parallel=False)
        return query

    def _overview(self, query: Query, period: Period, advance: Advance) -> Overview:
        def past(selection: Selection) -> Past:
            return query.past(selection, trim=_trimmed, progress=partial(advance, "Pricing calls"))

        found = past(query.narrowed(Selection(period.since, period.until), self.filters, _trimmed))
        tuned = with_together(tune(query, found, self._scope(period)), query, found)
        parts = parts_of(found.sessions)
        client_priced, unsaved = found.client_priced_models, query.store.history.unsaved
        del found  # the tables below reuse its memory
        days = {part.slice.day for part in parts} or {local_day(self.now)}
        length: float = (max(days) - min(days)).days + 1
        if period.since:
            end = min(period.until, self.now)
            days |= {local_day(period.since), local_day(end)}
            length = (end - period.since) / DAY_SECONDS
        problems = [f"Cannot read {problem}" for problem in query.sources.problems]
        return Overview(
            period,
            (min(days), max(days)),
            length,
            PeriodSpending(parts),
            short_ids(query.session_ids()),
            tuned,
            query.catalog.searched,
            client_priced,
            problems + ([clean(f"The history was not updated: {unsaved}")] if unsaved else []),
        )

    def _scope(self, period: Period) -> Scope:
        settings, catalog = self.settings, self._catalog
        return Scope(
            now=self.now,
            since=period.since,
            until=period.until,
            paths=() if catalog.is_default else (*catalog.files, *catalog.folders),
            filters=self.filters,
            as_model=settings.as_model,
            floor=None if settings.project_floors else settings.floor,  # --floor would set theirs aside
            at=settings.at,
        )


def _trimmed(summary: Summary) -> Summary:
    """Drop a summary's collections that the browser never reads, which are half the memory of a year."""
    return replace(summary, **_UNNEEDED)
