"""Pairs an engine with a clock, so that a screen can ask for snapshots without knowing the time."""

import time
from collections.abc import Callable

from ctxwatch.engine.engine import Engine
from ctxwatch.snapshot import Snapshot


class Feed:
    """Polls an engine at the wall clock's time, or at the fixed time `at`."""

    def __init__(
        self, engine: Engine, at: float | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        self.engine = engine
        self._at = at
        self._clock = clock

    def poll(self) -> Snapshot:
        if self._at is None:
            return self.engine.poll(self._clock())
        return self.engine.poll(self._at, until=self._at)

    def snapshot(self) -> Snapshot:
        """Poll until every source has been read to its end, and return the last snapshot."""
        while (snapshot := self.poll()).loading:
            pass
        return snapshot
