"""A ledger's thread, kept at page boundaries, so that a new call or a step back folds only a few calls."""

import zlib
from array import array
from collections.abc import Container
from functools import partial

from msgspec import Struct

from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.thread import Thread
from ctxwatch.engine.memo import Memo
from ctxwatch.ledger.call_log import CallLog, unpack

_PAGES_BETWEEN_CHECKPOINTS = 8


class Checkpoint(Struct, array_like=True, frozen=True):
    """A thread as it stood after a number of whole pages of calls."""

    pages: int
    cache_key: tuple[int, int, str]  # of those pages, the ownership of their calls, and the pricing
    thread: Thread


class Fold:
    """Builds one ledger's thread, starting from the latest checkpoint that is still valid."""

    def __init__(self, saved: Checkpoint | None, keeps_earlier: bool, with_stack: bool) -> None:
        """Start from a saved checkpoint. `keeps_earlier` spends memory to make going back in time quick."""
        self.unsaved: Checkpoint | None = None
        self._checkpoints = {saved.pages: saved} if saved else {}
        self._keeps_earlier = keeps_earlier
        self.with_stack = with_stack
        self._checksums = Memo["array[int]"]()

    def thread(self, log: CallLog, copies: Container[str], ownership: int, pricing: Pricing) -> Thread:
        """Return the thread after all the calls in `log`. `ownership` must change whenever `copies` does."""
        checksums = self._checksums.get(None, list(log.pages), partial(_checksums_of, log))

        def cache_key(pages: int) -> tuple[int, int, str]:
            return zlib.crc32(checksums[:pages]), ownership, pricing.fingerprint

        usable = (
            (pages, checkpoint.thread.copy())
            for pages, checkpoint in sorted(self._checkpoints.items(), reverse=True)
            if pages <= len(checksums) and checkpoint.cache_key == cache_key(pages)
        )
        folded, thread = next(usable, (0, Thread.start(self.with_stack)))
        for pages, page in enumerate(log.pages[folded:], start=folded + 1):
            thread.extend(unpack(page).values(), pricing, copies)
            if pages == len(checksums) or self._is_kept(pages):
                self._checkpoints = {at: kept for at, kept in self._checkpoints.items() if self._is_kept(at)}
                self.unsaved = self._checkpoints[pages] = Checkpoint(pages, cache_key(pages), thread.copy())
        thread.extend(log.recent.values(), pricing, copies)
        return thread

    def _is_kept(self, pages: int) -> bool:
        return self._keeps_earlier and pages % _PAGES_BETWEEN_CHECKPOINTS == 0


def _checksums_of(log: CallLog) -> "array[int]":
    return array("I", [page.checksum ^ len(page.content) for page in log.pages])
