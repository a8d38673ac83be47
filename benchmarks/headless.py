"""The commands that draw no screen."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.history import Transcript, write_live_sessions
from benchmarks.workbench import CTXWATCH, Result, Workbench, at_most, side_by_side
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.engine import Engine
from ctxwatch.monitor.replay_feed import Replay, moments_of
from ctxwatch.settings.settings import Settings

_REPORT = (CTXWATCH, "report", "--all")


def report(bench: Workbench) -> Iterator[Result]:
    home, peer = bench.history(), (bench.ccusage(), "claude", "session", "--offline", "--json")
    files = list(home.rglob("*.jsonl"))
    size, lines = sum(f.stat().st_size for f in files), sum(f.read_bytes().count(b"\n") for f in files)
    print(f"The history: {size / 1e6:.0f} MB, {len(files)} files, {lines:,} lines.", file=sys.stderr)
    theirs, leanest, first, again = side_by_side(
        9,
        lambda: bench.seconds(home, *peer),
        lambda: bench.on_all(home, "report", cached=False, release="0.2.0"),
        lambda: bench.on_all(home, "report", cached=False),
        lambda: bench.on_all(home, "report", cached=True),
    )
    yield at_most("`report --all`, nothing cached, against ccusage", first, theirs, 1.0)
    yield at_most("the same, against 0.2.0", first, leanest, 1.15)
    yield at_most("`report --all` again, against ccusage", again, theirs, 0.25)
    bench.forget()
    ours, peers = bench.peak_megabytes(home, *_REPORT), bench.peak_megabytes(home, *peer)
    yield Result("`report --all`, peak memory", f"{ours:.0f} MB against {peers:.0f} MB", "less", ours < peers)


def scaling(bench: Workbench) -> Iterator[Result]:
    homes = bench.history(), bench.history(scale=10)
    small, large = side_by_side(3, *(partial(bench.on_all, home, "report", cached=False) for home in homes))
    yield at_most("`report --all` on ten times the history", large, small, 11)


def statusline(bench: Workbench) -> Iterator[Result]:
    home = bench.home("statusline")
    short, long = (
        Transcript.under(home, Random(calls), time.time() - calls).add_calls(calls, gap=1)
        for calls in (50, 6_100)
    )
    short_run, long_run = (_unattended(home, calls) for calls in (100, 20_000))

    def as_it_is(transcript: Transcript) -> float:
        given = {"transcript_path": str(transcript.path), "cost": {"total_duration_ms": time.time()}}
        return bench.seconds(home, CTXWATCH, "statusline", stdin=json.dumps(given).encode())

    def after_a_call(transcript: Transcript) -> float:
        return as_it_is(transcript.add_calls(1, gap=0))

    bench.forget()
    bare, small, large, unchanged, in_short_run, in_long_run = side_by_side(
        40,
        lambda: bench.seconds(home, sys.executable, "-c", "pass"),
        lambda: after_a_call(short),
        lambda: after_a_call(long),
        lambda: as_it_is(long),
        lambda: after_a_call(short_run),
        lambda: after_a_call(long_run),
    )
    yield at_most("`statusline` with nothing new, against `python -c pass`", unchanged, bare, 2.5)
    yield at_most("`statusline` after one more call, against `python -c pass`", small, bare, 8)
    yield at_most(f"the same on a transcript of {long.path.stat().st_size / 1e6:.0f} MB", large, bare, 8)
    yield at_most(
        "the same in a run of 20,000 calls with no prompt, against 100", in_long_run, in_short_run, 1.3
    )
    modules = _modules_loaded(bench.environment(home), short.add_calls(1, gap=0))
    yield Result("ctxwatch's modules that it loads after a call", str(modules), "130", modules <= 130)


def _unattended(home: Path, calls: int) -> Transcript:
    transcript = Transcript.under(home, Random(calls), time.time() - 1.1 * calls).add_calls(1, gap=1)
    transcript.is_attended = False
    return transcript.add_calls(calls - 1, gap=1, bulk=0.2)


def _modules_loaded(environment: dict[str, str], transcript: Transcript) -> int:
    code = "import sys, ctxwatch.cli; ctxwatch.cli.main(['statusline']); print(*sys.modules)"
    given = json.dumps({"transcript_path": str(transcript.path)})
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, input=given, capture_output=True, text=True, check=True
    )
    return sum(name.partition(".")[0] == "ctxwatch" for name in done.stdout.splitlines()[-1].split())


def line(bench: Workbench) -> Iterator[Result]:
    """A restored or synced folder has old sessions whose file times are all fresh."""
    crowded, alone = bench.home("touched"), bench.home("alone")
    shutil.copytree(bench.history(), crowded, copy_function=shutil.copyfile)
    for home in (crowded, alone):
        write_live_sessions(home, 3)
    firsts = side_by_side(
        7,
        lambda: bench.forget() or bench.seconds(crowded, CTXWATCH, "--once"),
        partial(bench.on_all, crowded, "report", cached=False),
    )
    yield at_most(
        "the first `--once` on a history with fresh file times, against the first report", *firsts, 1.5
    )
    bench.forget()
    times = side_by_side(
        15, *(partial(bench.seconds, home, CTXWATCH, "--once", "--line") for home in (crowded, alone))
    )
    yield at_most("`--once --line` beside a history with fresh file times, against alone", *times, 1.5)
    shutil.rmtree(crowded)


def rewind(bench: Workbench) -> Iterator[Result]:
    transcript = Transcript.under(bench.home("rewind"), Random(2), time.time() - 10**6)
    engine = Engine(Catalog([str(transcript.add_calls(50_000, gap=1, bulk=0.05).path)]), Settings())
    replay, seconds = Replay(engine, moments_of(engine), speed=1), []
    replay.seek(20)
    for _ in range(100):
        replay.step(-1)
        started = time.perf_counter()
        replay.snapshot()
        seconds.append(time.perf_counter() - started)
    measured = f"median {median(seconds) * 1e3:.0f} ms, slowest of 100 {max(seconds) * 1e3:.0f} ms"
    yield Result("a step back in a replay of 50,000 calls", measured, "100 ms", max(seconds) < 0.1)
