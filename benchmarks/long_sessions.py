"""One very long session: in `why`, from the monitor's `w`, in a replay, and as a live transcript."""

import time
from collections.abc import Iterator
from functools import partial
from random import Random

from benchmarks.history import Transcript
from benchmarks.reports import first_time
from benchmarks.terminal import Terminal
from benchmarks.verdict import MEMORY, TIME, Figures, Row
from benchmarks.workbench import Build, Workbench, megabytes, side_by_side
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.engine import Engine
from ctxwatch.monitor.replay_feed import Replay, moments_of
from ctxwatch.settings.settings import Settings


def long(bench: Workbench) -> Iterator[Row]:
    homes = {calls: bench.home(f"long-{calls}") for calls in (50_000, 5_000)}
    longest, _ = (
        Transcript.under(home, Random(2), time.time() - 10**6).add_calls(calls, gap=1, bulk=0.05)
        for calls, home in homes.items()
    )
    times = side_by_side(2, *(partial(first_time, bench.ours, home, "why") for home in homes.values()))
    yield Row.of_growth("`why` on a session of 50,000 calls, against 5,000", *times, limit=12)
    yield _rewind(longest)
    yield from _why_from_the_monitor(bench)


def _rewind(transcript: Transcript) -> Row:
    engine = Engine(Catalog([str(transcript.path)]), Settings())
    replay, seconds = Replay(engine, moments_of(engine), speed=1), []
    replay.seek(20)
    for _ in range(100):
        replay.step(-1)
        started = time.perf_counter()
        replay.snapshot()
        seconds.append(time.perf_counter() - started)
    return Row.of_slowest("a step back in a replay of 50,000 calls", seconds, limit=0.1)


def _why_from_the_monitor(bench: Workbench) -> Iterator[Row]:
    home, drawn, answered = bench.home("why-live"), [], []
    Transcript.under(home, Random(3), time.time() - 1_200).add_calls(1_000, gap=1)
    for waits, before, key, text in ((drawn, "", "w", "What it paid for"), (answered, "w", "?", "Keys")) * 5:
        with Terminal(bench.ours.emptied(), home, 80, 40) as terminal:
            terminal.wait_for("1 live")
            terminal.let_run(1.5)
            terminal.press(before)
            waits.append(terminal.answer(key, text, after=0.1))
    yield Row.of_slowest("`w` on a live session of 1,000 calls", drawn, limit=1)
    yield Row.of_slowest("another key, pressed while `w` is at work", answered, limit=0.3)


def huge(bench: Workbench) -> Iterator[Row]:
    home, waits = bench.home("huge"), []
    transcript = Transcript.under(home, Random(1), time.time() - 60_000).add_calls(61_000, gap=1)
    transcript.path.touch()
    what = f"a {transcript.path.stat().st_size / 1e9:.1f} GB live transcript"

    def load(build: Build) -> Figures:
        with Terminal(build.emptied(), home) as terminal:
            terminal.wait_for("reading")
            answers = [terminal.answer("?", text) for text in ("Next session", "reading") * 3]
            waits.extend(answers if build == bench.ours else ())
            return {
                (f"{what}, until it is shown", TIME): terminal.until("1 live"),
                (f"{what}, peak memory", MEMORY): megabytes(terminal.pid, "VmHWM"),
            }

    yield from bench.compare(load, least=1)
    yield Row.of_slowest(f"{what}, a key while it loads", waits, limit=0.3)
    transcript.path.unlink()
