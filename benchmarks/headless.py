"""The report and the status line."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.history import Transcript
from benchmarks.workbench import CTXWATCH, Result, Workbench, at_most, side_by_side

_REPORT = (CTXWATCH, "report", "--all")


def report(bench: Workbench) -> Iterator[Result]:
    home, peer = bench.history(), (bench.ccusage(), "claude", "session", "--offline", "--json")
    files = list(home.rglob("*.jsonl"))
    size, lines = sum(f.stat().st_size for f in files), sum(f.read_bytes().count(b"\n") for f in files)
    print(f"The history: {size / 1e6:.0f} MB, {len(files)} files, {lines:,} lines.", file=sys.stderr)
    theirs, first, again = side_by_side(
        9,
        lambda: bench.seconds(home, *peer),
        lambda: _uncached(bench, home),
        lambda: bench.seconds(home, *_REPORT),
    )
    yield at_most("`report --all`, nothing cached, against ccusage", first, theirs, 1.0)
    yield at_most("`report --all` again, against ccusage", again, theirs, 0.4)
    bench.forget()
    ours, peers = bench.peak_megabytes(home, *_REPORT), bench.peak_megabytes(home, *peer)
    yield Result("`report --all`, peak memory", f"{ours:.0f} MB against {peers:.0f} MB", "less", ours < peers)


def scaling(bench: Workbench) -> Iterator[Result]:
    usual, tenfold = bench.history(), bench.history(scale=10)
    small, large = side_by_side(3, lambda: _uncached(bench, usual), lambda: _uncached(bench, tenfold))
    yield at_most("`report --all` on ten times the history", large, small, 11)


def statusline(bench: Workbench) -> Iterator[Result]:
    home = bench.home("statusline")
    short, long = (
        Transcript.under(home, Random(calls), time.time() - calls).add_calls(calls, gap=1)
        for calls in (50, 6_100)
    )

    def after_a_call(transcript: Transcript) -> float:
        given = json.dumps({"transcript_path": str(transcript.add_calls(1, gap=0).path)})
        return bench.seconds(home, CTXWATCH, "statusline", stdin=given.encode())

    bare, small, large = side_by_side(
        40,
        lambda: bench.seconds(home, sys.executable, "-c", "pass"),
        lambda: after_a_call(short),
        lambda: after_a_call(long),
    )
    yield at_most("`statusline` after one more call, against `python -c pass`", small, bare, 8)
    yield at_most(
        f"the same on {long.path.stat().st_size / 1e6:.0f} MB, against a small transcript", large, small, 1.3
    )


def _uncached(bench: Workbench, home: Path) -> float:
    bench.forget()
    return bench.seconds(home, *_REPORT)
