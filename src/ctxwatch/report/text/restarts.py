"""Draws the report's sections on restarts: whether they saved money, and what each has to load again."""

from rich.text import Text

from ctxwatch.figures import about, counted, tokens, usd
from ctxwatch.render.lines import DANGER, MUTED, Lines, table, titles, wrap
from ctxwatch.render.phrases import restarted
from ctxwatch.report.logic.tables import Report, RestartTotals
from ctxwatch.safe_text import shorten_path

_HOW_TO_DROP = "`ctxwatch tune --lever unused` says which of them can go, and drops them with --apply."
_PARTS_SHOWN, _NAMES_SHOWN, _LONGEST_LABEL = 10, 30, 48


def payback(report: Report, width: int) -> Lines:
    summary = restart_summary(report)
    lines = [*wrap(summary, width), Text(), *_by_kind(_chosen(report), width)] if summary else []
    if forced := sum(row.forced for row in report.receipts):
        cost = about(sum(row.forced_usd for row in report.receipts))
        note = f"{counted(forced, 'compaction')} at the client's own limit cost {cost}."
        lines += wrap(Text(f"{note} Nobody chose that, so it is neither a win nor a loss.", MUTED), width)
    return lines


def restart_summary(report: Report) -> Text | None:
    """Say what the restarts that somebody chose have saved, if there were any."""
    if not (kinds := _chosen(report)):
        return None
    net, count = sum(row.net_usd for row in kinds), sum(row.count - row.forced for row in kinds)
    losses, lost = sum(row.losses for row in kinds), sum(row.lost_usd for row in kinds)
    outcome = f"saved {about(net)} after" if net >= 0 else f"lost {about(-net)}, counting"
    return Text.assemble(
        (f"{counted(count, 'restart')} {outcome} {'its' if count == 1 else 'their'} cost.", "bold"),
        f" That includes {about(lost)} lost by {losses:,} that did not pay back."
        if 0 < losses < count
        else "",
    )


def _chosen(report: Report) -> list[RestartTotals]:
    return [row for row in report.receipts if row.count > row.forced]


def _by_kind(kinds: list[RestartTotals], width: int) -> Lines:
    rows = [titles("", "times", "cost", "net saved", "losses")]
    rows += [
        [
            restarted(row.kind),
            f"{row.count - row.forced:,}",
            usd(row.cost_usd - row.forced_usd),
            Text(usd(row.net_usd), "green" if row.net_usd >= 0 else DANGER),
            f"{row.losses:,}",
        ]
        for row in kinds
    ]
    return table(rows, width, "<>>>>")


def floor(report: Report, width: int) -> Lines:
    known = [row for row in report.startup if row.part != "unknown"]
    if not known:
        return []
    shown, rest = known[:_PARTS_SHOWN], known[_PARTS_SHOWN:]
    room = min(_LONGEST_LABEL, max(12, width - 29))
    rows = [titles("in every call", "tokens", "sessions", "cost")]
    rows += [
        [shorten_path(row.label, room), tokens(row.tokens), f"{row.sessions:,}", usd(row.usd)]
        for row in shown
    ]
    if rest:
        priced = [row.usd for row in rest if row.usd is not None]
        rows.append(titles(f"{len(rest):,} more", "", "", usd(sum(priced) if priced else None)))
    rows += [
        titles(row.label, tokens(row.tokens), f"{row.sessions:,}", usd(row.usd))
        for row in report.startup
        if row.part == "unknown"
    ]
    lines = table(rows, width, "<>>>")
    listed = len(lines)
    for parts, noun in ((("skills",), "Skills"), (("mcp", "tools"), "Servers")):
        if names := sorted({name for row in known if row.part in parts for name in row.never_called}):
            more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
            lines += wrap(
                Text(
                    f"{noun} listed and not called in this period: {', '.join(names[:_NAMES_SHOWN])}{more}.",
                    MUTED,
                ),
                width,
            )
    return lines + wrap(_HOW_TO_DROP, width) if len(lines) > listed else lines
