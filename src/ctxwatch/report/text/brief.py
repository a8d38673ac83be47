"""Draws the default, one-screen report: the total, what to change, savings so far, and where money went."""

from collections.abc import Mapping, Sequence

from rich.text import Text

from ctxwatch.figures import about, at_least, counted, usd
from ctxwatch.render.lines import ACCENT, MUTED, Cells, Lines, bar, clipped, heading, rows_taken, table, wrap
from ctxwatch.report.logic.extras import ReportExtras
from ctxwatch.report.logic.tables import Report
from ctxwatch.report.text import common
from ctxwatch.report.text.actions import top_savings
from ctxwatch.report.text.restarts import restart_summary
from ctxwatch.tune.text.receipts import receipts_in_brief

MOST_LINES = 50
_SIZES = ((3, 5), (3, 4), (3, 3), (2, 3), (1, 3), (1, 2), (0, 1))  # findings and rows, to try in turn


def brief_page(
    report: Report, extras: ReportExtras, covered: Sequence[str], width: int, ids: Mapping[str, str]
) -> Lines:
    """Draw the page, with as many findings and rows as fit. Every other section has a limit of its own."""
    top = [*common.title(report, extras, covered, width), *_comparison(report, width)]
    paid = wrap(summary, width) if (summary := restart_summary(report)) else []
    paid += wrap(Text(tuned, "bold"), width) if (tuned := receipts_in_brief(report.tuning)) else []
    fixed = [
        (common.SAVINGS, top_savings(report, width)),
        ("Saved so far (estimates)", paid + common.guard_lines(extras, width)),
    ]
    ending = [
        Text(),
        *common.caveats(report, width),
        *wrap(Text("Add --full for every section.", MUTED), width),
    ]
    for findings, rows in _SIZES:
        sections = [
            *fixed,
            common.why_section(report, extras, width, findings),
            ("Costliest projects", _projects(report, width, rows)),
            (common.SESSIONS, common.sessions(report, width, ids, rows)),
        ]
        body = [line for title, lines in sections if lines for line in (*heading(title, width), *lines)]
        if rows_taken(page := top + body + ending, width) <= MOST_LINES:
            break
    return page


def _comparison(report: Report, width: int) -> Lines:
    if (other := report.comparison) is None:
        return []
    costs = f"As used it cost {usd(other.actual_cost_usd)}, and as {other.model} {about(other.cost_usd)}."
    return clipped(wrap(f"{costs} The rest is priced that way.", width), 2, width)


def _projects(report: Report, width: int, count: int) -> Lines:
    projects, whole = report.by_project, report.totals.cost_usd
    if len(projects) < 2 or not whole:
        return []
    span = common.bar_width(width)
    rows: list[Cells] = [
        [
            project.name,
            bar((project.cost_usd or 0) / (projects[0].cost_usd or 1), span, ACCENT),
            Text(counted(project.sessions, "session"), MUTED),
            at_least(project.cost_usd, project.unpriced_calls),
            common.share(project.cost_usd, whole),
        ]
        for project in projects[:count]
    ]
    return table(rows, width, "<<>>>")
