"""Runs the benchmarks, prints a Markdown table, and exits 1 if a row fails. `verdict.py` has the rule."""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.endurance import endurance
from benchmarks.growth import growth
from benchmarks.in_the_client import hooks, statusline
from benchmarks.live import idle, latency, restored, start
from benchmarks.long_sessions import huge, long
from benchmarks.reports import report, scaling, tune, why
from benchmarks.sweep import sweep
from benchmarks.workbench import Workbench
from benchmarks.year import year

_PARTS = (report, why, tune, statusline, hooks, sweep, start, restored, latency, idle)
_AT_SCALE = (growth, long, huge, scaling, endurance, year)
BENCHMARKS = {run.__name__: run for run in _PARTS + _AT_SCALE}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"default: {' '.join(BENCHMARKS)}")
    add("--keep", type=Path, metavar="FOLDER", help="keep the generated files for the next run")
    add("--noise", action="store_true", help="compare the last release with itself, over many rounds")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    failed = []
    print("| What | Measured | Against | Verdict |\n|---|---|---|---|")
    with TemporaryDirectory(prefix="ctxwatch-bench-") as scratch:
        bench = Workbench((arguments.keep or Path(scratch)).resolve(), arguments.noise)
        for name in arguments.names or BENCHMARKS:
            started = time.monotonic()
            for row in BENCHMARKS[name](bench):
                print(row, flush=True)
                failed += [row.what] if row.fails else []
            print(f"{name} took {time.monotonic() - started:.0f} s.", file=sys.stderr)
    print(f"Failed: {'; '.join(failed)}" if failed else "No row failed.", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
