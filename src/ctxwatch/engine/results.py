"""Computes one result for each ledger, and keeps it in the cache until the ledger changes.

The report's summaries, the profiles of `why` and the reruns of `tune` all come through here.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import Generic, TypeVar

import msgspec

from ctxwatch.engine.access import LedgerAccess
from ctxwatch.engine.batches import batches_of

T = TypeVar("T")

_LEDGERS_LOADED_AT_ONCE = 200  # so that a year of results need not be in memory together
_CALLS_WORTH_FORKING = 10_000  # for fewer, starting the workers takes longer than they save
_CALLS_IN_A_BATCH = 500

SavedResult = tuple[tuple[int, ...], msgspec.Raw]  # the ledger's cache key, and the encoded result


def saved_result(cache_key: tuple[int, ...], result: object) -> SavedResult:
    return cache_key, msgspec.Raw(msgspec.msgpack.encode(result))


class CachedResults(Generic[T]):
    """Caches one kind of result. `compute` makes it from a ledger's key, and `shape` is its type."""

    def __init__(
        self, access: LedgerAccess, shape: type[T], compute: Callable[[str], T], may_fork: bool
    ) -> None:
        self._access = access
        self._cache = access.store.cache
        self._decode = msgspec.msgpack.Decoder(shape).decode
        self._compute = compute
        self._may_fork = may_fork

    def of(self, names: Mapping[str, str]) -> Iterator[tuple[str, T]]:
        """Yield each ledger's key with its result, first those that were cached.

        `names` has each ledger's name in the cache, which must cover all else that its result depends on.
        """
        keys, missing = list(names), list[str]()
        for start in range(0, len(keys), _LEDGERS_LOADED_AT_ONCE):
            batch = keys[start : start + _LEDGERS_LOADED_AT_ONCE]
            saved = self._cache.load_many([names[key] for key in batch], tuple[tuple[int, ...], msgspec.Raw])
            for key in batch:
                cache_key, encoded = saved.get(names[key], ((), b""))
                if cache_key == self._access.index.cache_key(key) and not self._is_cut_short(key):
                    yield key, self._decode(encoded)
                else:
                    missing.append(key)
        for done, (key, result) in enumerate(self._computed(missing), 1):
            if self._can_be_cached(key):
                self._cache.save(names[key], saved_result(self._access.index.cache_key(key), result))
            if done % _LEDGERS_LOADED_AT_ONCE == 0 or done == len(missing):
                self._cache.flush()
            yield key, result

    def _computed(self, keys: list[str]) -> Iterator[tuple[str, T]]:
        count_calls = self._access.index.count_calls
        batches = list(batches_of(keys, count_calls, _CALLS_IN_A_BATCH))
        if not self._may_fork or len(batches) < 2 or sum(map(count_calls, keys)) < _CALLS_WORTH_FORKING:
            yield from ((key, self._compute(key)) for key in keys)
            return
        from ctxwatch.system.parallel import map_on_every_core  # slow to import, and seldom needed

        self._access.store.close()  # a worker must open connections of its own
        with closing(map_on_every_core(self._compute_in_worker, batches)) as from_workers:
            for batch, results in zip(batches, from_workers, strict=True):
                for key in batch:
                    yield key, self._decode(results[key]) if key in results else self._compute(key)

    def _compute_in_worker(self, keys: list[str]) -> dict[str, bytes]:
        """Compute a batch, less any damaged ledger, which the parent computes again and so can report."""
        results = {key: msgspec.msgpack.encode(self._compute(key)) for key in keys}
        return {key: encoded for key, encoded in results.items() if self._was_readable(key)}

    def _can_be_cached(self, key: str) -> bool:
        return self._was_readable(key) and not self._is_cut_short(key)

    def _was_readable(self, key: str) -> bool:
        return self._access.stored.were_readable(self._access.index.deciding_ledgers(key))

    def _is_cut_short(self, key: str) -> bool:
        """Tell whether `--at` leaves out some of the ledger's calls."""
        return self._access.index.infos[key].last_at > self._access.until
