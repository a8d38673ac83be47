"""`report`, `why` and `tune` on the generated history, and the two goals against ccusage.

"Nothing cached" also starts with an empty history. The transcripts are in the page cache, so no time includes
the disk. A first report also profiles its costliest session, for the findings of `why`. If that is not the
largest transcript, it is read a second time.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.verdict import MEMORY, TIME, Figures, Row
from benchmarks.workbench import Build, Workbench, side_by_side

_FIRST_GOAL, _SECOND_GOAL = 1.0, 0.1  # as multiples of ccusage's time
_PEER_WORDS = ("claude", "session", "--offline", "--json")


def report(bench: Workbench) -> Iterator[Row]:
    home, ccusage, theirs = bench.history(), bench.ccusage(), []
    files = list(home.rglob("*.jsonl"))
    size, lines = sum(f.stat().st_size for f in files), sum(f.read_bytes().count(b"\n") for f in files)
    print(f"The history: {size / 1e6:.0f} MB, {len(files)} files, {lines:,} lines.", file=sys.stderr)

    def trial(build: Build) -> Figures:
        theirs.append(build.seconds(home, *_PEER_WORDS, program=ccusage))
        return _twice("report", home, build)

    first, again = bench.compare(trial, least=7)
    yield first.beside("ccusage", median(theirs), _FIRST_GOAL)
    yield again.beside("ccusage", median(theirs), _SECOND_GOAL)
    peers = bench.ours.peak_megabytes(home, *_PEER_WORDS, program=ccusage)
    yield _peak(bench, "report").beside("ccusage", peers)


def why(bench: Workbench) -> Iterator[Row]:
    yield from bench.compare(partial(_twice, "why", bench.history()))
    yield _peak(bench, "why")


def tune(bench: Workbench) -> Iterator[Row]:
    yield from bench.compare(partial(_twice, "tune", bench.history()))


def scaling(bench: Workbench) -> Iterator[Row]:
    trials = (partial(first_time, bench.ours, bench.history(scale), "report") for scale in (10, 1))
    yield Row.of_growth("`report --all` on ten times the history", *side_by_side(2, *trials), limit=11)


def first_time(build: Build, home: Path, command: str) -> float:
    return build.emptied().seconds(home, command, "--all")


def _twice(command: str, home: Path, build: Build) -> Figures:
    return {
        (f"`{command} --all`, nothing cached", TIME): first_time(build, home, command),
        (f"`{command} --all` again", TIME): build.seconds(home, command, "--all"),
    }


def _peak(bench: Workbench, command: str) -> Row:
    def peak(build: Build) -> float:
        return build.emptied().peak_megabytes(bench.history(), command, "--all")

    return bench.compare_one(f"`{command} --all`, peak memory", MEMORY, peak, least=1)
