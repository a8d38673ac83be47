"""Draws `ctxwatch report --full`, which has every section."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import assert_never

from rich.text import Text

from ctxwatch import figures
from ctxwatch.figures import about, at_least, counted, percent, tokens, usd
from ctxwatch.past.grouping import Group
from ctxwatch.render.lines import (
    ACCENT,
    DANGER,
    MISS,
    MUTED,
    WARNING,
    Cells,
    Lines,
    bar,
    heading,
    table,
    titles,
    wrap,
)
from ctxwatch.report.logic.cycles import LATE_U
from ctxwatch.report.logic.extras import ReportExtras
from ctxwatch.report.logic.tables import Report, TokenSpend
from ctxwatch.report.text import common, restarts
from ctxwatch.report.text.actions import actions
from ctxwatch.tune.text.receipts import RECEIPTS, receipt_lines
from ctxwatch.why.logic.findings import MOST_FINDINGS

_ROWS_SHOWN = 8
_DAYS_SHOWN = 31
_BIN_STYLES = ((LATE_U, DANGER), (2, WARNING), (0.5, "green"), (0, MUTED))
_SESSIONS_SHOWN = 5


def full_page(
    report: Report, extras: ReportExtras, covered: Sequence[str], width: int, ids: Mapping[str, str]
) -> Lines:
    sections = (
        (common.SAVINGS, actions(report, width)),
        ("On another model", _comparison(report, width)),
        ("Did restarting pay? (estimates)", restarts.payback(report, width)),
        ("What the guard did", common.guard_lines(extras, width)),
        (RECEIPTS, receipt_lines(report.tuning, width)),
        common.why_section(report, extras, width, MOST_FINDINGS),
        (common.SESSIONS, common.sessions(report, width, ids, _SESSIONS_SHOWN)),
        ("What the floor is made of (estimates)", restarts.floor(report, width)),
        ("The bill", _bill(report, width)),
        ("Where cycles ended", _cycles(report, width)),
        ("Cache misses", _misses(report, width)),
        ("When a new task deserves a new session", _best_lengths(report, width)),
    )
    body = [line for title, lines in sections if lines for line in (*heading(title, width), *lines)]
    return [*common.title(report, extras, covered, width), *body, Text(), *common.caveats(report, width)]


def _comparison(report: Report, width: int) -> Lines:
    other = report.comparison
    if other is None:
        return []
    rows: list[Cells] = [
        titles("", "as used", other.model),
        ["bill", usd(other.actual_cost_usd), about(other.cost_usd)],
        ["excess", usd(other.actual_excess_usd), about(other.excess_usd)],
        [f"cycles past u = {LATE_U}", percent(other.actual_late_share), percent(other.late_share)],
    ]
    return table(rows, width, "<>>") + wrap(
        Text(f"Everything else here is priced as {other.model}.", MUTED), width
    )


def _bill(report: Report, width: int) -> Lines:
    whole, span = report.totals.cost_usd, common.bar_width(width)
    largest = max(kind.cost_usd or 0 for kind in report.by_kind) or 1
    rows = [titles("by kind", "", "cost", "share", "tokens")]
    for kind in report.by_kind:
        count = "" if kind.tokens is None else tokens(kind.tokens)
        drawn = bar((kind.cost_usd or 0) / largest, span, ACCENT)
        rows.append([_kind_name(kind), drawn, usd(kind.cost_usd), common.share(kind.cost_usd, whole), count])
    breakdowns = [
        ("by day", report.by_day[-_DAYS_SHOWN:], report.by_day[:-_DAYS_SHOWN], "earlier"),
        ("by project", report.by_project[:_ROWS_SHOWN], report.by_project[_ROWS_SHOWN:], "more"),
        ("by model used", report.by_model[:_ROWS_SHOWN], report.by_model[_ROWS_SHOWN:], "more"),
        ("by agent", report.by_agent, (), ""),
    ]
    subagents = report.totals.subagent_cost_usd
    for title, shown, rest, word in breakdowns:
        listed = _breakdown(shown, whole, span)
        if rest:
            cost = sum(row.cost_usd or 0 for row in rest)
            shown_cost = at_least(cost, any(row.unpriced_calls for row in rest))
            others: Cells = [
                Text(f"{len(rest)} {word}", MUTED),
                "",
                shown_cost,
                common.share(cost, whole),
                "",
            ]
            listed.insert(0 if word == "earlier" else len(listed), others)
        rows += [[""] * 5, titles(title, "", "cost", "share", "subagents" if subagents else ""), *listed]
    note = (
        f"Subagents spent {usd(subagents)}, {common.share(subagents, whole)} of the bill."
        if subagents
        else ""
    )
    return table(rows, width, "<<>>>") + (wrap(Text(note, MUTED), width) if note else [])


def _kind_name(kind: TokenSpend) -> str:
    match kind.name:
        case "cache_read":
            return "cache reads"
        case "cache_write":
            return "cache writes"
        case "input":
            return "uncached input"
        case "output":
            return "output"
        case "web_search":
            return "web searches"
        case _:
            assert_never(kind.name)


def _breakdown(rows: Sequence[Group], whole: float | None, span: int) -> list[Cells]:
    largest = max(row.cost_usd or 0 for row in rows) or 1
    return [
        [
            row.name,
            bar((row.cost_usd or 0) / largest, span, ACCENT),
            "unpriced" if row.cost_usd is None else at_least(row.cost_usd, row.unpriced_calls),
            common.share(row.cost_usd, whole),
            common.share(row.subagent_cost_usd, row.cost_usd) if row.subagent_cost_usd else "",
        ]
        for row in rows
    ]


def _cycles(report: Report, width: int) -> Lines:
    cycles = report.cycles
    if cycles.median_u is None:
        return []
    summary = (
        f"{counted(cycles.count, 'cycle')} of over five calls: median u {cycles.median_u:.2f}, "
        f"where 1 is ideal. {percent(cycles.early_share)} ended early, under u = 0.5, "
        f"and {percent(cycles.late_share)} past u = {LATE_U}."
    )
    tallest = max(bucket.cycles for bucket in cycles.histogram)
    rows: list[Cells] = []
    for bucket in cycles.histogram:
        style = next(style for from_u, style in _BIN_STYLES if bucket.from_u >= from_u)
        name = f"u {bucket.from_u:g}–{bucket.to_u:g}" if bucket.to_u else f"u {bucket.from_u:g}+"
        rows.append([name, str(bucket.cycles), bar(bucket.cycles / tallest, width // 2, style)])
    lines = [*wrap(summary, width), Text(), *table(rows, width, "<><")]
    if cycles.costliest:
        rows = [titles("costliest in the tail", "ended", "calls", "u", "excess")]
        for cycle in cycles.costliest:
            label = Text.assemble((f"{cycle.project} " if cycle.project else "", MUTED), cycle.title)
            rows.append([label, str(cycle.day), str(cycle.calls), f"{cycle.u:.1f}", usd(cycle.excess_usd)])
        lines += [Text(), *table(rows, width, "<<>>>")]
    return lines


def _misses(report: Report, width: int) -> Lines:
    largest = max((row.usd or 0 for row in report.misses), default=0) or 1
    rows = [titles("cause", "", "cost", "misses", "tokens")]
    for row in report.misses:
        drawn = bar((row.usd or 0) / largest, common.bar_width(width), MISS)
        rows.append([row.cause, drawn, usd(row.usd), f"{row.count:,}", tokens(row.tokens)])
    lines = table(rows, width, "<<>>>") if report.misses else [Text("None in the main threads.", MUTED)]
    if report.totals.subagent_miss_usd:
        lines += wrap(
            Text(f"Subagents' misses cost another {usd(report.totals.subagent_miss_usd)}.", MUTED), width
        )
    away = report.lights_out
    if away.share is None:
        return lines
    total = f"Cost of leaving sessions unattended: {usd(away.usd)}, {percent(away.share)} of the bill"
    parts = f"Caches that expired: {usd(away.idle_usd)}. Loops run unattended: {usd(away.unattended_usd)}"
    overlap = ", partly the same" if away.idle_usd + away.unattended_usd - away.usd >= 0.005 else ""
    return [
        *lines,
        Text(),
        *wrap(Text(total, "bold"), width),
        *wrap(Text(f"{parts}{overlap}.", MUTED), width),
    ]


def _best_lengths(report: Report, width: int) -> Lines:
    typical = report.habits
    if typical.median_floor_tokens is None:
        return []
    summary = (
        f"Your median floor is {tokens(typical.median_floor_tokens)} tokens, "
        f"and your median growth {tokens(typical.median_growth_tokens)} a call. Past the sizes below, "
        "a new task is cheaper in a new session, which needs only the floor. They are not thresholds: "
        "a compaction in mid-task has more to rebuild, so it pays later, as `ctxwatch tune` works out."
    )
    models = defaultdict(list)
    for best in sorted(typical.best_lengths, key=lambda best: best.ratio):
        models[figures.ratio(best.ratio), tokens(best.tokens), round(best.calls)].append(
            figures.model_name(best.model)
        )
    rows = [titles("new task past", "after", "write/read", "on")]
    rows += [
        [f"~{size} tokens", counted(calls, "call"), ratio, ", ".join(names)]
        for (ratio, size, calls), names in models.items()
    ]
    return wrap(summary, width) + (
        [Text(), *table(rows, width, ">>><", flexible=3)] if typical.best_lengths else []
    )
