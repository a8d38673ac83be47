"""Plays the demo's script into a folder, from which the real pipeline reads it."""

import math
from collections.abc import Callable
from pathlib import Path

from ctxwatch.agents.catalog import Catalog
from ctxwatch.economics.pricing import AlertLevels
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.monitor.demo.script import SESSIONS
from ctxwatch.settings.settings import Settings, Theme
from ctxwatch.snapshot import Snapshot


def demo_settings(theme: Theme) -> Settings:
    """Return settings that take only the theme from the user's.

    The user's prices and thresholds would change the plot, and invented sessions must run no command.
    """
    return Settings(theme=theme, alert_levels=AlertLevels(warning_seconds=20))


class DemoFeed(Feed):
    """A feed that writes whatever the script has due before each poll."""

    def __init__(self, folder: str, settings: Settings, clock: Callable[[], float]) -> None:
        super().__init__(Engine(Catalog(folders=[folder]), settings), clock=clock)
        start = clock()
        self._due_at = {session(Path(folder), start): -math.inf for session in SESSIONS}

    def poll(self) -> Snapshot:
        now = self._clock()
        for script in self._due_at:
            while self._due_at[script] <= now:
                self._due_at[script] = next(script, math.inf)
                self.engine.rescan()  # it may have started a file
        return super().poll()
