"""Tracks how much of each subscription plan's allowance is used, and each session's share of that use."""

import math
from collections.abc import Iterable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.economics import plans
from ctxwatch.engine.index import Index
from ctxwatch.engine.logins import Login, login_of, logins_in_use, watched_logins, with_logins
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.spending import SpanSpending
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.snapshot import Plan, PlanShare, Session

_Series = list[PlanReading]  # the readings of one allowance, oldest first


class _Window(Struct, frozen=True):
    """What one account spent in one time window of its subscription, such as five hours."""

    minutes: int
    by_ledger: dict[str, float]
    total: float
    points_per_usd: float | None  # how much of the allowance a dollar uses


class PlanReadings:
    """Groups the watched logins' plan readings by allowance, leaving out allowances that have been reset."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._stored: list[PlanReading] = []
        self._grouped = Memo[tuple[list[_Series], dict[plans.PlanOwner, str]]]()
        self._current: list[_Series] = []
        self._names: dict[plans.PlanOwner, str] = {}

    def take_stored(self, readings: Iterable[PlanReading]) -> None:
        """Take in the history's readings, apart from those imported from other machines."""
        self._stored = [reading for reading in readings if not reading.source]

    def update(self, read: list[list[PlanReading]], now: float, until: float) -> None:
        """Group the stored readings together with `read`, the readings of the open sources."""
        cache_key = self._stored, read, self._catalog.homes, until, now // 10
        self._current, self._names = self._grouped.get(
            None, cache_key, partial(self._group, read, now, until)
        )

    def _group(
        self, read: list[list[PlanReading]], now: float, until: float
    ) -> tuple[list[_Series], dict[plans.PlanOwner, str]]:
        known = [reading for batch in (self._stored, *read) for reading in batch if reading.seen_at <= until]
        current = plans.by_allowance(with_logins(known, logins_in_use(self._catalog)), now)
        watched = watched_logins(self._catalog) | {_login(batch) for batch in read}
        return (
            [series for series in current if _login(series) in watched or not series[-1].login],
            plans.owner_names({plans.owner_of(series[-1]) for series in current}),
        )

    def plans(self, now: float) -> tuple[Plan, ...]:
        return tuple(
            plans.plan_of(series, self._names[plans.owner_of(series[-1])], now) for series in self._current
        )

    def measured(self, now: float) -> list[_Series]:
        """Return the allowances for which sessions' shares are worked out.

        These are each login's shortest, and any other that is full or forecast to run out. A week's shares
        take a week's sessions to add up, so they wait until they matter.
        """
        chosen: list[_Series] = []
        for series in self._current:
            last = series[-1]
            if not last.limit_id and last.resets_at and last.window_minutes:
                is_shortest = _login(series) not in map(_login, chosen)
                if is_shortest or plans.plan_of(series, "", now).is_in_trouble:
                    chosen.append(series)
        return chosen


class PlanShares:
    """Works out each session's share of what was spent in its plan's windows."""

    def __init__(self, index: Index, spending: SpanSpending) -> None:
        self._index = index
        self._spending = spending
        self._windows = Memo[list[_Window]]()  # by login
        self._shown = Memo[Session]()

    def added_to(self, sessions: list[Session], measured: list[_Series], until: float) -> list[Session]:
        """Return the sessions with their shares.

        A session whose shares have not moved stays the same object, and is not drawn again.
        """
        by_login: dict[Login, list[_Series]] = {}
        for series in measured:
            by_login.setdefault(_login(series), []).append(series)
        active = {login: self._active(login, min(map(measured_from, own))) for login, own in by_login.items()}
        windows = {login: self._windows_of(own, active[login], until) for login, own in by_login.items()}
        self._spending.keep_only({key for keys in active.values() for key in keys})
        self._shown.keep_only({session.key for session in sessions})
        return [
            self._with_shares(session, windows.get((session.dialect.name, session.login or ""), []))
            for session in sessions
        ]

    def _with_shares(self, session: Session, windows: list[_Window]) -> Session:
        keys, cold = self._index.families[session.key], session.cache.cold_call_usd
        shares = tuple(
            PlanShare(
                window.minutes,
                round(sum(window.by_ledger.get(key, 0) for key in keys) / window.total, 3),
                round(cold * window.points_per_usd, 3) if cold and window.points_per_usd else None,
            )
            for window in windows
            if window.total
        )
        if not shares:
            return session
        return self._shown.get(session.key, (session, shares), partial(replace, session, shares=shares))

    def _active(self, login: Login, since: float) -> list[str]:
        return [
            key
            for key, info in self._index.infos.items()
            if info.last_at >= since and (info.agent, login_of(info)) == login
        ]

    def _windows_of(self, measured: list[_Series], keys: list[str], until: float) -> list[_Window]:
        """Add up one login's windows, all in one pass over its ledgers."""
        lasts, rises = [series[-1] for series in measured], list(map(plans.latest_rises, measured))
        spans = (
            *((plans.began_at(last) or 0, until) for last in lasts),
            *((start.seen_at, end.seen_at) for own in rises for start, end in own),
        )

        def add_up() -> list[_Window]:
            spent = {key: [spend.priced_usd for spend in self._spending.of(key, spans)] for key in keys}
            totals = dict(
                zip(spans, map(sum, zip([0.0] * len(spans), *spent.values(), strict=True)), strict=True)
            )
            return [
                _Window(
                    last.window_minutes,
                    {key: amounts[place] for key, amounts in spent.items()},
                    totals[spans[place]],
                    plans.points_per_usd(own, [totals[start.seen_at, end.seen_at] for start, end in own]),
                )
                for place, (last, own) in enumerate(zip(lasts, rises, strict=True))
            ]

        return self._windows.get(_login(measured[0]), (self._index.cache_key(*keys), spans, rises), add_up)


def _login(series: _Series) -> Login:
    return series[-1].agent, series[-1].login


def measured_from(series: _Series) -> float:
    """Return the earliest time whose spending bears on the shares."""
    starts = (start.seen_at for start, _ in plans.latest_rises(series))
    return min([plans.began_at(series[-1]) or math.inf, *starts])
