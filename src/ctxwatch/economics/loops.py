"""Prices a session that wakes itself on a schedule, as under `/loop`.

Each wake-up is priced as it ran, and as it would be in a new session.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import Call
from ctxwatch.snapshot import Loop

_AVERAGED_FIRINGS = 10
_LAUNCH_SECONDS = 10  # from the call that asks for a subagent to its first line
_DAY = 86_400


class Firing(Struct, frozen=True, array_like=True, gc=False):
    """A wake-up and the calls that follow it, up to the next prompt or wake-up."""

    at: float
    cold: bool
    old_tokens: int  # the context above the floor that it woke up with
    calls: int = 0
    usd: float = 0.0
    fresh_usd: float = 0.0
    priced: bool = True
    last_call_at: float = 0.0

    def launched(self, subagent_began_at: float) -> bool:
        return self.at <= subagent_began_at <= self.last_call_at + _LAUNCH_SECONDS


def next_firing(firing: Firing | None, step: Step) -> Firing | None:
    """Return the firing that is under way after this step, if any."""
    call, previous = step.call, step.previous
    if call.trigger == "prompt" or not step.cycle:
        return None
    kept = min(previous.context, call.context) if previous else 0
    if call.trigger == "wakeup":
        # A fresh session would write the floor where this one carries everything that it has kept.
        floor = min(step.floor, kept)
        firing = Firing(call.started, bool(step.miss and step.miss.cause == "idle"), kept - floor)
        saving = step.for_keeping(kept) - floor * step.rates.write(step.ttl)
    elif firing is None:
        return None
    elif previous is None:
        firing, saving = replace(firing, old_tokens=0), 0.0
    else:
        saving = min(firing.old_tokens, kept) * _carry_price(step, previous)
    return replace(
        firing,
        calls=firing.calls + 1,
        usd=firing.usd + step.total,
        fresh_usd=firing.fresh_usd + max(0.0, step.total - saving),
        priced=firing.priced and step.priced,
        last_call_at=call.at,
    )


def _carry_price(step: Step, previous: Call) -> float:
    """Return what a call paid for each token above the floor, or for each old token if none is above it."""
    kept = min(previous.context, step.call.context)
    if step.rent:
        return step.rent / (kept - step.floor)
    return step.for_keeping(kept) / kept


def loop_of(firings: Sequence[Firing], subagents: Sequence[tuple[float, float]]) -> Loop | None:
    """Average the latest firings into a loop's figures.

    `subagents` has each subagent's start time and cost, which would be the same from a fresh session.
    """
    firings = firings[-_AVERAGED_FIRINGS:]
    if not firings:
        return None
    gaps = sorted(later.at - earlier.at for earlier, later in pairwise(firings) if later.at > earlier.at)
    interval = gaps[(len(gaps) - 1) // 2] if gaps else None  # the median ignores a pause in the loop
    priced = [firing for firing in firings if firing.priced]
    delegated = delegated_usd(priced, subagents)
    usd = (delegated + sum(firing.usd for firing in priced)) / len(priced) if priced else None
    fresh = (delegated + sum(firing.fresh_usd for firing in priced)) / len(priced) if priced else None

    def per_day(amount: float | None) -> float | None:
        return amount * _DAY / interval if amount is not None and interval else None

    return Loop(
        firings=len(firings),
        cold_firings=sum(firing.cold for firing in firings),
        calls_per_firing=sum(firing.calls for firing in firings) / len(firings),
        last_at=firings[-1].at,
        interval_seconds=interval,
        firing_usd=usd,
        fresh_firing_usd=fresh,
        usd_per_day=per_day(usd),
        fresh_usd_per_day=per_day(fresh),
    )


def delegated_usd(firings: Sequence[Firing], subagents: Iterable[tuple[float, float]]) -> float:
    """Return the cost of those subagents that these firings launched."""
    start = min((firing.at for firing in firings), default=inf)
    return sum(usd for at, usd in subagents if at >= start and any(firing.launched(at) for firing in firings))


def is_running(loop: Loop, now: float) -> bool:
    """Tell whether a loop still runs.

    Nothing marks a loop's end, so it counts as stopped once it has missed two firings.
    """
    return loop.interval_seconds is not None and now - loop.last_at <= 2 * loop.interval_seconds + 60
