"""The plans' readings, and what each session has spent of their windows."""

import math

from msgspec.structs import replace

from ctxwatch.economics import plans
from ctxwatch.economics.meter import Meter
from ctxwatch.engine.books import Books
from ctxwatch.engine.terms import terms_of
from ctxwatch.ledger.ledger import PlanReading
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Plan, PlanShare, Session

_LOOK_BACK_SECONDS = 8 * 86_400
_Spending = list[tuple[float, float]]  # the time and cost of each call


class Allowances:
    def __init__(self, books: Books, settings: Settings) -> None:
        self._books = books
        self._settings = settings
        self._stored: list[PlanReading] = []
        self._series: tuple[object, list[list[PlanReading]]] = (None, [])
        self._spending: dict[str, tuple[object, _Spending]] = {}  # by ledger
        self._shares: tuple[object, dict[str, tuple[int, float, float | None]]] = (None, {})
        self._shown: dict[str, tuple[Session, Session]] = {}

    def reload(self, now: float) -> None:
        self._stored = self._books.store.readings(now - _LOOK_BACK_SECONDS)

    def plans(self, now: float, until: float) -> tuple[Plan, ...]:
        return tuple(plans.plan_of(series, now) for series in self._current(now, until))

    def needs_sessions_since(self, now: float, until: float) -> float:
        return min(map(_measured_from, self._shortest(now, until)), default=math.inf)

    def with_shares(self, sessions: list[Session], now: float, until: float) -> list[Session]:
        """A session whose share has not moved stays the same object, and is not drawn again."""
        shortest = self._shortest(now, until)
        basis = self._books.edition, [series[-1] for series in shortest], until
        if basis != self._shares[0]:
            self._shares = (
                basis,
                {key: one for series in shortest for key, one in self._shares_of(series, until).items()},
            )
        shown = {}
        for session in sessions:
            share = None
            if known := self._shares[1].get(session.key):
                minutes, part, points_per_usd = known
                cold = session.cache.cold_call_usd
                share = PlanShare(
                    minutes, part, round(cold * points_per_usd, 3) if cold and points_per_usd else None
                )
            before = self._shown.get(session.key)
            is_same = before and before[0] is session and before[1].plan == share
            shown[session.key] = (
                before
                if before and is_same
                else (session, replace(session, plan=share) if share else session)
            )
        self._shown = shown
        return [session for _, session in shown.values()]

    def _current(self, now: float, until: float) -> list[list[PlanReading]]:
        basis = self._books.edition, self._stored, until, now // 10
        if basis != self._series[0]:
            read = [one for reader in self._books.shelf.readers.values() for one in reader.readings]
            self._series = (
                basis,
                plans.by_allowance((one for one in [*self._stored, *read] if one.seen_at <= until), now),
            )
        return self._series[1]

    def _shortest(self, now: float, until: float) -> list[list[PlanReading]]:
        """For each agent, the window of its plan that fills first."""
        if self._books.is_narrow:
            return []
        timed = [
            one
            for one in self._current(now, until)
            if not one[-1].limit_id and one[-1].resets_at and one[-1].window_minutes
        ]
        return list({series[-1].agent: series for series in reversed(timed)}.values())

    def _shares_of(
        self, series: list[PlanReading], until: float
    ) -> dict[str, tuple[int, float, float | None]]:
        books, last, since = self._books, series[-1], _measured_from(series)
        by_session = {
            f"{last.agent}:{books.headings[root].id}": sorted(
                call for key in keys for call in self._spent(key, since)
            )
            for root, keys in books.families.items()
            if books.headings[root].agent == last.agent
        }
        start = plans.began_at(last) or 0
        spent = {key: plans.spent_between(calls, start, until) for key, calls in by_session.items()}
        everything = sorted(call for calls in by_session.values() for call in calls)
        rate, total = plans.points_per_usd(plans.latest_rises(series), everything), sum(spent.values())
        return {
            key: (last.window_minutes, round(usd / total, 3), rate) for key, usd in spent.items() if total
        }

    def _spent(self, key: str, since: float) -> _Spending:
        books = self._books
        if books.headings[key].last_at < since:
            self._spending.pop(key, None)
            return []
        basis = books.version(key), since // 3_600
        if self._spending.get(key, (None,))[0] != basis:
            ledger, terms = books.ledger(key), replace(terms_of(key, books, self._settings), as_model=None)
            calls = ledger.calls.from_page(ledger.calls.pages_until(since // 3_600 * 3_600))
            steps = Meter().steps(calls, terms, books.copies(key, ledger))
            self._spending[key] = basis, [(one.call.at, one.total) for one in steps if one.own and one.priced]
        return self._spending[key][1]


def _measured_from(series: list[PlanReading]) -> float:
    return min(
        [plans.began_at(series[-1]) or math.inf, *(start.seen_at for start, _ in plans.latest_rises(series))]
    )
