"""What a ledger has spent between two times: in a run, a day, or a plan's window."""

import math
from collections.abc import Container, Iterable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.meter import Meter
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.step import Spend
from ctxwatch.engine.index import Index
from ctxwatch.engine.ledgers import Ledgers
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.other_sessions import OtherSessions
from ctxwatch.engine.pricing import pricing_of
from ctxwatch.engine.threads import Threads
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.call_log import CallPage, unpack
from ctxwatch.settings.settings import Settings

Spans = tuple[tuple[float, float], ...]  # each is after its first time, up to and including its second


class _PageSum(Struct, frozen=True, gc=False):
    page: CallPage
    earliest: float
    spend: Spend


class _Packed(Struct):
    """The sums over a ledger's first pages."""

    pages: list[CallPage] = []
    spans: Spans = ()
    sums: list[Spend] = []
    by_page: dict[int, _PageSum] = {}  # these outlast a change of spans, as at each step of a replay


class SpanSpending:
    """Sums are always at the prices of the models really used. Each user of it needs one of its own."""

    def __init__(
        self,
        index: Index,
        ledgers: Ledgers,
        threads: Threads,
        other_sessions: OtherSessions,
        settings: Settings,
    ) -> None:
        self._index = index
        self._ledgers = ledgers
        self._threads = threads
        self._other_sessions = other_sessions
        self._settings = replace(settings, as_model=None)
        self._sums = Memo[list[Spend]]()
        self._packed = Memo[_Packed]()

    def of(self, key: str, spans: Spans) -> list[Spend]:
        """Return what the ledger's own calls cost in each span."""
        cache_key = self._index.cache_key(key), self._index.outline, spans
        return self._sums.get(key, cache_key, partial(self._add_up, key, spans))

    def pricing(self, key: str) -> Pricing:
        return pricing_of(key, self._index, self._other_sessions, self._settings)

    def keep_only(self, keys: Container[object]) -> None:
        self._sums.keep_only(keys)
        self._packed.keep_only(keys)

    def _add_up(self, key: str, spans: Spans) -> list[Spend]:
        """Price the calls that are not packed yet, and only those pages that are new."""
        log, pricing = self._ledgers.open(key).calls, self.pricing(key)
        copies, ownership = self._threads.copies(key)

        def spent(calls: Iterable[Call], start: float = -math.inf, end: float = math.inf) -> Spend:
            steps = Meter().steps([call for call in calls if start < call.at <= end], pricing, copies)
            return Spend.of([step for step in steps if step.own])

        def in_page(number: int, start: float, end: float) -> Spend:
            page, whole = log.pages[number], packed.by_page.get(number)
            if whole is None or whole.page != page:
                calls = unpack(page).values()
                whole = packed.by_page[number] = _PageSum(page, min(call.at for call in calls), spent(calls))
            if start < whole.earliest and page.latest <= end:
                return whole.spend
            return spent(unpack(page).values(), start, end) if whole.earliest <= end else Spend()

        packed = self._packed.get(key, (ownership, pricing.fingerprint), _Packed)
        if packed.spans != spans or log.pages[: len(packed.pages)] != packed.pages:
            packed.pages, packed.spans, packed.sums = [], spans, [Spend()] * len(spans)
        if new := range(len(packed.pages), len(log.pages)):
            for place, (start, end) in enumerate(spans):
                added = [in_page(number, start, end) for number in new if log.pages[number].latest > start]
                packed.sums[place] = Spend.total([packed.sums[place], *added])
            packed.pages = list(log.pages)
        recent = (spent(log.recent.values(), *span) for span in spans)
        return list(map(Spend.total, zip(packed.sums, recent, strict=True)))
