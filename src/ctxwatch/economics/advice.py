"""Decides whether a session's cost calls for action, such as a restart, and what acting could save."""

from collections.abc import Iterable

from msgspec.structs import replace

from ctxwatch.economics import loops
from ctxwatch.economics.clock import is_expiring
from ctxwatch.economics.limit import is_near
from ctxwatch.economics.runs import is_working, runaway_breach
from ctxwatch.rules.rule import GuardLimits
from ctxwatch.snapshot import Advice, AlertLevels, CacheClock, Session

HORIZON_CALLS = 50  # savings that recur are counted this far ahead, to rank them beside one-off ones


def advise(session: Session, alert_levels: AlertLevels, limits: GuardLimits, now: float) -> Advice | None:
    """Return the most pressing advice for a session, or None if there is nothing to do."""
    advice = _context_advice(session, alert_levels, now)
    if breach := runaway_breach(session, limits, now):
        return replace(advice or Advice("runaway", 0.0), kind="runaway", breach=breach)
    return advice


def _context_advice(session: Session, alert_levels: AlertLevels, now: float) -> Advice | None:
    """Return the advice on a session's loop, cache or size of context, leaving the guard's rules aside."""
    clear, cache = session.move("clear"), session.cache
    if session.status == "closed" or session.just_compacted or clear is None:
        return None
    near_window = _is_near_window(session)
    clear_saves = clear.payback_calls is not None
    in_tail = session.cycle.zone == "tail" and clear_saves
    rent_ahead = (clear.saves_per_call_usd or 0) * HORIZON_CALLS
    restart_saving = max(0.0, rent_ahead - (clear.cost_usd or 0))
    recurring = restart_saving if in_tail else 0.0

    if (loop_saving := _loop_saving(session, alert_levels, now)) is not None:
        return Advice("loop", max(loop_saving, recurring), near_window)
    if _needs_expiry_warning(session, alert_levels, now):
        return Advice("expiring", cache.stake_usd + recurring, near_window)
    if cache.state == "cold" and clear_saves and (in_tail or _has_enough_at_stake(cache, alert_levels)):
        stake_usd = session.cold_prompt.stake_usd if session.cold_prompt else 0
        advice = Advice("cold", stake_usd + (rent_ahead if in_tail else 0), near_window)
    elif in_tail:
        advice = Advice("tail", restart_saving, near_window)
    elif near_window:
        advice = Advice("window", restart_saving, near_window)
    else:
        return None
    return replace(advice, is_minor=_is_minor(session, alert_levels, now))


def cannot_wait(session: Session) -> bool:
    """Tell whether a session loses money by the minute. Only such advice outranks a plan in trouble."""
    return session.advice is not None and session.advice.kind in ("runaway", "expiring")


def advice_rank(session: Session) -> tuple[float, ...]:
    """Rank a session: runaways by pace, then an expiring cache, then other advice by avoidable dollars."""
    stake = session.burn_rate if session.is_runaway else session.avoidable_usd
    return not session.is_runaway, not cannot_wait(session), not session.advice, -stake


def by_urgency(sessions: Iterable[Session]) -> list[Session]:
    """Sort sessions by their advice, and then the open ones by premium."""
    return sorted(
        sessions,
        key=lambda session: (*advice_rank(session), session.status == "closed", -session.cycle.premium),
    )


def _has_enough_at_stake(cache: CacheClock, alert_levels: AlertLevels) -> bool:
    return cache.stake_usd > 0 and cache.stake_usd >= alert_levels.stake_usd


def _needs_expiry_warning(session: Session, alert_levels: AlertLevels, now: float) -> bool:
    cache, is_idle = session.cache, session.status != "busy" and not _wakes_in_time(session, now)
    return is_idle and _has_enough_at_stake(cache, alert_levels) and is_expiring(cache, alert_levels, now)


def _is_minor(session: Session, alert_levels: AlertLevels, now: float) -> bool:
    excess = session.cycle.excess_usd
    is_cheap = excess is not None and excess < alert_levels.tail_excess_usd
    return is_cheap and not _has_enough_at_stake(session.cache, alert_levels) and not is_working(session, now)


def _is_near_window(session: Session) -> bool:
    left, limit = session.cycle.calls_to_window, session.limit_tokens or session.window_tokens
    return left is not None and limit is not None and is_near(limit, session.context_tokens, left)


def _loop_saving(session: Session, alert_levels: AlertLevels, now: float) -> float | None:
    """Return what running a loop in fresh sessions would save, or None if that is too little.

    The premium assumes warm restarts, so a loop is judged against fresh sessions, whatever its zone.
    """
    loop = session.loop
    if loop is None or not loops.is_running(loop, now):
        return None
    daily = (loop.usd_per_day or 0) - (loop.fresh_usd_per_day or 0)
    if daily <= 0 or daily < alert_levels.stake_usd:
        return None
    return ((loop.firing_usd or 0) - (loop.fresh_firing_usd or 0)) * HORIZON_CALLS / loop.calls_per_firing


def _wakes_in_time(session: Session, now: float) -> bool:
    loop, expires_at = session.loop, session.cache.expires_at
    if loop is None or loop.interval_seconds is None or expires_at is None:
        return False
    return now <= loop.last_at + loop.interval_seconds < expires_at
