"""The monitor: its start, its idle cost, and how promptly it follows."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import cycle
from pathlib import Path
from random import Random

from benchmarks.history import write_live_sessions
from benchmarks.reports import first_time
from benchmarks.terminal import Terminal
from benchmarks.verdict import CPU, MEMORY, TIME, TIME_TO_DRAW, Figures, Row
from benchmarks.workbench import Build, Workbench, cpu_seconds, megabytes, side_by_side

_IDLE_SECONDS, _SETTLING_SECONDS = 40, 10
_APPENDS = 60


def start(bench: Workbench) -> Iterator[Row]:
    alone, panels = bench.home("alone"), bench.home("panels")

    def first_frame(home: Path) -> float:
        with Terminal(bench.ours.emptied(), home) as terminal:
            return terminal.until("10 live")

    def once(home: Path) -> float:
        return bench.ours.emptied().seconds(home, "--once")

    def all_panels(build: Build) -> float:
        with Terminal(build.emptied(), panels, 160, 50) as terminal:
            terminal.wait_for("12 live")
            return terminal.wait_for_silence() - terminal.started

    with bench.copy_of_history("crowded") as crowded:
        for home, count in ((alone, 10), (crowded, 10), (panels, 12)):
            write_live_sessions(home, count)
        for name, trial in (("the first frame", first_frame), ("`--once`", once)):
            what = f"{name}, ten live sessions in the history, against those alone"
            times = side_by_side(9, partial(trial, crowded), partial(trial, alone))
            yield Row.of_growth(what, *times, limit=1.25)
    yield bench.compare_one("the first frame, 12 full panels", TIME, all_panels, least=7)


def restored(bench: Workbench) -> Iterator[Row]:
    """A restored or synced folder has old sessions whose file times are all fresh."""
    crowded, alone, build = bench.home("touched"), bench.home("alone"), bench.ours
    shutil.copytree(bench.history(), crowded, copy_function=shutil.copyfile)
    for home in (crowded, alone):
        write_live_sessions(home, 3)
    firsts = side_by_side(
        5, lambda: build.emptied().seconds(crowded, "--once"), partial(first_time, build, crowded, "report")
    )
    what = "a history with fresh file times"
    yield Row.of_growth(f"the first `--once` on {what}, against the first report", *firsts, limit=1.5)
    build.emptied()
    times = side_by_side(15, *(partial(build.seconds, home, "--once", "--line") for home in (crowded, alone)))
    yield Row.of_growth(f"`--once --line` beside {what}, against alone", *times, limit=1.5)
    shutil.rmtree(crowded)


def idle(bench: Workbench) -> Iterator[Row]:
    for count in (10, 100):
        programs = {
            f"idle with {count} live sessions at {columns}x{rows}": (f"{count} live", columns, rows, ())
            for columns, rows in ((60, 40), (160, 50))
        }
        if count == 100:
            programs[f"`watch`, idle with {count} live sessions"] = "Watching", 60, 40, ("watch",)
        with bench.copy_of_history("idle") as home:
            write_live_sessions(home, count)
            yield from _idle_together(bench, home, programs)


def _idle_together(bench: Workbench, home: Path, programs: dict[str, tuple]) -> list[Row]:
    """All the programs of both builds run at once, each with its own store, so that drift hits them alike."""
    with ExitStack() as running, ThreadPoolExecutor(2 * len(programs)) as threads:
        terminals = {}
        for number, (what, (ready, *how)) in enumerate(programs.items()):
            for build in bench.builds:
                terminals[build, what] = running.enter_context(Terminal(build.apart(str(number)), home, *how))
                terminals[build, what].wait_for(ready)

        def shares_of_a_core(seconds: float) -> dict[tuple[Build, str], float]:
            shares = threads.map(partial(_share_of_a_core, seconds), terminals.values())
            return dict(zip(terminals, shares, strict=True))

        def take_round(_number: int) -> list[Figures]:
            figures = {build: {} for build in bench.builds}
            for (build, what), share in shares_of_a_core(_IDLE_SECONDS).items():
                figures[build][what, CPU] = share
                figures[build][f"{what}: memory", MEMORY] = megabytes(terminals[build, what].pid)
            return list(figures.values())

        shares_of_a_core(_SETTLING_SECONDS)
        return bench.compare_rounds(take_round, least=1)


def _share_of_a_core(seconds: float, terminal: Terminal) -> float:
    before = cpu_seconds(terminal.pid)
    terminal.let_run(seconds)
    return (cpu_seconds(terminal.pid) - before) / seconds


def latency(bench: Workbench) -> Iterator[Row]:
    """A call is appended to one of six sessions at 160x50. Each build's monitor has sessions of its own."""
    dice, monitors, delays = Random(0), {}, {build: [] for build in bench.builds}

    def delay(build: Build) -> float:
        terminal, sessions = monitors[build]
        terminal.let_run(dice.uniform(0.25, 0.5))
        appended = time.perf_counter()
        session = next(sessions).add_calls(1, gap=0, growth=2_000)
        delays[build].append(terminal.wait_for(f"{session.context / 1e3:.0f}k of") - appended)
        terminal.wait_for_silence()
        return delays[build][-1]

    with ExitStack() as running:
        for build in bench.builds:
            home = running.enter_context(bench.copy_of_history(f"latency-{build.store.name}"))
            sessions = cycle(write_live_sessions(home, 6))
            terminal = running.enter_context(Terminal(build.emptied(), home, 160, 50))
            terminal.wait_for("6 live")
            terminal.let_run(_SETTLING_SECONDS / 2)
            monitors[build] = terminal, sessions
        yield bench.compare_one("an appended call, until it is on screen", TIME_TO_DRAW, delay, _APPENDS)
    yield Row.of_slowest("the slowest of those calls", delays[bench.ours], limit=0.3)
