"""Words a session's figures and advice as one line that fits Claude Code's status line."""

from collections.abc import Sequence
from typing import assert_never

from ctxwatch.render import advice, phrases, plans, runs
from ctxwatch.safe_text import cell_width, shorten
from ctxwatch.snapshot import Plan, Session

_SEPARATOR = " · "
_RED, _YELLOW, _GREEN = "1;31", "33", "32"  # ANSI codes
_LEAST_U = 0.05
_VITAL_RANK = 4  # parts up to this rank are kept in preference to the prices in the advice
_PLAN_RANK = 6  # parts up to this rank are kept in preference to a longer wording of the cycle's zone


def status_line(
    session: Session | None, note: str, plan_limits: Sequence[Plan], now: float, width: int, colour: bool
) -> str:
    """Build Claude Code's status line.

    `note` says what is amiss, such as why there is no session. Parts with a higher rank are dropped first.
    """
    trouble, warnings = _warnings(session, plan_limits, now)
    parts = [*(_facts(session, now) if session else []), (1, note)]
    parts += [
        (3 if plans.is_nearly_used(plan) else _PLAN_RANK, plans.use(plan, now)[-1])
        for plan in plan_limits
        if plan is not trouble
    ]
    standings, actions = phrases.standing(session) if session else [""], _actions(session)

    def room(*others: str) -> int:
        return width - sum(cell_width(other) + len(_SEPARATOR) for other in others if other)

    # The shortest warning and action are a last resort: the figures are dropped before those are used.
    wordy, vital = actions[:-1] or actions, [text for rank, text in parts if rank <= _VITAL_RANK]
    warning = phrases.first_fitting(room(standings[-1], wordy[-1]), warnings[:-1] or warnings)
    warning = phrases.first_fitting(width, [warning, warnings[-1]])
    action = phrases.first_fitting(room(warning, standings[-1], *vital), wordy)
    action = phrases.first_fitting(room(warning), [action, actions[-1], ""])
    kept_texts = [text for rank, text in parts if rank <= _PLAN_RANK]
    standing = phrases.first_fitting(room(warning, action, *kept_texts), standings)
    place = phrases.first_fitting(
        room(warning, action, standing, *(text for _, text in parts)), _u_wordings(session)
    )
    kept = phrases.keep_fitting(
        width, [(0, warning), (1, standing), (8, place), *parts, (0, action)], len(_SEPARATOR)
    )
    line = shorten(_SEPARATOR.join(kept), width)
    for text, code in ((warning, _RED), (standing, session and _colour(session, now))):
        if colour and text and code:
            line = line.replace(text, f"\x1b[{code}m{text}\x1b[0m", 1)
    return line


def _warnings(
    session: Session | None, plan_limits: Sequence[Plan], now: float
) -> tuple[Plan | None, list[str]]:
    """Word the warning that opens the line, and return with it the plan that it is about, if any."""
    if session and session.is_stopped:
        return None, ["■ stopped by the guard: type to go on", "■ stopped"]
    if session and session.is_runaway:
        sign = "▲ unguarded," if session.unguarded else "▲"
        return None, [f"{sign} {text}" for text in runs.in_brief(session)]
    if session and session.unguarded:
        return None, [f"▲ {text}" for text in runs.unguarded(session.unguarded)[1:]]
    trouble = next(iter(plans.in_trouble(plan_limits)), None)
    return trouble, [f"▲ {text}" for text in plans.warning(trouble, now)] if trouble else [""]


def _actions(session: Session | None) -> list[str]:
    if session is None or session.advice is None or session.is_stopped:
        return [""]
    return [runs.how_to_stop(session)] if session.is_runaway else advice.actions(session, session.advice)


def _facts(session: Session, now: float) -> list[tuple[int, str]]:
    left = phrases.time_left(session, now)
    explains_advice = phrases.is_at_risk(session, now) or (session.advice and left == "cold")
    return [
        (_VITAL_RANK, phrases.cost(session)),
        (7, phrases.context(session)),
        (2 if explains_advice else 5, f"cache {left}" if left else session.cache.doubt or ""),
        (9, phrases.skipped(session.skipped_lines)),
        *((2, text) for text in advice.limit_warning(session)[-1:]),
    ]


def _u_wordings(session: Session | None) -> list[str]:
    """Word u, the cycle's length over its best length, long and short. Early in a cycle, it is left out."""
    if session is None or session.cycle.u < _LEAST_U:
        return [""]
    return [f"{phrases.place(session)}× the best length", phrases.place(session)]


def _colour(session: Session, now: float) -> str | None:
    zone = session.cycle.zone
    if zone != "tail" and phrases.is_at_risk(session, now):
        return _YELLOW
    match zone:
        case "warming":
            return None
        case "valley":
            return _GREEN
        case "climbing":
            return _YELLOW
        case "tail":
            return _RED
        case _:
            assert_never(zone)
