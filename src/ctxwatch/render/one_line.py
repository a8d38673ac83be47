"""A session in one line, for Claude Code's status line and tmux's status bar."""

from collections.abc import Sequence

from ctxwatch.economics.advice import by_urgency
from ctxwatch.render import advice, phrases
from ctxwatch.snapshot import Plan, Session, Snapshot
from ctxwatch.text import cell_width, shorten

_SEPARATOR = " · "
_ANSI_COLOURS = {"valley": "32", "climbing": "33", "tail": "1;31"}
_TMUX_TITLE_WIDTH = 16


def status_line(
    session: Session | None, note: str, limits: Sequence[Plan], now: float, width: int, colour: bool
) -> str:
    """`note` says what is amiss, such as why there is no session."""
    plan = [(5, phrases.limit_use(limit)) for limit in limits]
    if session is None:
        return shorten(
            _SEPARATOR.join(phrases.keep_fitting(width, [(0, note), *plan], len(_SEPARATOR))), width
        )

    standing, left = phrases.standing(session), phrases.time_left(session, now)
    parts = [
        (0, standing),
        (4, phrases.place(session)),
        (2, phrases.cost(session)),
        (3, left and f"cache {left}"),
    ]
    parts += [*plan, (1, note), (6, phrases.skipped(session.skipped_lines))]
    if session.advice:
        room = width - sum(cell_width(part) + len(_SEPARATOR) for _, part in parts if part)
        parts.append((1, phrases.first_fitting(room, advice.in_brief(session, session.advice))))
    line = shorten(_SEPARATOR.join(phrases.keep_fitting(width, parts, len(_SEPARATOR))), width)
    if colour and (code := _ANSI_COLOURS.get(session.cycle.zone)):
        return line.replace(standing, f"\x1b[{code}m{standing}\x1b[0m", 1)
    return line


def tmux_line(snapshot: Snapshot) -> str:
    """The most urgent open session. tmux would run `#(...)`, so every `#` is doubled."""
    sessions = by_urgency(session for session in snapshot.sessions if session.status != "closed")
    if not sessions:
        return "no live sessions"
    first, others = sessions[0], sum(session.advice is not None for session in sessions[1:])
    left = phrases.time_left(first, snapshot.at)
    parts = [shorten(first.title, _TMUX_TITLE_WIDTH), phrases.standing(first), phrases.cost(first), left]
    if first.advice:
        kind = "" if advice.label(first, first.advice) == "TAIL" or left == "cold" else first.advice.kind
        parts = ["▲", *parts, kind, f"(+{others})" if others else ""]
    return " ".join(filter(None, parts)).replace("#", "##")
