"""One ledger as a report sees it. A summary is small, so a year of them loads at once."""

from collections import defaultdict
from collections.abc import Container

from msgspec import Struct

from ctxwatch.economics import theory
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.selection import Selection
from ctxwatch.economics.startup import startup_parts
from ctxwatch.economics.step import Step
from ctxwatch.economics.tally import Tally
from ctxwatch.economics.terms import Terms
from ctxwatch.economics.thresholds import Trial, try_thresholds
from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR
from ctxwatch.ledger.ledger import Compaction, Ledger
from ctxwatch.prices.names import undated
from ctxwatch.snapshot import StartupPart


class CycleEnd(Struct, array_like=True, frozen=True, gc=False):
    at: float
    calls: int
    u: float
    premium: float
    floor: int
    growth: float | None
    model: str
    ratio: float | None
    excess_usd: float


class Summary(Tally, array_like=True, gc=False):
    """A finished tally, with what a report needs of the ledger itself, so that it need not be opened."""

    cycles: list[CycleEnd] = []
    ttl_usd: float = 0.0  # the calls whose cache lifetime could have been chosen
    extra_5m_usd: float = 0.0  # what they would have added on either lifetime
    extra_1h_usd: float = 0.0
    trials: list[Trial] = []  # one for each compaction threshold, if the context reached the lowest
    window: int | None = None  # if the client states it
    compactions: list[Compaction] = []
    startup: tuple[StartupPart, ...] = ()
    called: list[str] = []
    client_priced: list[str] = []


def summarise(ledger: Ledger, copies: Container[str], terms: Terms, selection: Selection | None) -> Summary:
    """The meter runs over every call, since each depends on those before it, whatever is selected."""
    meter, summary = Meter(), Summary()
    _, steps = summary.add(ledger.calls, meter, terms, copies, selection)
    if not steps:
        return summary
    summary.cycles = _cycles(steps, meter, terms)
    summary.called, summary.client_priced = ledger.called, terms.client_priced
    summary.compactions = ledger.compactions if summary.aftermaths else []
    if ledger.heading.parent_id is not None:
        summary.largest_context, summary.largest_model = 0, ""
    elif summary.largest_context:
        summary.window = ledger.window
        summary.trials = try_thresholds(steps, meter.first_context, terms)
        summary.startup = startup_parts(ledger, meter.first_context, summary.priced_startup_usd, ())
    if not terms.as_model:
        _add_lifetimes(
            summary, [s for s in steps if s.lifetime and s.priced and s.rates.write_1h != s.rates.write_5m]
        )
    return summary


def _cycles(steps: list[Step], meter: Meter, terms: Terms) -> list[CycleEnd]:
    by_cycle = defaultdict(list)
    for step in steps:
        by_cycle[step.cycle].append(step)
    by_cycle.pop(0, None)
    ends = []
    for number, group in by_cycle.items():
        cycle, last = meter.cycles[number - 1], group[-1]
        ends.append(
            CycleEnd(
                at=last.call.at,
                calls=cycle.calls,
                u=cycle.u,
                premium=cycle.premium,
                floor=cycle.floor,
                growth=cycle.mean_growth,
                model=undated(terms.as_model or last.call.model),
                ratio=last.rates.ratio(last.ttl) if last.priced else None,
                excess_usd=theory.excess(sum([step.rent for step in group if step.priced]), cycle.u),
            )
        )
    return ends


def _add_lifetimes(summary: Summary, steps: list[Step]) -> None:
    """Prices the calls again with every write on one lifetime, which turns reads into writes or back."""
    written = sum([step.write for step in steps])
    summary.ttl_usd = sum([step.total for step in steps], 0.0)
    summary.extra_5m_usd = sum([step.call.write * step.rates.write_5m for step in steps], -written)
    summary.extra_1h_usd = sum([step.call.write * step.rates.write_1h for step in steps], -written)
    for step in steps:
        call, previous, miss = step.call, step.previous, step.miss
        if previous is None or (gap := call.started - previous.started) <= FIVE_MINUTES:
            continue
        rates = step.rates
        if not miss or miss.cause != "idle":
            summary.extra_5m_usd += call.reused * (rates.write_5m - rates.read)
            summary.extra_1h_usd += call.reused * (rates.write_1h - rates.read) * (gap > ONE_HOUR)
        elif gap <= ONE_HOUR and previous.model == call.model:
            summary.extra_1h_usd -= min(miss.tokens, call.write) * (rates.write_1h - rates.read)
