"""The main screen's parts: the header, the banner, the empty state and a replay's position."""

from collections.abc import Sequence
from itertools import groupby

from rich.text import Text

from ctxwatch.economics.advice import by_urgency
from ctxwatch.render import advice, figures, phrases
from ctxwatch.render.layout import PLOTTED_HEIGHT, column_count
from ctxwatch.render.lines import (
    ACCENT,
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
from ctxwatch.render.panel import Seat, advice_style, panel
from ctxwatch.snapshot import Progress, Snapshot
from ctxwatch.text import shorten

_NEARLY_USED = 0.8
_LEAST_TITLE_WIDTH = 18


def header(snapshot: Snapshot, width: int) -> Lines:
    sessions = snapshot.sessions
    closed = sum(session.status == "closed" for session in sessions)
    incomplete = any(session.unpriced_models for session in sessions)
    rate = sum(session.usd_per_hour or 0 for session in sessions)
    totals = [
        (1, Text(f"{len(sessions) - closed} live")),
        (4, Text(f"{closed} closed" if closed else "", MUTED)),
        (0, Text(figures.at_least(snapshot.cost_usd, incomplete) if sessions else "", "bold")),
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


def most_urgent(seats: Sequence[Seat]) -> list[Seat]:
    """The seats that the banner speaks for, with the most cost still to avoid first."""
    advised = {seat.session.key: seat for seat in seats if seat.session.advice and not seat.muted}
    return [advised[session.key] for session in by_urgency(seat.session for seat in advised.values())]


def banner(seats: Sequence[Seat], width: int, now: float, height: int = 3) -> Lines:
    """Names one session, and counts the others."""
    advised = most_urgent(seats)
    if not advised:
        return []
    session = advised[0].session
    number = f"{advised[0].number} " if len(seats) > 1 else ""
    assert session.advice
    style, room = advice_style(session), width - 3
    label = f" ▲ {advice.label(session, session.advice)} "
    tag = Text.assemble((label, f"bold reverse {style}"), " ", (number, f"bold {ACCENT}"))
    others = Text(f"+{len(advised) - 1} more " if len(advised) > 1 else "", f"bold {style}")
    shares_top = height < 3 or width >= 100
    space = width - tag.cell_len - 2 - (others.cell_len + 1 if others and shares_top else 0)
    reasons = advice.reasons(session, session.advice, now)
    reason = phrases.first_fitting(space - min(len(session.title), _LEAST_TITLE_WIDTH), reasons)
    top = Text.assemble(tag, (shorten(session.title, space - len(reason)), "bold"), (f": {reason}", style))

    def below(variants: list[str], room: int, style: str) -> Text:
        return Text.assemble(("▌ ", advice_style(session)), (phrases.first_fitting(room, variants), style))

    last = below(
        advice.afterthoughts(session, session.advice), room - (0 if shares_top else others.cell_len), MUTED
    )
    return [
        spread(top, others if shares_top else Text(), width),
        fit(below(advice.actions(session, session.advice), room, "bold"), width),
        spread(last, Text() if shares_top else others, width),
    ][:height]


def whole_page(snapshot: Snapshot, width: int) -> Lines:
    """Every panel unfolded, for `--once`."""
    seats = [Seat(session, number) for number, session in enumerate(snapshot.sessions, start=1)]
    if not seats:
        return [*header(snapshot, width), *empty_state(snapshot, width)]
    columns = column_count(len(seats), width)
    each = width // columns
    panels = [(panel(seat, each, PLOTTED_HEIGHT + 2, snapshot.pain, snapshot.at), each) for seat in seats]
    return [
        *header(snapshot, width),
        *banner(seats, width, snapshot.at),
        *(
            line
            for start in range(0, len(seats), columns)
            for line in beside(panels[start : start + columns])
        ),
        *wrap(Text(f"~ is an estimate. {phrases.API_PRICES}", MUTED), width, indent=1),
    ]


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
    parts = []
    for agent, group in groupby(snapshot.limits, key=lambda limit: limit.agent):
        limits = list(group)
        age = snapshot.at - min(limit.seen_at for limit in limits)
        text = Text.assemble((f"{agent} ", MUTED))
        for limit in limits:
            text.append(f"{phrases.limit_use(limit)} ", DANGER if limit.used >= _NEARLY_USED else "")
        parts.append(Text.assemble(text, (f"({figures.span(age)} ago)" if age >= 60 else "(now)", MUTED)))
    return join_fitting(width, list(enumerate(parts)), "  ")
