"""Keeps each live ledger's running totals, with checkpoints, so that only its latest calls are repriced."""

import math
import zlib
from array import array
from collections.abc import Container
from functools import partial
from typing import Generic, TypeVar

from msgspec import Struct

from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.thread import Thread
from ctxwatch.engine.access import LedgerAccess
from ctxwatch.engine.memo import Memo
from ctxwatch.ledger.call_log import CallLog, unpack
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.ownership import Copies

ThreadT = TypeVar("ThreadT", bound=Thread)
_PAGES_BETWEEN_CHECKPOINTS = 8


class Checkpoint(Struct, Generic[ThreadT], array_like=True, frozen=True):
    """A ledger's running totals as they stood after a number of whole pages of its calls."""

    pages: int
    cache_key: tuple[int, int, str]  # of those pages, the ownership of their calls, and the pricing
    thread: ThreadT


class Checkpoints:
    """One ledger's checkpoints. Its running totals are built from the latest checkpoint that is valid."""

    def __init__(self, shape: type[Thread], saved: Checkpoint[Thread] | None, keeps_earlier: bool) -> None:
        """Start from a saved checkpoint. `keeps_earlier` spends memory to make going back in time quick."""
        self.shape = shape
        self.unsaved: Checkpoint[Thread] | None = None
        self._checkpoints = {saved.pages: saved} if saved else {}
        self._keeps_earlier = keeps_earlier

    def thread(self, log: CallLog, copies: Container[str], ownership: int, pricing: Pricing) -> Thread:
        """Return the totals after all the calls in `log`. `ownership` must change whenever `copies` does."""
        checksums = array("I", [page.checksum ^ len(page.content) for page in log.pages])

        def cache_key(pages: int) -> tuple[int, int, str]:
            return zlib.crc32(checksums[:pages]), ownership, pricing.fingerprint

        usable = (
            (pages, checkpoint.thread.copy())
            for pages, checkpoint in sorted(self._checkpoints.items(), reverse=True)
            if pages <= len(checksums) and checkpoint.cache_key == cache_key(pages)
        )
        pages_done, thread = next(usable, (0, self.shape()))
        for pages, page in enumerate(log.pages[pages_done:], start=pages_done + 1):
            thread.extend(unpack(page).values(), pricing, copies)
            if pages == len(checksums) or self._is_kept(pages):
                self._checkpoints = {at: kept for at, kept in self._checkpoints.items() if self._is_kept(at)}
                self.unsaved = self._checkpoints[pages] = Checkpoint(pages, cache_key(pages), thread.copy())
        thread.extend(log.recent.values(), pricing, copies)
        return thread

    def _is_kept(self, pages: int) -> bool:
        return self._keeps_earlier and pages % _PAGES_BETWEEN_CHECKPOINTS == 0


class Threads:
    """Builds and caches the running totals (a `Thread`) of each live ledger."""

    def __init__(self, access: LedgerAccess, main_thread: type[Thread]) -> None:
        """`main_thread` is the class of totals to keep for a session. A subagent's is always `Thread`."""
        self._main_thread = main_thread
        self._index = access.index
        self._ledgers = access.ledgers
        self._stored = access.stored
        self._cache = access.store.cache
        self._checkpoints: dict[str, Checkpoints] = {}
        self._threads = Memo[tuple[Ledger, Thread]]()
        self._copies = Memo[tuple[Copies, int]]()

    def of(self, key: str, pricing: Pricing, until: float) -> tuple[Ledger, Thread]:
        """Return the ledger as it stood at `until`, and its running totals."""
        info = self._index.infos[key]
        cache_key = (
            self._index.cache_key(key),
            self._index.paths.get(key),
            pricing.fingerprint,
            min(until, info.last_at),
        )
        return self._threads.get(key, cache_key, partial(self._build, key, pricing, until))

    def copies(self, key: str) -> tuple[Copies, int]:
        """Return the ledger's calls that another ledger owns, and a checksum of them."""

        def find() -> tuple[Copies, int]:
            copies = self._ledgers.copies(key)
            return copies, zlib.crc32(" ".join(sorted(copies)).encode())

        return self._copies.get(key, self._index.ownership_key(key), find)

    def keep_only(self, keys: Container[object]) -> None:
        self._checkpoints = {key: own for key, own in self._checkpoints.items() if key in keys}
        self._threads.keep_only(keys)
        self._copies.keep_only(keys)

    def save(self) -> None:
        for key, checkpoints in self._checkpoints.items():
            info = self._index.infos.get(key)
            if checkpoints.unsaved and info and not self._stored.is_hidden(info):
                self._cache.save(_name_in_cache(key, checkpoints.shape), checkpoints.unsaved)
                checkpoints.unsaved = None

    def _build(self, key: str, pricing: Pricing, until: float) -> tuple[Ledger, Thread]:
        ledger = self._ledgers.open(key).until(until)
        if key not in self._checkpoints:
            shape = self._main_thread if key in self._index.families else Thread
            saved = self._load(key, shape) if ledger.calls.pages else None
            self._checkpoints[key] = Checkpoints(shape, saved, keeps_earlier=until < math.inf)
        return ledger, self._checkpoints[key].thread(ledger.calls, *self.copies(key), pricing)

    def _load(self, key: str, shape: type[Thread]) -> Checkpoint[Thread] | None:
        return self._cache.load(_name_in_cache(key, shape), Checkpoint[shape])  # type: ignore[valid-type]


def _name_in_cache(key: str, shape: type[Thread]) -> str:
    return f"checkpoint {key} {shape.__name__}"
