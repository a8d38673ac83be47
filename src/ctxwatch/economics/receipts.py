"""Whether a restart paid: what it cost, against what the old context would have cost to carry since."""

from collections.abc import Sequence
from math import ceil, inf

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.restarts import READ_AGAIN, SUMMARY_OUTPUT
from ctxwatch.economics.step import Step
from ctxwatch.economics.terms import Terms
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import Compaction
from ctxwatch.snapshot import Restart


class Aftermath(Struct, array_like=True):
    """What the steps say of one restart. The compaction's own call can be in another ledger."""

    first: Step  # the call that opened the cycle
    number: int
    last: Call | None  # the call ahead of the compaction; None for a clear
    before: int
    room: float  # the growth after which the old context would have been compacted anyway
    read_prices: list[tuple[int, float]] = []  # of the later calls, as runs of a count and a price
    is_open: bool = True


def follow(aftermaths: list[Aftermath], step: Step, last: Call | None, number: int, terms: Terms) -> None:
    """Takes the main thread's next step. `last` is the call before it, even across a restart."""
    call = step.call
    if step.previous is None:
        for earlier in aftermaths[-1:]:
            earlier.is_open = False
        before = terms.cleared_tokens if last is None else last.context if call.after_compaction else 0
        if before and step.own:
            room = (terms.usual_limit(call.model, before) or inf) - before
            first = replace(step, call=replace(call, items=()))
            aftermaths.append(Aftermath(first, number, last and replace(last, items=()), before, room))
    elif aftermaths and (latest := aftermaths[-1]).is_open:
        latest.is_open = call.context - latest.first.call.context < latest.room
        if latest.is_open and step.priced:
            runs = latest.read_prices
            count = runs.pop()[0] if runs and runs[-1][1] == step.rates.read else 0
            runs.append((count + 1, step.rates.read))


def copied(aftermaths: list[Aftermath]) -> list[Aftermath]:
    """Only the last can still change."""
    return [*aftermaths[:-1], *(replace(one, read_prices=list(one.read_prices)) for one in aftermaths[-1:])]


def receipts(
    aftermaths: Sequence[Aftermath],
    compactions: Sequence[Compaction],
    recorded: Sequence[tuple[float, float]],
) -> tuple[Restart, ...]:
    """`recorded` has the time and cost of each compaction call that the client wrote down."""
    return tuple(_receipt(one, compactions, recorded) for one in aftermaths)


def _receipt(
    one: Aftermath, compactions: Sequence[Compaction], recorded: Sequence[tuple[float, float]]
) -> Restart:
    first, last, rates = one.first, one.last, one.first.rates
    cost = first.input + first.write + first.read - one.before * rates.read
    dropped, receipt = (
        one.before - first.call.context,
        Restart(one.number, first.call.started, "clear", one.before, first.call.context, None, None, None),
    )
    if last:
        event = min(
            compactions,
            key=lambda event: (event.at > first.call.at, abs(first.call.at - event.at)),
            default=None,
        )
        at, started = (event.at, event.started) if event else (first.call.started,) * 2
        receipt = replace(receipt, at=at, kind="auto" if event and event.automatic else "compact")
        billed = [usd for when, usd in recorded if last.at < when <= first.call.at]
        was_cold = first.lifetime is not None and started - last.started > first.lifetime
        reading = (last.context + last.output) * (rates.write(first.ttl) if was_cold else rates.read)
        cost += sum(billed) if billed else reading + SUMMARY_OUTPUT * rates.output
        cost += READ_AGAIN * rates.write(first.ttl)
        dropped -= READ_AGAIN
    if not first.priced:
        return receipt
    saved, calls, paid_back_after = 0.0, 0, 0 if cost <= 0 else None
    for count, price in one.read_prices:
        if paid_back_after is None and saved + count * dropped * price >= cost:
            paid_back_after = calls + ceil((cost - saved) / (dropped * price))
        saved, calls = saved + count * dropped * price, calls + count
    return replace(receipt, cost_usd=cost, saved_usd=saved, paid_back_after_calls=paid_back_after)
