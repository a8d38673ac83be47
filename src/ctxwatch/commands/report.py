"""`ctxwatch report [PATH...]`"""

from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import synced
from ctxwatch.commands.warnings import warn_of
from ctxwatch.engine.tuner import tune
from ctxwatch.history.past import Past
from ctxwatch.history.report import build_report
from ctxwatch.history.selection import Selection
from ctxwatch.render.figures import local_time
from ctxwatch.render.phrases import why_skipped

WIDTH = 80


def run(options: Options) -> int:
    settings = options.settings()
    with synced(options.paths, settings) as recall:
        past = recall.past(Selection(options.period_start()), named_files_whole=options.since is None)
    warn_of(past.problems)
    report = build_report(past, settings.thresholds.pain, tune(past, settings.book).by_agent)
    if options.json:
        from ctxwatch.render.export import dump

        print(dump(report))
    elif not report.totals.calls:
        print(_nothing_found(past, report.skipped_lines))
    else:
        from ctxwatch.commands.output import print_lines, terminal_width
        from ctxwatch.render.report import report_page

        print_lines(report_page(report, terminal_width(most=WIDTH)))
    return 0


def _nothing_found(past: Past, skipped_lines: int) -> str:
    period = f" since {local_time(past.since, '%Y-%m-%d %H:%M')}" if past.since else ""
    lines = [f"No calls found{period}, so there is no history to report. Looked in:"]
    lines += [f"  {path}" for path in past.searched]
    lines += ["`ctxwatch report --all` includes older calls."] if past.since else []
    lines += [why_skipped(skipped_lines)] if skipped_lines else []
    return "\n".join(lines)
