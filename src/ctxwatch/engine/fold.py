"""A ledger's thread, kept at page boundaries, so that a new call or a step back folds only a few calls."""

import zlib
from array import array
from collections.abc import Collection

from ctxwatch.economics.terms import Terms
from ctxwatch.economics.thread import Thread
from ctxwatch.ledger.call_log import CallLog, unpack

Checkpoint = tuple[int, str, Thread]  # the pages folded, all that the fold depended on, and its result
_PAGES_BETWEEN_CHECKPOINTS = 8


class Fold:
    def __init__(self, saved: Checkpoint | None, keeps_earlier: bool) -> None:
        """`keeps_earlier` spends memory so that going back in time is quick."""
        self.unsaved: Checkpoint | None = None
        self._checkpoints = {saved[0]: saved} if saved else {}
        self._keeps_earlier = keeps_earlier

    def thread(self, log: CallLog, copies: Collection[str], terms: Terms) -> Thread:
        checksums = array("I", [page.checksum ^ len(page.items) for page in log.pages])
        depends_on = f"{terms.fingerprint}:{zlib.crc32(' '.join(sorted(copies)).encode())}"

        def basis(pages: int) -> str:
            return f"{depends_on}:{zlib.crc32(checksums[:pages])}"

        usable = (
            (pages, thread.copy())
            for pages, then, thread in sorted(self._checkpoints.values(), key=lambda one: -one[0])
            if pages <= len(checksums) and then == basis(pages)
        )
        folded, thread = next(usable, (0, Thread()))
        for pages, page in enumerate(log.pages[folded:], start=folded + 1):
            thread.extend(unpack(page).values(), terms, copies)
            if pages == len(checksums) or (self._keeps_earlier and pages % _PAGES_BETWEEN_CHECKPOINTS == 0):
                self._checkpoints = {
                    earlier: one
                    for earlier, one in self._checkpoints.items()
                    if self._keeps_earlier and earlier % _PAGES_BETWEEN_CHECKPOINTS == 0
                }
                self.unsaved = self._checkpoints[pages] = pages, basis(pages), thread.copy()
        thread.extend(log.recent.values(), terms, copies)
        return thread
