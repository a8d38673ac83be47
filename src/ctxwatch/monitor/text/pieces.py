"""Draws the parts that panels of every size share.

They are a session's number, name, state, cost and latest words, and the styles of its zone, advice and frame.
"""

from typing import assert_never

from rich.text import Text

from ctxwatch.monitor.text import wants
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.remarks import Remark
from ctxwatch.render import phrases
from ctxwatch.render.lines import (
    ACCENT,
    BLOCKED,
    DANGER,
    FRAME,
    MUTED,
    WARNING,
    ZONE_STYLES,
    Lines,
    clipped,
    fit,
    join_fitting,
    wrap,
)
from ctxwatch.safe_text import cell_width
from ctxwatch.snapshot import Session, WantKind

COST_WIDTH = 7
_LEAST_NAME_WIDTH = 16
_LEAST_WORDS_WIDTH = 22


def name(entry: SessionEntry, width: int, style: str = "") -> Text:
    """Draw the title, then the project and branch if there is room.

    HEAD is left out: it is what clients record outside a branch.
    """
    session = entry.session
    title, tag = phrases.name(session, entry.tag, width)
    extras = [
        Text(fact, MUTED) for fact in (session.project, session.branch) if fact not in (entry.tag, "HEAD")
    ]
    return join_fitting(width, list(enumerate([Text.assemble((title, style), tag), *extras])))


def state_of(entry: SessionEntry, now: float) -> tuple[str, str]:
    """Give the state in full and in brief."""
    full, brief = wants.state(entry.session, now, entry.is_live)
    return (f"muted · {full.lower()}", "muted") if entry.muted else (full, brief)


def name_and_state(
    entry: SessionEntry, state: tuple[str, str], width: int, gap: int = 1
) -> tuple[Text, Text]:
    """Share `width` between the name and the state, which is brief if the name needs the room."""
    least = min(_LEAST_NAME_WIDTH, cell_width(f"{entry.session.title} {entry.tag}"))
    said = styled_state(entry, phrases.first_fitting(width - gap - least, state))
    room = max(1, width - gap - said.cell_len)
    named = name(entry, room, "bold" if entry.is_live else MUTED)
    return fit(named, min(room, named.cell_len)), said


def styled_state(entry: SessionEntry, state: str) -> Text:
    if want := entry.unseen_want:
        return Text(state, "green" if entry.is_done else f"bold reverse {_want_colour(want.kind)}")
    if want := entry.ended_unseen:
        return Text(state, f"bold {_want_colour(want.kind)}")
    if entry.session.activity and entry.is_live and not entry.muted:
        return Text(state, f"bold {WARNING}" if entry.spends_most or entry.spends_fast else "bold")
    return Text(state, MUTED)


def cost(entry: SessionEntry) -> Text:
    session = entry.session
    style = WARNING if session.unpriced_models else "" if entry.is_live else MUTED
    return Text(phrases.cost(session).rjust(COST_WIDTH), style)


def words(entry: SessionEntry, width: int, most_lines: int = 1, remark: Remark | None = None) -> Lines:
    """Draw what a session wants, is doing or said last, with a remark at the right if there is room."""
    session, want = entry.session, entry.session.want
    room = width * most_lines - 8 * (most_lines - 1)  # wrapping wastes the end of a line
    said = (session.activity or "") if entry.shows_activity else wants.words(session, room)
    text = Text(said, _want_colour(want.kind) if want and entry.needs_you else MUTED)
    may_wrap = most_lines > 1 and not entry.shows_activity  # or each call would move the plots
    if may_wrap and text.cell_len > width:
        return clipped(wrap(text, width), most_lines, width)
    may_be_cut = entry.shows_activity or (remark and remark.is_urgent)
    kept = min(text.cell_len, _LEAST_WORDS_WIDTH) if may_be_cut else text.cell_len
    aside = phrases.first_fitting(width - kept - 2, [*remark.wordings, ""]) if remark else ""
    if not (remark and aside):
        return [fit(text, width)]
    return [Text.assemble(fit(text, width - cell_width(aside) - 2), "  ", (aside, remark.style))]


def zone_style(session: Session, at_risk: bool) -> str:
    """Colour the cycle's zone. It is never green while a cache with money on it is about to expire."""
    zone = session.cycle.zone
    return f"bold {DANGER}" if zone == "tail" else WARNING if at_risk else ZONE_STYLES[zone]


def advice_style(session: Session) -> str:
    return DANGER if session.cycle.zone == "tail" or session.is_runaway else WARNING


def frame_style(entry: SessionEntry) -> str:
    if entry.selected:
        return f"bold {ACCENT}"
    if entry.unseen_want and entry.needs_you:
        return _want_colour(entry.unseen_want.kind)
    return advice_style(entry.session) if entry.has_advice and entry.is_live else FRAME


def number(entry: SessionEntry) -> Text:
    return Text(str(entry.number), f"bold {ACCENT}")


def _want_colour(kind: WantKind) -> str:
    match kind:
        case "blocked" | "asks":
            return BLOCKED
        case "runaway" | "stopped" | "failed":
            return DANGER
        case "done":
            return "green"
        case _:
            assert_never(kind)
