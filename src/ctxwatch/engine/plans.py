"""The plans' readings, and what each session has spent of their windows."""

import math
from collections.abc import Iterable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics import plans
from ctxwatch.economics.meter import Meter
from ctxwatch.engine.index import Index
from ctxwatch.engine.ledgers import Ledgers
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.precedents import Precedents
from ctxwatch.engine.terms import terms_of
from ctxwatch.engine.threads import Threads
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.call_log import unpack
from ctxwatch.ledger.ledger import PlanReading
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Plan, PlanShare, Session

LOOK_BACK_SECONDS = 8 * 86_400
_Series = list[PlanReading]
_Spans = tuple[tuple[float, float], ...]


class _Window(Struct, frozen=True):
    """What was spent in the window of one agent's plan."""

    minutes: int
    by_ledger: dict[str, float]
    total: float
    points_per_usd: float | None


class PlanReadings:
    """The readings of each plan allowance that has not been reset since."""

    def __init__(self) -> None:
        self._series = Memo[list[_Series]]()
        self._current: list[_Series] = []

    def update(self, lists: list[list[PlanReading]], now: float, until: float) -> None:
        readings = (reading for batch in lists for reading in batch if reading.seen_at <= until)
        self._current = self._series.get(
            None, (lists, until, now // 10), lambda: plans.by_allowance(readings, now)
        )

    def plans(self, now: float) -> tuple[Plan, ...]:
        return tuple(plans.plan_of(series, now) for series in self._current)

    def shortest(self) -> list[_Series]:
        """Return, for each agent, the readings of its plan's shortest window, which fills first."""
        timed = [
            series
            for series in self._current
            if not series[-1].limit_id and series[-1].resets_at and series[-1].window_minutes
        ]
        return list({series[-1].agent: series for series in reversed(timed)}.values())


class PlanShares:
    """Works out each session's share of what was spent in its plan's window."""

    def __init__(
        self, index: Index, ledgers: Ledgers, threads: Threads, precedents: Precedents, settings: Settings
    ) -> None:
        self._index = index
        self._ledgers = ledgers
        self._threads = threads
        self._precedents = precedents
        self._settings = settings
        self._windows = Memo[_Window]()  # by agent
        self._spent = Memo[list[float]]()  # by key, as is the next
        self._spent_in_pages = Memo[list[float]]()
        self._shown = Memo[Session]()

    def added_to(self, sessions: list[Session], shortest: list[_Series], until: float) -> list[Session]:
        """Return the sessions with their shares.

        A session whose share has not moved stays the same object, and is not drawn again.
        """
        active = {series[-1].agent: self._active(series) for series in shortest}
        windows = {
            series[-1].agent: self._window(series, active[series[-1].agent], until) for series in shortest
        }
        every = {key for keys in active.values() for key in keys}
        for memo in (self._spent, self._spent_in_pages):
            memo.keep_only(every)
        self._shown.keep_only({session.key for session in sessions})
        return [self._with_share(session, windows.get(session.dialect.name)) for session in sessions]

    def _with_share(self, session: Session, window: _Window | None) -> Session:
        if window is None or not window.total:
            return session
        spent = sum(window.by_ledger.get(key, 0) for key in self._index.families[session.key])
        cold, rate = session.cache.cold_call_usd, window.points_per_usd
        share = PlanShare(
            window.minutes, round(spent / window.total, 3), round(cold * rate, 3) if cold and rate else None
        )
        return self._shown.get(session.key, (session, share), partial(replace, session, plan=share))

    def _active(self, series: _Series) -> list[str]:
        agent, since, headings = series[-1].agent, measured_from(series), self._index.headings
        return [
            key for key, heading in headings.items() if heading.last_at >= since and heading.agent == agent
        ]

    def _window(self, series: _Series, keys: list[str], until: float) -> _Window:
        last, rises = series[-1], plans.latest_rises(series)
        spans = ((plans.began_at(last) or 0, until), *((start.seen_at, end.seen_at) for start, end in rises))
        token = self._index.token(*keys)

        def add_up() -> _Window:
            spent = {
                key: self._spent.get(key, (ledger_token, spans), partial(self._spent_by, key, spans))
                for key, ledger_token in zip(keys, token, strict=True)
            }
            total, *in_rises = map(sum, zip([0.0] * len(spans), *spent.values(), strict=True))
            by_ledger = {key: amounts[0] for key, amounts in spent.items()}
            return _Window(last.window_minutes, by_ledger, total, plans.points_per_usd(rises, in_rises))

        return self._windows.get(last.agent, (token, spans, rises), add_up)

    def _spent_by(self, key: str, spans: _Spans) -> list[float]:
        """Return what a ledger spent in each span of time.

        The packed calls are priced again only when there are more of them.
        """
        log, (copies, ownership) = self._ledgers.open(key).calls, self._threads.copies(key)
        terms = replace(terms_of(key, self._index, self._precedents, self._settings), as_model=None)

        def in_spans(calls: Iterable[Call]) -> list[float]:
            steps = [step for step in Meter().steps(calls, terms, copies) if step.own and step.priced]
            return [sum(step.total for step in steps if start < step.call.at <= end) for start, end in spans]

        def in_pages() -> list[float]:
            pages = log.pages[log.pages_until(min(start for start, _ in spans)) :]
            return in_spans(call for page in pages for call in unpack(page).values())

        packed = self._spent_in_pages.get(
            key, (list(log.pages), ownership, terms.fingerprint, spans), in_pages
        )
        return list(map(sum, zip(packed, in_spans(log.recent.values()), strict=True)))


def measured_from(series: _Series) -> float:
    """Return the earliest time whose spending bears on the shares."""
    starts = (start.seen_at for start, _ in plans.latest_rises(series))
    return min([plans.began_at(series[-1]) or math.inf, *starts])
