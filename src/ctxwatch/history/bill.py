"""One file's calls, priced one by one, so that a report can count any selection of them exactly once."""

from msgspec import Struct

from ctxwatch.economics.loops import Firing, next_firing
from ctxwatch.economics.meter import Meter, Step
from ctxwatch.economics.terms import Terms
from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR, Call
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.snapshot import Miss


class Entry(Struct, array_like=True, gc=False):
    """A call that this file paid for. Its dollars are all zero if it has no price."""

    key: str
    at: float
    model: str
    is_side: bool
    input: int
    write: int
    write_1h: int
    read: int
    output: int
    priced: bool = False
    usd: float = 0.0
    input_usd: float = 0.0
    write_usd: float = 0.0
    read_usd: float = 0.0
    output_usd: float = 0.0
    rent: float = 0.0
    ttl_costs: tuple[float, float] | None = None  # what the other lifetimes would add: 5 minutes, 1 hour
    fresh_usd: float | None = None  # for a call of a scheduled firing, its cost in a fresh session
    cycle: int = -1
    miss: Miss | None = None


class CycleEnd(Struct, array_like=True, frozen=True, gc=False):
    calls: int
    u: float
    premium: float
    floor: int
    growth: float | None
    model: str
    ratio: float | None


class Bill(Struct, array_like=True):
    entries: list[Entry]
    cycles: list[CycleEnd]
    firings: list[Firing]


def bill_of(ledger: Ledger, terms: Terms) -> Bill:
    meter, entries = Meter(), []
    ends: dict[int, tuple[Step, int]] = {}
    firing: Firing | None = None
    firings: dict[float, Firing] = {}
    for call in ledger.calls.since():
        step = meter.step(call, terms)
        entry = _entry(call, step)
        if step.cycle:
            entry.cycle, entry.miss = len(meter.cycles) - 1, step.miss
            ends[entry.cycle] = step, meter.written_ttl
            rates = step.charge.rates
            if entry.priced and meter.ttl and rates.write_1h != rates.write_5m and not terms.as_model:
                entry.ttl_costs = _cost_of_ttl(step, FIVE_MINUTES), _cost_of_ttl(step, ONE_HOUR)
            if firing or call.trigger == "wakeup":
                before = firing.fresh_usd if firing and call.trigger != "wakeup" else 0.0
                firing = next_firing(firing, step, rates.write(meter.written_ttl))
                entry.fresh_usd = firing.fresh_usd - before if firing and entry.priced else None
                firings |= {firing.at: firing} if firing else {}
        if not call.copied:
            entries.append(entry)
    cycles = [_cycle_end(meter, number, *end, terms) for number, end in ends.items()]
    return Bill(entries, cycles, list(firings.values()))


def _entry(call: Call, step: Step) -> Entry:
    charge, billed = step.charge, step.charge.call
    entry = Entry(
        call.key,
        call.at,
        call.model,
        call.role == "side",
        billed.input,
        billed.write,
        billed.write_1h,
        billed.read,
        billed.output,
    )
    if charge.priced:
        entry.priced, entry.usd, entry.rent = True, charge.total, step.rent
        entry.input_usd, entry.write_usd = charge.input, charge.write
        entry.read_usd, entry.output_usd = charge.read, charge.output
    return entry


def _cost_of_ttl(step: Step, ttl: int) -> float:
    """How much more the call would have cost had every write bought `ttl`."""
    charge, previous, miss = step.charge, step.previous, step.miss
    call, rates = charge.call, charge.rates
    gap = call.started - previous.started if previous else 0
    expired_then = miss is not None and miss.cause == "idle"
    moved = 0  # from reads to writes
    if miss and expired_then and gap <= ttl and previous and previous.model == call.model:
        moved = -min(miss.tokens, call.write)
    elif gap > ttl and not expired_then:
        moved = call.reused
    return (call.write + moved) * rates.write(ttl) - moved * rates.read - charge.write


def _cycle_end(meter: Meter, number: int, last: Step, ttl: int, terms: Terms) -> CycleEnd:
    cycle, charge = meter.cycles[number], last.charge
    ratio = charge.rates.ratio(ttl) if charge.priced else None
    model = terms.as_model or charge.call.model
    return CycleEnd(cycle.calls, cycle.u, cycle.premium, cycle.floor, cycle.mean_growth, model, ratio)
