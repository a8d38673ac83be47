"""Detects cache misses, where a call pays again for context that had been cached, and finds their causes."""

from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import Call
from ctxwatch.prices.names import canonical
from ctxwatch.snapshot import Cause, Miss

# Claude Code's own rule for what counts as a miss.
MIN_LOST_TOKENS = 2_000
MIN_LOST_SHARE = 0.05
MAY_BE_COLD_SECONDS, PROBABLY_COLD_SECONDS = 300, 600


def miss_of(number: int, previous: Call, step: Step, ttl: int | None, writes: bool) -> Miss | None:
    """Return the cache miss that a step suffered, if any.

    `ttl` is the cache's lifetime after `previous`, and `writes` whether the provider reports cache writes.
    """
    call = step.call
    # Where writes are reported, uncached input never entered the cache, so it cannot have been lost.
    cached = min(previous.context, previous.read + previous.write) if writes else previous.context
    kept = min(cached, call.context)
    lost = kept - call.reused
    if not is_loss(lost, kept):
        return None
    usd = lost * (step.uncached_price - step.rates.read) if step.priced else None
    gap = call.started - previous.started
    return Miss(number, call.at, _cause(previous, call, ttl), lost, usd, gap, call.trigger)


def is_loss(lost: int, kept: int) -> bool:
    """Tell whether so many of the kept tokens were not found in the cache that it counts as a miss."""
    return lost >= MIN_LOST_TOKENS and lost > MIN_LOST_SHARE * kept


def _cause(previous: Call, call: Call, ttl: int | None) -> Cause:
    lasts = ttl or (PROBABLY_COLD_SECONDS if expires_at_no_set_time(previous.model) else None)
    if lasts and call.started - previous.started > lasts and not previous.untimed:
        return "idle"
    if call.model != previous.model:
        return "model"
    if call.fast and not previous.fast:
        return "fast"
    if _differ(call.effort, previous.effort):
        return "effort"
    if call.changed == "tools" or previous.loads_tools:
        return "tools"
    if call.changed == "prefix" or _differ(call.version, previous.version) or call.context < previous.context:
        return "prefix"
    return "resume" if call.resumed else "skill" if call.loaded_skill else "unknown"


def expires_at_no_set_time(model: str) -> bool:
    """Tell whether a model's cache expires at no set time.

    Where OpenAI promises no lifetime, the cache mostly lasts five minutes and seldom ten.
    """
    return canonical(model).startswith(("gpt-", "codex", "o3", "o4"))


def _differ(value: str, other: str) -> bool:
    """Tell whether two values are both recorded and unequal. A missing value is no evidence."""
    return bool(value and other and value != other)
