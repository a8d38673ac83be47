"""An engine together with the clock that it runs on."""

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
        """Read to the end, however long that takes."""
        while (snapshot := self.poll()).loading:
            pass
        return snapshot
