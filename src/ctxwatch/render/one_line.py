"""A session in one line, for Claude Code's status line and tmux's status bar."""

from collections.abc import Sequence

from ctxwatch.economics.advice import by_urgency, cannot_wait
from ctxwatch.render.common import advice, phrases, plans, runs, wants
from ctxwatch.render.common.entries import is_live, tags, titled
from ctxwatch.snapshot import Plan, Session, Snapshot
from ctxwatch.text import cell_width, shorten

_SEPARATOR = " · "
_RED, _YELLOW = "1;31", "33"
_ANSI_COLOURS = {"valley": "32", "climbing": _YELLOW, "tail": _RED}
_TMUX_TITLE_WIDTH = 16
_LEAST_U = 0.05
_VITAL = 4  # parts up to this rank are worth more than the prices in the advice
_PLAN = 6  # and up to this one, more than a longer wording of the place in the valley


def status_line(
    session: Session | None, note: str, limits: Sequence[Plan], now: float, width: int, colour: bool
) -> str:
    """Build Claude Code's status line.

    `note` says what is amiss, such as why there is no session. Parts with a higher rank are dropped first.
    """
    trouble, warnings = _warnings(session, limits, now)
    parts = [*(_facts(session, now) if session else []), (1, note)]
    parts += [
        (3 if plans.is_nearly_used(plan) else _PLAN, plans.use(plan, now)[-1])
        for plan in limits
        if plan is not trouble
    ]
    standings, actions = phrases.standing(session) if session else [""], _actions(session)

    def room(*others: str) -> int:
        return width - sum(cell_width(other) + len(_SEPARATOR) for other in others if other)

    # The last variant of each is a last resort: the figures go before it comes to that.
    wordy, vital = actions[:-1] or actions, [text for rank, text in parts if rank <= _VITAL]
    warning = phrases.first_fitting(room(standings[-1], wordy[-1]), warnings[:-1] or warnings)
    warning = phrases.first_fitting(width, [warning, warnings[-1]])
    action = phrases.first_fitting(room(warning, standings[-1], *vital), wordy)
    action = phrases.first_fitting(room(warning), [action, actions[-1], ""])
    kept_texts = [text for rank, text in parts if rank <= _PLAN]
    standing = phrases.first_fitting(room(warning, action, *kept_texts), standings)
    place = phrases.first_fitting(
        room(warning, action, standing, *(text for _, text in parts)), _places(session)
    )
    kept = phrases.keep_fitting(
        width, [(0, warning), (1, standing), (8, place), *parts, (0, action)], len(_SEPARATOR)
    )
    line = shorten(_SEPARATOR.join(kept), width)
    for text, code in ((warning, _RED), (standing, session and _colour(session, now))):
        if colour and text and code:
            line = line.replace(text, f"\x1b[{code}m{text}\x1b[0m", 1)
    return line


def _warnings(session: Session | None, limits: Sequence[Plan], now: float) -> tuple[Plan | None, list[str]]:
    """Word the warning that opens the line, and return with it the plan that it is about, if any."""
    if session and session.is_stopped:
        return None, ["■ stopped by the guard: type to go on", "■ stopped"]
    if session and session.is_runaway and session.run:
        return None, [f"▲ {text}" for text in runs.in_brief(session, session.run)]
    trouble = next(iter(plans.in_trouble(limits)), None)
    return trouble, [f"▲ {text}" for text in plans.warning(trouble, now)] if trouble else [""]


def _actions(session: Session | None) -> list[str]:
    if session is None or session.advice is None or session.is_stopped:
        return [""]
    return [runs.how_to_stop(session)] if session.is_runaway else advice.actions(session, session.advice)


def _facts(session: Session, now: float) -> list[tuple[int, str]]:
    left = phrases.time_left(session, now)
    explains_advice = phrases.is_at_risk(session, now) or (session.advice and left == "cold")
    return [
        (_VITAL, phrases.cost(session)),
        (7, phrases.context(session)),
        (2 if explains_advice else 5, f"cache {left}" if left else session.cache.doubt or ""),
        (9, phrases.skipped(session.skipped_lines)),
        *((2, text) for text in advice.limit_warning(session)[-1:]),
    ]


def _places(session: Session | None) -> list[str]:
    """Give u, with its meaning if there is room. It says nothing until there is a length to compare."""
    if session is None or session.cycle.u < _LEAST_U:
        return [""]
    return [f"{phrases.place(session)}× the best length", phrases.place(session)]


def _colour(session: Session, now: float) -> str | None:
    zone = session.cycle.zone
    return _YELLOW if zone != "tail" and phrases.is_at_risk(session, now) else _ANSI_COLOURS.get(zone)


def tmux_line(snapshot: Snapshot) -> str:
    """Build tmux's line: who is blocked, then the plan or the costliest session.

    `#` is doubled, since tmux would run `#(...)`.
    """
    now = snapshot.at
    still_open = by_urgency(session for session in titled(snapshot.sessions) if session.status != "closed")
    sessions = [session for session in still_open if is_live(session, now)] or still_open
    tag_of = tags(sessions)

    def named(session: Session) -> str:
        return "".join(phrases.name(session, tag_of.get(session.key, ""), _TMUX_TITLE_WIDTH))

    def more(others: Sequence[Session]) -> str:
        return f" (+{len(others) - 1})" if len(others) > 1 else ""

    blocked = [session for session in sessions if session.waiting_for]
    blocked.sort(key=lambda session: session.status_since or now)
    urgent = [session for session in sessions if session.advice]
    parts = [f"● {named(blocked[0])} {wants.state(blocked[0], now)[0]}{more(blocked)}"] if blocked else []
    if (trouble := plans.in_trouble(snapshot.limits)) and not (urgent and cannot_wait(urgent[0])):
        parts.append(f"▲ {trouble[0].agent} {plans.warning(trouble[0], now)[1]}")
    elif urgent:
        parts.append(f"▲ {named(urgent[0])} {_summary(urgent[0], now)}{more(urgent)}")
    elif sessions and not blocked:
        parts.append(f"{named(sessions[0])} {_summary(sessions[0], now)}")
    return _SEPARATOR.join(parts).replace("#", "##") or "no live sessions"


def _summary(session: Session, now: float) -> str:
    if session.is_stopped:
        return "stopped by the guard"
    if session.is_runaway and session.run:
        return runs.in_brief(session, session.run)[0]
    left, kind = phrases.time_left(session, now), session.advice and session.advice.kind
    word = kind if kind in ("expiring", "loop") else ""
    parts = [
        phrases.standing(session)[1],
        phrases.cost(session),
        left and f"cache {left}",
        word,
        *advice.limit_warning(session)[-1:],
    ]
    return " ".join(filter(None, parts))
