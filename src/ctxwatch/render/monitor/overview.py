"""The main screen's header, empty state and replay position, and the whole of it for `--once`."""

from msgspec.structs import replace
from rich.text import Text

from ctxwatch.render.common import figures, phrases, plans, runs
from ctxwatch.render.common.entries import Entry, by_attention, is_live, tags, titled
from ctxwatch.render.common.lines import (
    ACCENT,
    BLOCKED,
    DANGER,
    FRAME,
    MUTED,
    WARNING,
    Lines,
    bar,
    beside,
    fit,
    join_fitting,
    spread,
    wrap,
)
from ctxwatch.render.monitor.banner import banner, speaks_for
from ctxwatch.render.monitor.layout import COLUMN_WIDTH, MOST_COLUMNS, PLOTTED_HEIGHT
from ctxwatch.render.monitor.panel import panel
from ctxwatch.render.monitor.row import row
from ctxwatch.snapshot import Progress, Snapshot


def header(snapshot: Snapshot, width: int) -> Lines:
    sessions = snapshot.sessions
    live = [session for session in sessions if is_live(session, snapshot.at)]
    closed = sum(session.status == "closed" for session in sessions)
    older, blocked = len(sessions) - len(live) - closed, sum(bool(session.waiting_for) for session in live)
    incomplete = any(session.unpriced_models for session in sessions)
    rate = sum(session.usd_per_hour or 0 for session in live)
    totals = [
        (1, Text(f"{len(live)} live")),
        (0, Text(f"{blocked} need{'s' * (blocked == 1)} you" if blocked else "", f"bold {BLOCKED}")),
        (4, Text(f"{closed} closed" if closed else "", MUTED)),
        (4, Text(f"{older} older" if older else "", MUTED)),
        (
            2 if snapshot.day else 0,
            Text(figures.at_least(snapshot.cost_usd, incomplete) if sessions else "", "bold"),
        ),
        (0, Text(runs.day_use(day), f"bold {DANGER}" * day.is_spent) if (day := snapshot.day) else Text()),
        (3, Text(f"{figures.at_least(rate, incomplete)}/h" if rate else "")),
        (0, Text(f"as {figures.model_name(snapshot.priced_as)}" if snapshot.priced_as else "", WARNING)),
        (2, Text(phrases.skipped(snapshot.skipped_lines), WARNING)),
    ]
    top = Text.assemble((" ctxwatch ", f"bold reverse {ACCENT}"), " ", join_fitting(width - 12, totals))
    plan = _plan_use(snapshot, width - 2)
    if plan and top.cell_len + plan.cell_len + 3 > width:
        lines = [top, Text.assemble(" ", plan)]
    else:
        lines = [spread(top, Text.assemble(plan, " "), width)]
    if snapshot.loading:
        lines.append(progress_line(snapshot.loading, width))
    if snapshot.problems:
        more = f" (+{len(snapshot.problems) - 1} more)" if len(snapshot.problems) > 1 else ""
        problem = snapshot.problems[0] + more
        room = max(1, width - 15)
        lines.append(
            Text(f" cannot read {problem if len(problem) <= room else '…' + problem[-room:]}", DANGER)
        )
    return [fit(line, width) for line in lines]


def progress_line(progress: Progress, width: int) -> Text:
    label = f" {phrases.reading(progress)} "
    return Text.assemble((label, MUTED), bar(progress.share, max(1, min(40, width - len(label) - 1)), ACCENT))


def whole_page(snapshot: Snapshot, width: int) -> Lines:
    """Draw the page for `--once`. Every panel is unfolded, but for closed sessions beside live ones."""
    now, sessions = snapshot.at, titled(snapshot.sessions)
    tag_of = tags(sessions)
    entries = [
        Entry(session, number, tag=tag_of.get(session.key, ""), is_live=is_live(session, now))
        for number, session in enumerate(by_attention(sessions, now), start=1)
    ]
    lines = header(snapshot, width)
    lines += [line for _, notice in banner(entries, snapshot, width, 4, keys=False) for line in notice]
    if not entries:
        return lines + empty_state(snapshot, width)
    first, any_live = speaks_for(entries, snapshot), any(entry.is_live for entry in entries)
    folded = [entry for entry in entries if any_live and entry.session.status == "closed"]
    unfolded = [replace(entry, in_banner=entry is first) for entry in entries if entry not in folded]
    columns = max(1, min(len(unfolded), MOST_COLUMNS, width // COLUMN_WIDTH))
    each = width // columns
    panels = [(panel(entry, each, PLOTTED_HEIGHT + 2, snapshot.pain, now), each) for entry in unfolded]
    lines += [
        line for start in range(0, len(panels), columns) for line in beside(panels[start : start + columns])
    ]
    lines += [row(entry, width, now) for entry in folded]
    return lines + wrap(Text(f"~ is an estimate. {phrases.API_PRICES}", MUTED), width, indent=1)


def empty_state(snapshot: Snapshot, width: int, watching: bool = False) -> Lines:
    if snapshot.loading:
        return []
    older = figures.counted(snapshot.older_files, "older file")
    offers = [("ctxwatch demo", "shows it on invented sessions")]
    offers += [("ctxwatch --all", f"includes {older}")] if snapshot.older_files else []
    lines = [Text(), Text("  No live sessions.", "bold"), Text()]
    lines += wrap(Text("Watching for one in:" if watching else "Looked in:", MUTED), width, indent=2)
    lines += [line for path in snapshot.searched for line in wrap(path, width - 1, indent=4)]
    lines.append(Text())
    for command, effect in offers:
        lines += wrap(Text.assemble((command, f"bold {ACCENT}"), (f" {effect}.", MUTED)), width - 1, indent=2)
    return lines


def order_note(order: str) -> Lines:
    return [] if order == "number" else [Text(f" sorted by {order}", WARNING)]


def transport_line(playing: bool, speed: float, at: float, progress: float, width: int) -> Text:
    state = Text.assemble((" ▶ " if playing else " ‖ ", f"bold {ACCENT}"), f"{speed:g}× ".ljust(6))
    state.append(figures.local_time(at, "%b %d %H:%M:%S "), MUTED)
    room = max(0, width - state.cell_len - 1)
    done = round(progress * room)
    return Text.assemble(state, ("━" * done, ACCENT), ("─" * (room - done), FRAME))


def _plan_use(snapshot: Snapshot, width: int) -> Text:
    """Draw how much of each plan is used, except the one in the banner.

    The fullest is the last to be shortened.
    """
    shown = [plan for plan in snapshot.limits if plan not in plans.in_trouble(snapshot.limits)[:1]]
    if not shown:
        return Text()
    ranks = sorted(shown, key=lambda plan: -plan.used)
    for fullest, others in ((0, 0), (0, 2), (1, 2), (2, 2)):
        parts = []
        for before, plan in zip([None, *shown], shown, strict=False):
            agent = "" if before and before.agent == plan.agent else f"{plan.agent} "
            words = plans.use(plan, snapshot.at)[fullest if plan is ranks[0] else others]
            style = MUTED if plan.forecast == "stale" else WARNING if plans.is_nearly_used(plan) else ""
            parts.append((ranks.index(plan), Text.assemble((agent, MUTED), (words, style))))
        if sum(text.cell_len + 3 for _, text in parts) - 3 <= width:
            break
    else:  # some must go, so each names its agent
        parts = [
            (ranks.index(plan), Text(f"{plan.agent} {plans.use(plan, snapshot.at)[2]}")) for plan in shown
        ]
    return join_fitting(width, parts)
