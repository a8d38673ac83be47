"""Gives a command one handle on the cache, the history and the guard's log."""

from collections.abc import Sequence
from typing import Self

from ctxwatch.ledger.readings import PlanReading
from ctxwatch.store.cache import Cache
from ctxwatch.store.guard_log import GuardLog
from ctxwatch.store.history import History

LOCK_WAIT_SECONDS = 20
_READINGS = "readings"
_CACHED_READINGS = 300


class Store:
    """The cache, the history and the guard's log. By default it keeps nothing, as for a replay."""

    def __init__(
        self,
        cache: Cache | None = None,
        history: History | None = None,
        is_frequent: bool = False,
        guard: GuardLog | None = None,
    ) -> None:
        self.is_frequent = is_frequent  # opened every few seconds, so time matters more than completeness
        self.cache = cache or Cache()
        self.history = history or History()
        self.guard = guard or GuardLog()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Write what is unwritten, and let go of the files. They open again when they are next needed."""
        self.cache.flush()
        self.cache.close()
        self.history.close()

    def reopened(self, keeps_ledgers: bool) -> "Store":
        """Open the same files again, for another thread, which cannot share a connection."""
        history = History(self.history.path, LOCK_WAIT_SECONDS, keeps_ledgers)
        return Store(Cache(self.cache.folder, LOCK_WAIT_SECONDS), history)

    def add_readings(self, readings: Sequence[PlanReading]) -> None:
        """Save plan readings to the history, and to the cache for a monitor that uses no history."""
        self.history.add((), readings)
        by_slot = {
            reading.slot: reading
            for reading in sorted([*self._cached(), *readings], key=lambda reading: reading.seen_at)
        }
        self.cache.save(_READINGS, list(by_slot.values())[-_CACHED_READINGS:])

    def readings(self, since: float) -> list[PlanReading]:
        return self.history.readings(since) + [
            reading for reading in self._cached() if reading.seen_at >= since
        ]

    def _cached(self) -> list[PlanReading]:
        return self.cache.load(_READINGS, list[PlanReading]) or []
