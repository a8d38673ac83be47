"""Weeks of appended calls, on an injected clock, through the engine and the rendering."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.history import Transcript
from benchmarks.workbench import Result, Workbench, megabytes
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.screen import screen
from ctxwatch.settings.settings import Settings

_SESSIONS, _CALLS = 20, 100_000
_LATER_WAVES = 3


def endurance(bench: Workbench) -> Iterator[Result]:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
        yield from fresh_process.submit(_endure, bench.home("endurance")).result()


def _endure(home: Path) -> list[Result]:
    monitor = _Monitor(home)
    begun = megabytes(os.getpid())
    frames = monitor.follow_new_sessions(calls_per_frame=1)
    first = megabytes(os.getpid())
    # Python keeps freed memory for its own use, so that it was freed shows as a flat total from here on.
    for _ in range(_LATER_WAVES):
        monitor.now += 86_400
        monitor.follow_new_sessions(calls_per_frame=50)
    last = megabytes(os.getpid())

    tenth, what = len(frames) // 10, f"{_CALLS:,} calls over {_SESSIONS} sessions"
    # The tenths are minutes apart, so the constant work of writing the calls takes out the machine's drift.
    early, late = (
        median(drawing / writing for writing, drawing in part)
        for part in (frames[tenth : 2 * tenth], frames[-tenth:])
    )
    each = median(drawing for _, drawing in frames) / _SESSIONS
    times = f"{each * 1e3:.1f} ms; {late / early:.2f}x as long in the last tenth as in the second"
    memory = f"{begun:.0f} MB, then {first:.0f} MB; {last:.0f} MB after {_LATER_WAVES} more such waves"
    return [
        Result(f"{what}: time for each", times, "no slowdown", late <= 1.1 * early),
        Result(f"{what}: memory", memory, "freed as they age out", last - first < (first - begun) / 2),
    ]


class _Monitor:
    def __init__(self, home: Path) -> None:
        self.now, self._home, self._dice = time.time(), home, Random(0)
        self._feed = Feed(Engine(Catalog(folders=[str(home)]), Settings()), clock=lambda: self.now)

    def follow_new_sessions(self, calls_per_frame: int) -> list[tuple[float, float]]:
        """Returns each frame's times to write and to draw. The files of the sessions before stay on disk."""
        transcripts = [Transcript.under(self._home, self._dice, self.now) for _ in range(_SESSIONS)]
        self._feed.engine.rescan()
        frames = []
        for _ in range(_CALLS // _SESSIONS // calls_per_frame):
            self.now += 30
            started = time.perf_counter()
            for transcript in transcripts:
                transcript.at = self.now
                transcript.add_calls(calls_per_frame, gap=0, bulk=0.05)
                os.utime(transcript.path, (self.now, self.now))
            written = time.perf_counter()
            self._draw()
            frames.append((written - started, time.perf_counter() - written))
        return frames

    def _draw(self) -> None:
        snapshot = self._feed.snapshot()
        assert len(snapshot.sessions) == _SESSIONS
        entries = [
            SessionEntry(session, number, number == 1) for number, session in enumerate(snapshot.sessions, 1)
        ]
        screen(entries, snapshot, 60, 39)
