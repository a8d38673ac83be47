"""Works out when a session's prompt cache expires, what expiry would cost, and when to warn of it."""

from msgspec.structs import replace

from ctxwatch.economics.meter import Meter
from ctxwatch.economics.misses import MAY_BE_COLD_SECONDS, PROBABLY_COLD_SECONDS, expires_at_no_set_time
from ctxwatch.economics.moves import Outlook
from ctxwatch.ledger.call import FIVE_MINUTES, Call
from ctxwatch.ledger.dialect import IdleCompaction, StatusInput
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.snapshot import AlertLevels, CacheClock


def cache_clock(
    meter: Meter,
    ledger: Ledger,
    outlook: Outlook,
    idle: IdleCompaction | None,
    status_input: StatusInput | None,
    now: float,
) -> CacheClock:
    """Work out whether a session's cache is warm, when it expires, and what the next call costs."""
    warm, cold = outlook.warm_call, outlook.cold_call
    if ledger.just_compacted:  # the next call writes its new context either way
        warm, cold = (
            outlook.rebuild(min(outlook.remains, outlook.context), is_cold) for is_cold in (False, True)
        )
    clock = CacheClock(warm_call_usd=warm, cold_call_usd=cold) if outlook.priced else CacheClock()
    last, ttl = meter.last, meter.ttl
    if not meter.caches or last is None or last.untimed:
        return clock

    used_at = _last_used_at(ledger, last)
    if status_input and status_input.at >= ledger.info.last_at:
        ttl = status_input.ttl or ttl
        if ttl and status_input.expires_at:
            used_at = status_input.expires_at - ttl
    if ttl is None:
        return _with_doubt(clock, last.model, now - used_at)
    compacts_at = None
    if idle and _qualifies_for(idle, ttl, last, ledger) and now < used_at + idle.overdue_after:
        compacts_at = used_at + idle.expected_after
    return replace(
        clock,
        state="warm" if now < used_at + ttl else "cold",
        ttl_seconds=ttl,
        expires_at=used_at + ttl,
        ttl_dropped=meter.ttl_dropped,
        compacts_at=compacts_at,
    )


def _last_used_at(ledger: Ledger, last: Call) -> float:
    """Return when the latest request left: a call, a compaction, or a request that is still under way."""
    used_at = ledger.compactions[-1].started if ledger.just_compacted else last.started
    return max(used_at, ledger.request_started) if ledger.request_started else used_at


def _with_doubt(clock: CacheClock, model: str, pause: float) -> CacheClock:
    """Mark a cache that has no promised lifetime as doubtful, once the pause is long enough."""
    if not expires_at_no_set_time(model) or pause <= MAY_BE_COLD_SECONDS:
        return clock
    return replace(clock, doubt="probably cold" if pause > PROBABLY_COLD_SECONDS else "may be cold")


def _qualifies_for(idle: IdleCompaction, ttl: int, last: Call, ledger: Ledger) -> bool:
    return ttl == idle.ttl and last.context >= idle.min_context and not ledger.just_compacted


def is_expiring(clock: CacheClock, alert_levels: AlertLevels, now: float) -> bool:
    """Tell whether the expiry warning is due. It never is while the client is expected to compact."""
    return clock.state == "warm" and not clock.compacts_at and now >= deadlines(clock, alert_levels)[0]


def deadlines(clock: CacheClock, alert_levels: AlertLevels) -> tuple[float, ...]:
    """Return when the warning is due, and when the cache expires."""
    if clock.expires_at is None or clock.ttl_seconds is None:
        return ()
    warning = alert_levels.warning_seconds or min(FIVE_MINUTES, clock.ttl_seconds / 5)
    # A warning as long as the TTL would sound after every call.
    return clock.expires_at - min(warning, clock.ttl_seconds / 2), clock.expires_at
