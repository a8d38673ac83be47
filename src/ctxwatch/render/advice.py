"""Advice in words. Each phrase comes in several lengths, longest first, for the caller to fit."""

from math import ceil

from ctxwatch.economics.alerts import Alert
from ctxwatch.render import figures, phrases
from ctxwatch.render.figures import about, counted, usd
from ctxwatch.snapshot import Advice, Move, MoveName, Session

_RESTARTS: tuple[MoveName, ...] = ("clear", "compact")


def label(session: Session, advice: Advice) -> str:
    return "TAIL" if advice.kind == "cold" and session.cycle.zone == "tail" else advice.kind.upper()


def reasons(session: Session, advice: Advice, now: float) -> list[str]:
    """Why the session needs a look."""
    cache, loop = session.cache, session.loop
    match label(session, advice):
        case "EXPIRING":
            left, stake = figures.countdown((cache.expires_at or now) - now), about(cache.stake_usd)
            return [f"cache goes cold in {left}, {stake} at stake", f"cold in {left}, {stake} at stake", left]
        case "COLD":
            size = figures.tokens(session.context_tokens)
            return [f"the next message writes all {size} again", f"{size} to write again"]
        case "WINDOW":
            return _window(session)
        case "LOOP" if loop:
            daily = about(loop.usd_per_day)
            return [f"{about(loop.firing_usd)} a firing, {daily} a day", f"{daily} a day"]
    return _overpaying(session)


def actions(session: Session, advice: Advice) -> list[str]:
    """What to do, and its price."""
    clear, compact, carry_on = (
        _priced(session, "clear"),
        _priced(session, "compact"),
        _cost(session, "continue"),
    )
    loop = session.loop
    if advice.kind == "loop" and loop:
        firing, daily = about(loop.fresh_firing_usd), about(loop.fresh_usd_per_day)
        return [
            f"Run it in fresh sessions: {firing} a firing, {daily} a day",
            f"Fresh sessions: {daily} a day, not {about(loop.usd_per_day)}",
            f"Fresh sessions: {daily} a day",
        ]
    if advice.kind == "expiring":
        ways = [f"Reply{carry_on}", *filter(None, [compact])]
        hand_off = f" or hand off and {clear}" if clear else ""
        listed = " · ".join([*ways, *filter(None, [clear])])
        return [", ".join(ways) + hand_off, listed, " or ".join(ways)]
    if advice.kind == "cold":
        ways = [f"carry on{carry_on}", *filter(None, [compact, clear])]
        return [
            "Cache cold: " + " · ".join(ways),
            "Cold: " + " · ".join(ways),
            " · ".join(ways),
            f"Cold: {ways[-1]}, {ways[0]}",
        ]
    if clear and compact:
        return [f"New task: {clear} · same task: {compact}", f"{clear} or {compact}"]
    return [f"New task: {clear}", clear] if clear else ["Wrap up, or hand off to a new session"]


def in_brief(session: Session, advice: Advice) -> list[str]:
    """The action, for where the figures beside it give the reason. They do not show the calls left."""
    prefix = f"{_window(session)[-1]}. " if advice.kind == "window" else ""
    return [prefix + action for action in actions(session, advice)]


def afterthoughts(session: Session, advice: Advice) -> list[str]:
    """What the action buys."""
    loop, dialect = session.loop, session.dialect
    if advice.kind == "loop" and loop:
        return [phrases.cold_firings(loop)]
    if advice.kind == "expiring":
        return [f"Once cold, one message costs {about(session.cache.cold_call_usd)}."]
    if advice.kind == "cold":
        return [
            f"For a new task, {dialect.clear} costs less than one more call.",
            f"{dialect.clear} pays at once.",
        ]
    paybacks = [move.payback_calls for name in _RESTARTS if (move := _saving_move(session, name))]
    if not paybacks:
        return [""]
    calls = counted(max(1, ceil(max(payback or 0 for payback in paybacks))), "call")
    pays = f"{'Either' if len(paybacks) > 1 else 'It'} pays back within {calls}"
    if advice.near_window and advice.kind != "window":
        window = _window(session)[-1]
        return [f"{pays}. Window: {window}.", f"Window: {window}."]
    each = _cost(session, "continue")
    call = "a warm call" if session.cache.state == "unknown" else "a call"
    return [f"{pays}; carrying on is{each} {call}.", f"{pays}."] if each else [f"{pays}."]


def advice_line(session: Session, now: float) -> str | None:
    """All of it, for the JSON and the details."""
    advice = session.advice
    if advice is None:
        return None
    reason = reasons(session, advice, now)[0]
    line = (
        f"{reason[0].upper()}{reason[1:]}. {actions(session, advice)[0]}. {afterthoughts(session, advice)[0]}"
    )
    if advice.near_window and advice.kind not in ("window", "tail"):
        line += f" Window: {_window(session)[-1]}."
    return line.rstrip()


def alert_line(alert: Alert, now: float) -> str:
    session, advice = alert.session, alert.session.advice
    if alert.kind == "rate":
        return f"{session.title}: spending {usd(session.usd_per_hour)} an hour, over your limit."
    reason = (
        reasons(session, advice, now)[0] if advice and alert.kind == "expiring" else _overpaying(session)[0]
    )
    return f"{session.title}: {reason}." + (f" {actions(session, advice)[0]}." if advice else "")


def _overpaying(session: Session) -> list[str]:
    cycle = session.cycle
    excess = (
        "assumed prices"
        if cycle.excess_usd is None
        else figures.at_least(cycle.excess_usd, cycle.assumed_prices)
    )
    premium = figures.percent(cycle.premium)
    return [
        f"{premium} over well-timed restarts ({excess})",
        f"overpaying by {premium} ({excess})",
        f"+{premium} ({excess})",
        f"+{premium}",
    ]


def _window(session: Session) -> list[str]:
    left = counted(session.cycle.calls_to_window or 0, "call")
    return [f"about {left} left in the {figures.tokens(session.window_tokens)} window", f"~{left} left"]


def _saving_move(session: Session, name: MoveName) -> Move | None:
    """A move that saves nothing is never advised."""
    move = session.move(name)
    return move if move and move.payback_calls is not None else None


def _cost(session: Session, name: MoveName) -> str:
    move = session.move(name)
    return f" {about(move.cost_usd)}" if move and move.cost_usd is not None else ""


def _priced(session: Session, name: MoveName) -> str:
    command: str = getattr(session.dialect, name)
    return command + _cost(session, name) if _saving_move(session, name) else ""
