"""Works out a restart's payback: what it cost, against what carrying the old context would have cost."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from math import ceil, inf
from operator import attrgetter, itemgetter

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.limit import has_reached
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.restarts import READ_AGAIN, SUMMARY_OUTPUT
from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import Compaction
from ctxwatch.snapshot import Restart


class Aftermath(Struct, array_like=True):
    """A running record of one restart and the calls since, from which its cost and saving are worked out.

    It holds no total, because the compaction's own call can be in another ledger: `priced_restarts` brings
    the two together.
    """

    first: Step  # the call that opened the cycle
    number: int  # of that call, counted from 1
    last: Call | None  # the call ahead of the compaction; None for a clear
    before: int  # the tokens of the old context
    limit: int | None  # where the client would have compacted the old context by default
    read_prices: list[tuple[int, float]] = []  # of the later calls, as a count in a row and their price
    is_open: bool = True  # later calls still add to the saving
    reached_limit: bool = False  # the old context, with all that was added since, would be at `limit`


def aftermath_of(
    step: Step, number: int, last: Call | None, meter: Meter, pricing: Pricing
) -> Aftermath | None:
    """Start the record of a restart at a cycle's first step, or return None if no restart began the cycle.

    `last` is the call before that step.
    """
    call = step.call
    before = pricing.cleared_tokens if last is None else last.context if call.after_compaction else 0
    if not before:
        return None
    survived = meter.cycles[step.cycle - 2].survived if last else before
    limit = pricing.default_limit(last or call, before, survived)
    first = replace(step, call=replace(call, items=()))
    return Aftermath(first, number, last and replace(last, items=()), before, limit)


def begin_cycle(aftermaths: list[Aftermath], opened: Aftermath | None) -> None:
    """Close the latest aftermath, since a new cycle has begun, and add `opened` if there is one."""
    if aftermaths:
        aftermaths[-1].is_open = False
    if opened:
        aftermaths.append(opened)


def follow(aftermaths: list[Aftermath], step: Step) -> None:
    """Add a later step of the cycle to the open aftermath."""
    if not aftermaths or not (latest := aftermaths[-1]).is_open:
        return
    if latest.before + step.call.context - latest.first.call.context >= (latest.limit or inf):
        latest.is_open, latest.reached_limit = False, True
    elif step.priced:
        prices = latest.read_prices
        count = prices.pop()[0] if prices and prices[-1][1] == step.rates.read else 0
        prices.append((count + 1, step.rates.read))


def copy_aftermaths(aftermaths: list[Aftermath]) -> list[Aftermath]:
    """Copy a list of aftermaths. Only the last can still change."""
    return aftermaths[:-1] + [replace(last, read_prices=list(last.read_prices)) for last in aftermaths[-1:]]


def priced_restarts(
    aftermaths: Sequence[Aftermath],
    compactions: Iterable[Compaction],
    recorded: Iterable[tuple[float, float]],
) -> tuple[Restart, ...]:
    """Work out what each restart cost and saved.

    `recorded` has the time and cost of each compaction call that the client wrote down.
    """
    if not aftermaths:
        return ()
    events, billed = sorted(compactions, key=attrgetter("at")), sorted(recorded)
    return tuple(_with_payback(aftermath, events, billed) for aftermath in aftermaths)


def _with_payback(
    aftermath: Aftermath, events: list[Compaction], billed: list[tuple[float, float]]
) -> Restart:
    first, last = aftermath.first, aftermath.last
    restart = Restart(aftermath.number, first.call.started, "clear", aftermath.before, first.call.context)
    cost, dropped = _entry_usd(aftermath), aftermath.before - first.call.context
    if last:
        event = Compaction(first.call.started, first.call.started)
        if events:
            event = events[max(0, bisect_right(events, first.call.at, key=attrgetter("at")) - 1)]
        size = max(aftermath.before, event.tokens_before or 0)
        restart = replace(
            restart,
            at=event.at,
            kind="auto" if event.automatic else "compact",
            forced=event.automatic and aftermath.limit is not None and has_reached(aftermath.limit, size),
        )
        start, end = (bisect_right(billed, call.at, key=itemgetter(0)) for call in (last, first.call))
        was_cold = first.lifetime is not None and event.started - last.started > first.lifetime
        recorded_usd = sum(usd for _, usd in billed[start:end]) if start < end else None
        cost, dropped = _compaction_usd(aftermath, was_cold, recorded_usd), dropped - READ_AGAIN
    if not first.priced:
        return restart
    if restart.forced:
        return replace(restart, cost_usd=cost)
    saved, paid_back_after = _savings(aftermath, dropped, cost)
    return replace(restart, cost_usd=cost, saved_usd=saved, paid_back_after_calls=paid_back_after)


def _entry_usd(aftermath: Aftermath) -> float:
    """Return what the first call paid for its context, over what it would have paid to read the old one."""
    first = aftermath.first
    return first.input + first.write + first.read - aftermath.before * first.rates.read


def _compaction_usd(aftermath: Aftermath, was_cold: bool = False, recorded_usd: float | None = None) -> float:
    """Price the compaction call, the first call after it, and the files that are read again."""
    rates, write_price = aftermath.first.rates, aftermath.first.rates.write(aftermath.first.ttl)
    old_context = aftermath.before + (aftermath.last.output if aftermath.last else 0)
    estimate = old_context * (write_price if was_cold else rates.read) + SUMMARY_OUTPUT * rates.output
    call_usd = estimate if recorded_usd is None else recorded_usd
    return call_usd + _entry_usd(aftermath) + READ_AGAIN * write_price


def _savings(aftermath: Aftermath, dropped: int, cost: float) -> tuple[float, int | None]:
    """Return the dollars saved so far, and the number of calls after which the saving reached `cost`."""
    saved, calls, paid_back_after = 0.0, 0, 0 if cost <= 0 else None
    for count, price in aftermath.read_prices:
        if paid_back_after is None and saved + count * dropped * price >= cost:
            paid_back_after = calls + ceil((cost - saved) / (dropped * price))
        saved, calls = saved + count * dropped * price, calls + count
    if aftermath.reached_limit:  # the client would have compacted there, and the restart spared that
        saved += _compaction_usd(aftermath)
        if paid_back_after is None and saved >= cost:
            paid_back_after = calls + 1
    return saved, paid_back_after
