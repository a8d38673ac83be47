"""Runs the benchmarks, prints a Markdown table, and exits 1 if a target was missed."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.endurance import endurance
from benchmarks.growth import growth
from benchmarks.guard import hooks, watch
from benchmarks.headless import line, report, rewind, scaling, statusline
from benchmarks.live import huge, idle, latency, panels, start
from benchmarks.tuning import tune
from benchmarks.why import why
from benchmarks.workbench import Workbench
from benchmarks.year import year

BENCHMARKS = {
    run.__name__: run
    for run in (
        report,
        why,
        tune,
        statusline,
        hooks,
        line,
        rewind,
        start,
        panels,
        latency,
        growth,
        idle,
        watch,
        huge,
        scaling,
        endurance,
        year,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(BENCHMARKS)}")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the generated files for the next run"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    all_met = True
    print("| What | Measured | Target | Met |\n|---|---|---|---|")
    with TemporaryDirectory(prefix="ctxwatch-bench-") as scratch:
        bench = Workbench((arguments.keep or Path(scratch)).resolve())
        for name in arguments.names or BENCHMARKS:
            for what, measured, target, met in BENCHMARKS[name](bench):
                print(f"| {what} | {measured} | {target} | {'yes' if met else 'NO'} |", flush=True)
                all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
