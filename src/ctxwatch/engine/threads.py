"""The live ledgers' threads. Each is extended when its ledger grows, and saved for the next run."""

import math
import zlib
from collections.abc import Container
from functools import partial

from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.thread import Thread
from ctxwatch.engine.fold import Checkpoint, Fold
from ctxwatch.engine.index import Index
from ctxwatch.engine.ledgers import Ledgers
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.ownership import Copies
from ctxwatch.store.cache import Cache


class Threads:
    """Builds and caches the thread of each live ledger."""

    def __init__(
        self, index: Index, ledgers: Ledgers, stored: StoredLedgers, cache: Cache, with_stacks: bool
    ) -> None:
        """`with_stacks` also follows what each main thread's context holds."""
        self._with_stacks = with_stacks
        self._index = index
        self._ledgers = ledgers
        self._stored = stored
        self._cache = cache
        self._folds: dict[str, Fold] = {}
        self._threads = Memo[tuple[Ledger, Thread]]()
        self._copies = Memo[tuple[Copies, int]]()

    def of(self, key: str, pricing: Pricing, until: float) -> tuple[Ledger, Thread]:
        """Return the ledger as it stood at `until`, and its thread."""
        info = self._index.infos[key]
        cache_key = (
            self._index.cache_key(key),
            self._index.paths.get(key),
            pricing.fingerprint,
            min(until, info.last_at),
        )
        return self._threads.get(key, cache_key, partial(self._fold, key, pricing, until))

    def copies(self, key: str) -> tuple[Copies, int]:
        """Return the ledger's copies, and a checksum of them."""

        def find() -> tuple[Copies, int]:
            copies = self._ledgers.copies(key)
            return copies, zlib.crc32(" ".join(sorted(copies)).encode())

        return self._copies.get(key, self._index.ownership_key(key), find)

    def keep_only(self, keys: Container[object]) -> None:
        self._folds = {key: fold for key, fold in self._folds.items() if key in keys}
        self._threads.keep_only(keys)
        self._copies.keep_only(keys)

    def save(self) -> None:
        for key, fold in self._folds.items():
            info = self._index.infos.get(key)
            if fold.unsaved and info and not self._stored.is_hidden(info):
                self._cache.save(_saved_as(key, fold.with_stack), fold.unsaved)
                fold.unsaved = None

    def _fold(self, key: str, pricing: Pricing, until: float) -> tuple[Ledger, Thread]:
        ledger = self._ledgers.open(key).until(until)
        if key not in self._folds:
            with_stack = self._with_stacks and key in self._index.families
            saved = self._cache.load(_saved_as(key, with_stack), Checkpoint) if ledger.calls.pages else None
            self._folds[key] = Fold(saved, until < math.inf, with_stack)
        return ledger, self._folds[key].thread(ledger.calls, *self.copies(key), pricing)


def _saved_as(key: str, with_stack: bool) -> str:
    return f"fold {key} {with_stack}"
