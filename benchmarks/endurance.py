"""Weeks of appended calls, on an injected clock, through the engine and the rendering."""

import gc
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
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.render.layout import arrange
from ctxwatch.render.overview import board
from ctxwatch.render.panel import Seat
from ctxwatch.settings.settings import Settings
from ctxwatch.transcripts.catalog import Catalog

_SESSIONS, _CALLS = 20, 100_000
_ROUNDS = _CALLS // _SESSIONS


def endurance(bench: Workbench) -> Iterator[Result]:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
        seconds, (begun, full, after) = fresh_process.submit(_follow, bench.home("endurance")).result()
    tenth = _ROUNDS // 10
    early, late = median(seconds[tenth : 2 * tenth]) / _SESSIONS, median(seconds[-tenth:]) / _SESSIONS
    what = f"{_CALLS:,} calls over {_SESSIONS} sessions"
    measured = f"{early * 1e3:.2f} ms in the second tenth, {late * 1e3:.2f} ms in the last"
    yield Result(f"{what}: time for each", measured, "no slowdown (10%)", late <= 1.1 * early)
    measured = f"{begun:.0f} MB, then {full:.0f} MB, and {after:.0f} MB once they age out"
    yield Result(f"{what}: memory", measured, "most given back", after - begun < (full - begun) / 2)


def _follow(home: Path) -> tuple[list[float], tuple[float, float, float]]:
    dice, now, seconds = Random(0), time.time(), []
    transcripts = [Transcript.under(home, dice, now).add_calls(1, gap=0) for _ in range(_SESSIONS)]
    feed = Feed(Engine(Catalog(folders=[str(home)]), Settings()), clock=lambda: now)

    def draw() -> None:
        snapshot = feed.snapshot()
        seats = [Seat(session, number) for number, session in enumerate(snapshot.sessions)]
        if seats:
            board(seats, arrange(len(seats), 0, [60], 36), snapshot.pain, now)

    draw()
    begun = megabytes(os.getpid())
    for _ in range(_ROUNDS):
        now += 30
        for transcript in transcripts:
            transcript.at = now
            transcript.add_calls(1, gap=0, bulk=0.05)
        started = time.perf_counter()
        draw()
        seconds.append(time.perf_counter() - started)
    full = megabytes(os.getpid())
    now += 86_400
    draw()
    gc.collect()
    return seconds, (begun, full, megabytes(os.getpid()))
