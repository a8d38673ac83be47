"""One ledger's steps, added up for the report. A summary is small, so a year of them loads at once."""

from collections import defaultdict
from collections.abc import Container
from datetime import UTC, date, datetime
from operator import attrgetter

from msgspec import Struct

from ctxwatch.economics import receipts, theory
from ctxwatch.economics.loops import Firing, next_firing
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.selection import Selection
from ctxwatch.economics.startup import carrying_usd, startup_parts
from ctxwatch.economics.step import Spend, Step
from ctxwatch.economics.terms import Terms
from ctxwatch.economics.thresholds import Trial, try_thresholds
from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR, Role
from ctxwatch.ledger.ledger import Compaction, Ledger
from ctxwatch.prices.names import undated
from ctxwatch.snapshot import Miss, StartupPart

_ZONE_STEP_SECONDS = 900  # every time zone is offset by a multiple of this


class Slice(Struct, array_like=True, frozen=True, gc=False):
    """The calls that every grouping keeps together."""

    day: date  # local
    model: str
    branch: str
    role: Role
    spend: Spend
    excess_usd: float
    miss_usd: float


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


class Summary(Struct, array_like=True, gc=False):
    """Of the selected calls that the ledger owns."""

    slices: list[Slice] = []
    cycles: list[CycleEnd] = []
    misses: list[Miss] = []
    first_call_at: float = 0.0
    last_call_at: float = 0.0
    firings: list[Firing] = []  # all of the ledger's, selected or not
    firing_usd: float = 0.0
    fresh_firing_usd: float = 0.0
    firing_idle_usd: float = 0.0  # the idle misses among them, so that the two are not added twice
    ttl_usd: float = 0.0  # the calls whose cache lifetime could have been chosen
    extra_5m_usd: float = 0.0  # what they would have added on either lifetime
    extra_1h_usd: float = 0.0
    trials: list[Trial] = []  # one for each compaction threshold, if the context reached the lowest
    largest_context: int = 0
    largest_model: str = ""  # the model that it was reached on
    window: int | None = None  # if the client states it
    aftermaths: list[receipts.Aftermath] = []
    compactions: list[Compaction] = []
    compaction_calls: list[tuple[float, float]] = []  # the time and cost of each
    startup: tuple[StartupPart, ...] = ()
    called: list[str] = []
    client_priced: list[str] = []

    @property
    def spend(self) -> Spend:
        return Spend.total(one.spend for one in self.slices)


def summarise(ledger: Ledger, copies: Container[str], terms: Terms, selection: Selection | None) -> Summary:
    """The meter runs over every call, since each depends on those before it, whatever is selected."""
    meter = Meter()
    every = meter.steps(ledger.calls, terms, copies)
    steps = [step for step in every if step.own and (selection is None or selection.takes(step.call))]
    if not steps:
        return Summary()
    times = [step.call.at for step in steps]
    summary = Summary(
        slices=_slices(steps, meter),
        cycles=_cycles(steps, meter, terms),
        misses=[step.miss for step in steps if step.miss],
        first_call_at=min(times),
        last_call_at=max(times),
        compaction_calls=[
            (one.call.at, one.total) for one in every if one.call.role == "compaction" and one.priced
        ],
        called=ledger.called,
        client_priced=[] if terms.as_model else sorted(terms.learnt),
    )
    if ledger.heading.parent_id is None and (thread := [step.call for step in steps if step.cycle]):
        largest = max(thread, key=attrgetter("context"))
        summary.largest_context, summary.largest_model = largest.context, largest.model
        summary.window = ledger.window
        summary.trials = try_thresholds(steps, meter.first_context, terms)
        carrying = [carrying_usd(step, meter.first_context) for step in steps if step.cycle and step.priced]
        summary.startup = startup_parts(ledger, meter.first_context, sum(carrying) if carrying else None, ())
    if ledger.compactions or terms.cleared_tokens:
        _add_aftermaths(summary, every, terms, selection)
        summary.compactions = ledger.compactions
    if any(step.call.trigger == "wakeup" for step in every):
        _add_firings(summary, every, {step.call.key for step in steps})
    if not terms.as_model:
        _add_lifetimes(
            summary, [s for s in steps if s.lifetime and s.priced and s.rates.write_1h != s.rates.write_5m]
        )
    return summary


def local_day(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).astimezone().date()


def _slices(steps: list[Step], meter: Meter) -> list[Slice]:
    runs = defaultdict(list)
    for step in steps:
        call = step.call
        runs[call.at // _ZONE_STEP_SECONDS, call.model, call.branch, call.role].append(step)
    groups = defaultdict[tuple[date, str, str, Role], list[Step]](list)
    for (zone_step, model, branch, role), run in runs.items():
        groups[local_day(zone_step * _ZONE_STEP_SECONDS), undated(model), branch, role] += run
    excess_shares = [0.0, *(theory.excess(1, cycle.u) for cycle in meter.cycles)]
    return [
        Slice(
            *names,
            Spend.of(group),
            sum([step.rent * excess_shares[step.cycle] for step in group if step.priced], 0.0),
            sum([step.miss.usd or 0 for step in group if step.miss], 0.0),
        )
        for names, group in groups.items()
    ]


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


def _add_aftermaths(summary: Summary, every: list[Step], terms: Terms, selection: Selection | None) -> None:
    """A restart is selected whole, by its first call."""
    found, last = list[receipts.Aftermath](), None
    for number, step in enumerate([step for step in every if step.cycle], start=1):
        receipts.follow(found, step, last, number, terms)
        last = step.call
    summary.aftermaths = [one for one in found if selection is None or selection.takes(one.first.call)]


def _add_firings(summary: Summary, every: list[Step], selected: set[str]) -> None:
    firing, firings = None, {}
    for step in every:
        if not step.cycle:
            continue
        fresh_before = firing.fresh_usd if firing and step.call.trigger != "wakeup" else 0.0
        if firing := next_firing(firing, step):
            firings[firing.at] = firing
            if step.priced and step.call.key in selected:
                summary.firing_usd += step.total
                summary.fresh_firing_usd += firing.fresh_usd - fresh_before
                summary.firing_idle_usd += (
                    step.miss.usd or 0 if step.miss and step.miss.cause == "idle" else 0
                )
    summary.firings = list(firings.values())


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
