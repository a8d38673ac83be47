"""The monitor: its start, its idle cost, how promptly it follows, and a huge transcript."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.history import Transcript, write_live_sessions
from benchmarks.terminal import Terminal
from benchmarks.workbench import (
    CTXWATCH,
    RELEASE,
    Result,
    Workbench,
    at_most,
    cpu_seconds,
    megabytes,
    side_by_side,
)

_IDLE_SECONDS, _SETTLING_SECONDS = 40, 10


@contextmanager
def live_in_history(bench: Workbench, count: int) -> Iterator[list[Transcript]]:
    bench.forget()
    sessions = write_live_sessions(bench.history(), count)
    try:
        yield sessions
    finally:
        for session in sessions:
            session.path.unlink()


def start(bench: Workbench) -> Iterator[Result]:
    alone = bench.home("alone")
    write_live_sessions(alone, 10)

    def first_frame(home: Path) -> float:
        bench.forget()
        with Terminal(bench.environment(home)) as terminal:
            return terminal.wait_for("10 live") - terminal.started

    def once(home: Path) -> float:
        bench.forget()
        return bench.seconds(home, CTXWATCH, "--once")

    with live_in_history(bench, 10):
        for name, trial in (("the first frame", first_frame), ("`--once`", once)):
            times = side_by_side(11, lambda t=trial: t(bench.history()), lambda t=trial: t(alone))
            yield at_most(f"{name}, ten live sessions in the history, against those alone", *times, 1.25)


def panels(bench: Workbench) -> Iterator[Result]:
    home = bench.home("panels")
    write_live_sessions(home, 12)

    def first_frame(environment: dict[str, str]) -> float:
        bench.forget()
        with Terminal(environment, 160, 50) as terminal:
            terminal.wait_for("12 live")
            return terminal.wait_for_silence() - terminal.started

    times = side_by_side(
        15, lambda: first_frame(bench.environment(home)), lambda: first_frame(bench.released(home))
    )
    yield at_most(f"the first frame, 12 full panels at 160x50, against {RELEASE}", *times, 1.2)


@contextmanager
def beside_the_release(bench: Workbench, size: tuple[int, int]) -> Iterator[tuple[Terminal, Terminal]]:
    """Run this build and the last release at once, each with a store of its own, so that drift hits both."""
    apart = {f"XDG_{kind}_HOME": str(bench.home(f"release-{kind}")) for kind in ("CACHE", "DATA", "STATE")}
    with (
        Terminal(bench.environment(bench.history()), *size) as ours,
        Terminal(bench.released(bench.history()) | apart, *size) as released,
    ):
        yield ours, released


def idle(bench: Workbench) -> Iterator[Result]:
    for (count, most), size in product(((10, 0.013), (100, 0.03)), ((60, 40), (160, 50))):
        with (
            live_in_history(bench, count),
            beside_the_release(bench, size) as terminals,
            ThreadPoolExecutor() as threads,
        ):
            (share, memory), (before, _) = threads.map(partial(idle_cost, ready=f"{count} live"), terminals)
        what = f"idle with {count} live sessions at {size[0]}x{size[1]}, against {RELEASE}"
        measured = f"{share / before:.2f}x ({share:.2%} of a core against {before:.2%}), {memory:.0f} MB"
        yield Result(what, measured, f"1.1x, and {most:.1%}", share <= min(1.1 * before, most))


def idle_cost(terminal: Terminal, ready: str) -> tuple[float, float]:
    """Returns the share of a core and the megabytes that it takes, once it has shown `ready` and settled."""
    terminal.wait_for(ready)
    terminal.let_run(_SETTLING_SECONDS)
    before = cpu_seconds(terminal.pid)
    terminal.let_run(_IDLE_SECONDS)
    return (cpu_seconds(terminal.pid) - before) / _IDLE_SECONDS, megabytes(terminal.pid)


def latency(bench: Workbench) -> Iterator[Result]:
    def delays(environment: dict[str, str]) -> list[float]:
        dice, found = Random(0), []
        with live_in_history(bench, 6) as sessions, Terminal(environment, 160, 50) as terminal:
            terminal.wait_for("6 live")
            terminal.let_run(_SETTLING_SECONDS)
            for session in sessions * 5:
                terminal.let_run(dice.uniform(0.5, 1))
                appended = time.perf_counter()
                session.add_calls(1, gap=0, growth=2_000)
                found.append(terminal.wait_for(f"{session.context / 1e3:.0f}k of") - appended)
        return found

    ours, before = [], []
    for _ in range(2):
        ours += delays(bench.environment(bench.history()))
        before += delays(bench.released(bench.history()))
    yield at_most(f"an appended call on screen, against {RELEASE}", median(ours), median(before), 1.1)
    yield Result(f"the slowest of those {len(ours)}", f"{max(ours) * 1e3:.0f} ms", "300 ms", max(ours) <= 0.3)


def huge(bench: Workbench) -> Iterator[Result]:
    home = bench.home("huge")
    transcript = Transcript.under(home, Random(1), time.time() - 60_000).add_calls(61_000, gap=1)
    transcript.path.touch()
    bench.forget()
    with Terminal(bench.environment(home)) as terminal:
        terminal.wait_for("reading")
        waits = []
        for expected in ("Next session", "reading") * 3:
            pressed = time.perf_counter()
            terminal.press("?")
            waits.append(terminal.wait_for(expected) - pressed)
        loaded, memory = terminal.wait_for("1 live") - terminal.started, megabytes(terminal.pid, "VmHWM")
    measured = f"{memory:.0f} MB, loaded in {loaded:.1f} s, keys answered within {max(waits) * 1e3:.0f} ms"
    yield Result(
        f"a {transcript.path.stat().st_size / 1e9:.1f} GB live transcript", measured, "200 MB", memory < 200
    )
    transcript.path.unlink()
