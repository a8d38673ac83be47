"""The monitor: its start, its idle cost, how promptly it follows, and a huge transcript."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.history import Transcript, write_live_sessions
from benchmarks.terminal import Terminal
from benchmarks.workbench import CTXWATCH, Result, Workbench, at_most, cpu_seconds, megabytes, side_by_side

_IDLE_SECONDS = 40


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


def idle(bench: Workbench) -> Iterator[Result]:
    for count, size, most in ((10, (60, 40), 0.013), (10, (160, 50), 0.013), (100, (60, 40), 0.03)):
        with live_in_history(bench, count), Terminal(bench.environment(bench.history()), *size) as terminal:
            share, memory = idle_cost(terminal, f"{count} live")
        what = f"idle with {count} live sessions at {size[0]}x{size[1]}"
        yield Result(what, f"{share:.1%} of a core, {memory:.0f} MB", f"{most:.1%}", share <= most)


def idle_cost(terminal: Terminal, ready: str) -> tuple[float, float]:
    """Returns the share of a core and the megabytes that it takes, once it has shown `ready` and settled."""
    terminal.wait_for(ready)
    terminal.let_run(4)
    before = cpu_seconds(terminal.pid)
    terminal.let_run(_IDLE_SECONDS)
    return (cpu_seconds(terminal.pid) - before) / _IDLE_SECONDS, megabytes(terminal.pid)


def latency(bench: Workbench) -> Iterator[Result]:
    dice, delays = Random(0), []
    with (
        live_in_history(bench, 6) as sessions,
        Terminal(bench.environment(bench.history()), 160, 50) as terminal,
    ):
        terminal.wait_for("6 live")
        for session in sessions * 5:
            terminal.let_run(dice.uniform(0.5, 1))
            appended = time.perf_counter()
            session.add_calls(1, gap=0, growth=2_000)
            delays.append(terminal.wait_for(f"{session.context / 1e3:.0f}k of") - appended)
    measured = f"median {median(delays) * 1e3:.0f} ms, slowest of {len(delays)} {max(delays) * 1e3:.0f} ms"
    yield Result("an appended call on screen", measured, "300 ms", max(delays) <= 0.3)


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
