"""Adds up what a ledger spent between two times: in a run, a day, or a plan's window."""

import math
from collections.abc import Container, Iterable
from functools import partial
from itertools import islice

from msgspec import Struct

from ctxwatch.economics.meter import Meter
from ctxwatch.economics.step import Spend
from ctxwatch.engine.access import LedgerAccess
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.threads import Threads
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.call_log import PAGE_CALLS, CallPage, unpack

Spans = tuple[tuple[float, float], ...]  # each excludes its start and includes its end
_Basis = tuple[int, str, int]  # the calls' ownership, their prices, and how many are passed over


def span_from(start: float, until: float) -> Spans:
    """Return the one span from `start` to `until`, with both ends included."""
    return ((math.nextafter(start, -math.inf), until),)


class _PageSum(Struct, frozen=True, gc=False):
    """What one whole page of a ledger's calls cost, and when its earliest call was made."""

    page: CallPage
    earliest: float
    spend: Spend


class _PageSums(Struct):
    """What the calls in a ledger's first `CallPage`s cost in each span of time, such as a run or a day."""

    pages: list[CallPage] = []
    spans: Spans = ()
    sums: list[Spend] = []
    by_page: dict[int, _PageSum] = {}  # kept when the spans change, as they do throughout a replay


class _SavedSums(Struct, array_like=True, frozen=True):
    """`_PageSums` in the cache, so that a hook or a status line need not price a long run from its start."""

    cache_key: _Basis
    page_checksums: list[int]
    spans: Spans
    sums: list[Spend]


class SpanSpending:
    """Adds up what a ledger spent between two times, at the prices of the models that it really used.

    Only the latest spans asked for are cached, so each `purpose`, such as the run or the day, needs an
    instance of its own.
    """

    def __init__(self, access: LedgerAccess, threads: Threads, purpose: str) -> None:
        self._access = access
        self._index = access.index
        self._threads = threads
        self._purpose = purpose
        self._sums = Memo[list[Spend]]()
        self._page_sums = Memo[_PageSums]()

    def of(self, key: str, spans: Spans, first: int = 0) -> list[Spend]:
        """Return what the ledger's own calls cost in each span, passing over the `first` so many."""
        cache_key = self._index.cache_key(key), self._index.structure_version, spans, first
        return self._sums.get(key, cache_key, partial(self._add_up, key, spans, first))

    def keep_only(self, keys: Container[object]) -> None:
        self._sums.keep_only(keys)
        self._page_sums.keep_only(keys)

    def _add_up(self, key: str, spans: Spans, first: int) -> list[Spend]:
        """Price the latest calls and any new pages, and add the sums that were kept for earlier pages."""
        log, pricing = self._access.ledgers.open(key).calls, self._access.pricing(key, as_used=True)
        copies, ownership = self._threads.copies(key)

        def spent(calls: Iterable[Call], start: float = -math.inf, end: float = math.inf) -> Spend:
            steps = Meter().steps([call for call in calls if start < call.at <= end], pricing, copies)
            return Spend.of([step for step in steps if step.own])

        def in_page(number: int, start: float, end: float) -> Spend:
            page, whole = log.pages[number], known.by_page.get(number)
            if (passed := first - number * PAGE_CALLS) > 0:
                return spent(islice(unpack(page).values(), passed, None), start, end)
            if whole is None or whole.page != page:
                calls = unpack(page).values()
                whole = known.by_page[number] = _PageSum(page, min(call.at for call in calls), spent(calls))
            if start < whole.earliest and page.latest <= end:
                return whole.spend
            return spent(unpack(page).values(), start, end) if whole.earliest <= end else Spend()

        cache_key = ownership, pricing.fingerprint, first
        known = self._page_sums.get(key, cache_key, partial(self._load, key, cache_key, log.pages))
        if known.spans != spans or log.pages[: len(known.pages)] != known.pages:
            known.pages, known.spans, known.sums = [], spans, [Spend()] * len(spans)
        if new := range(max(len(known.pages), first // PAGE_CALLS), len(log.pages)):
            for place, (start, end) in enumerate(spans):
                added = [in_page(number, start, end) for number in new if log.pages[number].latest > start]
                known.sums[place] = Spend.total([known.sums[place], *added])
            known.pages = list(log.pages)
            self._save(key, cache_key, known)
        latest = list(log.recent.values())[max(0, first - len(log.pages) * PAGE_CALLS) :]
        recent = (spent(latest, *span) for span in spans)
        return list(map(Spend.total, zip(known.sums, recent, strict=True)))

    def _load(self, key: str, cache_key: _Basis, pages: list[CallPage]) -> _PageSums:
        saved = self._access.store.cache.load(f"sums {self._purpose} {key}", _SavedSums) if pages else None
        if saved is None or saved.cache_key != cache_key:
            return _PageSums()
        summed = pages[: len(saved.page_checksums)]
        if [page.checksum for page in summed] != saved.page_checksums:
            return _PageSums()
        return _PageSums(summed, saved.spans, saved.sums)

    def _save(self, key: str, cache_key: _Basis, known: _PageSums) -> None:
        has_priced_a_page = bool(known.by_page)
        if has_priced_a_page and not self._access.stored.is_hidden(self._index.infos[key]):
            saved = _SavedSums(cache_key, [page.checksum for page in known.pages], known.spans, known.sums)
            self._access.store.cache.save(f"sums {self._purpose} {key}", saved)
