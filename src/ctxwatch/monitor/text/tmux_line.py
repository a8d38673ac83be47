"""Words the most urgent sessions in one line for tmux's status bar, which `--line` prints."""

from collections.abc import Sequence

from ctxwatch.economics.advice import by_urgency, cannot_wait
from ctxwatch.monitor.text import wants
from ctxwatch.monitor.text.entries import is_live, tags, titled
from ctxwatch.render import advice, phrases, plans, runs
from ctxwatch.snapshot import Session, Snapshot

_TMUX_TITLE_WIDTH = 16


def tmux_line(snapshot: Snapshot) -> str:
    """Build tmux's line: a blocked or stopped session, then a plan in trouble or the most urgent session.

    `#` is doubled, since tmux would run `#(...)`.
    """
    now = snapshot.at
    still_open = by_urgency(session for session in titled(snapshot.sessions) if session.status != "closed")
    sessions = [session for session in still_open if is_live(session, now)] or still_open
    tag_of = tags(sessions)

    def named(session: Session) -> str:
        return "".join(phrases.name(session, tag_of.get(session.key, ""), _TMUX_TITLE_WIDTH))

    halted = _halted(sessions, now)
    urgent = [session for session in sessions if session.advice and not session.is_stopped]
    parts = []
    if halted:
        why = wants.state(halted[0], now)[0] if halted[0].waiting_for else "stopped by the guard"
        parts.append(f"● {named(halted[0])} {why}{_more(halted)}")
    if (trouble := plans.in_trouble(snapshot.limits)) and not (urgent and cannot_wait(urgent[0])):
        parts.append(f"▲ {trouble[0].agent} {plans.warning(trouble[0], now)[1]}")
    elif urgent:
        parts.append(f"▲ {named(urgent[0])} {_summary(urgent[0], now)}{_more(urgent)}")
    elif sessions and not halted:
        parts.append(f"{named(sessions[0])} {_summary(sessions[0], now)}")
    return " · ".join(parts).replace("#", "##") or "no live sessions"


def _halted(sessions: Sequence[Session], now: float) -> list[Session]:
    """Return the blocked sessions, longest wait first, and then those that the guard stopped."""
    blocked = [session for session in sessions if session.waiting_for]
    blocked.sort(key=lambda session: session.status_since or now)
    return blocked + [session for session in sessions if session.is_stopped and not session.waiting_for]


def _more(sessions: Sequence[Session]) -> str:
    return f" (+{len(sessions) - 1})" if len(sessions) > 1 else ""


def _summary(session: Session, now: float) -> str:
    if session.is_runaway:
        return runs.in_brief(session)[0]
    left, kind = phrases.time_left(session, now), session.advice and session.advice.kind
    word = kind if kind in ("expiring", "loop") else ""
    parts = [
        phrases.standing(session)[1],
        phrases.cost(session),
        left and f"cache {left}",
        word,
        "unguarded" if session.unguarded else "",
        *advice.limit_warning(session)[-1:],
    ]
    return " ".join(filter(None, parts))
