"""`ctxwatch report [PATH...]`"""

import sys
import time

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.options import Options, open_store
from ctxwatch.commands.progress import progress_meter
from ctxwatch.engine.archive import read_history
from ctxwatch.history.account import History
from ctxwatch.history.report import build_report
from ctxwatch.render.figures import local_time
from ctxwatch.render.phrases import why_skipped

DEFAULT_SECONDS = 30 * 86_400
WIDTH = 80


def run(options: Options) -> int:
    settings = replace(options.settings(), since=options.since or DEFAULT_SECONDS)
    catalog = Catalog.of(options.paths, settings.folders)
    with progress_meter() as progress:
        history = read_history(
            catalog,
            settings,
            open_store(settings),
            settings.at or time.time(),
            progress,
            named_files_whole=options.since is None,
        )
    for problem in history.problems:
        print(f"ctxwatch: cannot read {problem}", file=sys.stderr)
    report = build_report(history, settings.thresholds.pain)
    if options.json:
        from ctxwatch.render.export import dump

        print(dump(report))
    elif not report.totals.calls:
        print(_nothing_found(history, report.skipped_lines))
    else:
        from ctxwatch.commands.output import print_lines, terminal_width
        from ctxwatch.render.report import report_page

        print_lines(report_page(report, terminal_width(most=WIDTH)))
    return 0


def _nothing_found(history: History, skipped_lines: int) -> str:
    period = f" since {local_time(history.since, '%Y-%m-%d %H:%M')}" if history.since else ""
    lines = [f"No calls found{period}, so there is no history to report. Looked in:"]
    lines += [f"  {path}" for path in history.searched]
    lines += ["`ctxwatch report --all` includes older calls."] if history.since else []
    lines += [why_skipped(skipped_lines)] if skipped_lines else []
    return "\n".join(lines)
