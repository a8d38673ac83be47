"""Weeks of appended calls, on an injected clock, through the engine and the rendering.

Only the second and the last tenth of the calls are drawn one at a time, and timed. The two are far apart, so
each frame is measured against the constant work of writing its calls, which takes out the machine's drift.
Some slowing is expected: ranking what a context holds takes longer as the cycle grows, up to the 768 layers
past which they are merged.
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.history import Transcript
from benchmarks.verdict import MEMORY, RATIO, TIME, Row
from benchmarks.workbench import Workbench, megabytes
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.screen import screen
from ctxwatch.settings.settings import Settings

_SESSIONS, _CALLS = 20, 100_000
_LATER_WAVES = 3
_CALLS_AT_ONCE = 50


def endurance(bench: Workbench) -> Iterator[Row]:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
        yield from fresh_process.submit(_endure, bench.home("endurance")).result()


def _endure(home: Path) -> list[Row]:
    monitor = _Monitor(home)
    begun = megabytes(os.getpid())
    early, late = monitor.follow_new_sessions(timed_tenths=(1, 9))
    first = megabytes(os.getpid())
    # Python keeps freed memory for its own use, so that it was freed shows as a flat total from here on.
    for _ in range(_LATER_WAVES):
        monitor.now += 86_400
        monitor.follow_new_sessions()
    last = megabytes(os.getpid())

    what = f"{_CALLS:,} calls over {_SESSIONS} sessions"
    before, after = (median(drawing / writing for writing, drawing in tenth) for tenth in (early, late))
    each = f"{TIME.spell(median(drawing for _, drawing in early + late) / _SESSIONS)} a call"
    memory = f"{begun:.0f} MB at the start and {first:.0f} MB after the first"
    return [
        Row(f"{what}: the last tenth against the second", RATIO, after / before, 1.1, note=each),
        Row(f"{what}, {1 + _LATER_WAVES} times over", MEMORY, last, first + (first - begun) / 2, note=memory),
    ]


class _Monitor:
    def __init__(self, home: Path) -> None:
        self.now, self._home, self._dice = time.time(), home, Random(0)
        self._feed = Feed(Engine(Catalog(folders=[str(home)]), Settings()), clock=lambda: self.now)

    def follow_new_sessions(self, timed_tenths: tuple[int, ...] = ()) -> list[list[tuple[float, float]]]:
        """Returns the frames of each timed tenth. The files of the sessions before stay on disk."""
        transcripts = [Transcript.under(self._home, self._dice, self.now) for _ in range(_SESSIONS)]
        self._feed.engine.rescan()
        tenths = []
        for tenth in range(10):
            calls = 1 if tenth in timed_tenths else _CALLS_AT_ONCE
            tenths.append(
                [self._frame(transcripts, calls) for _ in range(_CALLS // _SESSIONS // 10 // calls)]
            )
        return [tenths[tenth] for tenth in timed_tenths]

    def _frame(self, transcripts: list[Transcript], calls: int) -> tuple[float, float]:
        """Returns the times to write the calls and to draw them."""
        self.now += 30
        started = time.perf_counter()
        for transcript in transcripts:
            transcript.at = self.now
            transcript.add_calls(calls, gap=0, bulk=0.05)
            os.utime(transcript.path, (self.now, self.now))
        written = time.perf_counter()
        self._draw()
        return written - started, time.perf_counter() - written

    def _draw(self) -> None:
        snapshot = self._feed.snapshot()
        assert len(snapshot.sessions) == _SESSIONS
        entries = [
            SessionEntry(session, number, number == 1) for number, session in enumerate(snapshot.sessions, 1)
        ]
        screen(entries, snapshot, 60, 39)
