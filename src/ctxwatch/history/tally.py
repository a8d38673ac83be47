"""Sums over the calls of one file that a report counts."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct

from ctxwatch.economics import theory
from ctxwatch.economics.loops import Firing
from ctxwatch.history.bill import Bill, CycleEnd, Entry
from ctxwatch.snapshot import Miss

_ZONE_STEP_SECONDS = 900  # every time zone is offset by a multiple of this


class Sums(NamedTuple):
    calls: int = 0
    priced: int = 0
    input: int = 0
    write: int = 0
    write_1h: int = 0
    read: int = 0
    output: int = 0
    usd: float = 0.0
    input_usd: float = 0.0
    write_usd: float = 0.0
    read_usd: float = 0.0
    output_usd: float = 0.0

    @property
    def known_usd(self) -> float | None:
        return self.usd if self.priced or not self.calls else None


_summed_fields = attrgetter(*Sums._fields[1:])


def total(parts: Iterable[Sums]) -> Sums:
    return Sums(*map(sum, zip(*parts, strict=True)))


class Slice(NamedTuple):
    day: date
    model: str
    is_side: bool


class CountedCycle(Struct, frozen=True, gc=False):
    end: CycleEnd
    ended_at: float
    excess_usd: float


class Tally(Struct):
    sums: dict[Slice, Sums]
    cycles: list[CountedCycle]
    misses: list[Miss]
    firings: list[Firing]  # all of the file's, counted or not
    firing_usd: float
    fresh_firing_usd: float
    firing_idle_usd: float  # the idle misses among them, so that the two are not added twice
    ttl_usd: float  # the calls whose cache lifetime could have been chosen
    extra_5m_usd: float
    extra_1h_usd: float


def tally(bill: Bill, counted: set[str], since: float) -> Tally:
    """Leaves out the calls in `counted`, and adds this file's to it."""
    entries = [entry for entry in bill.entries if entry.at >= since and entry.key not in counted]
    counted.update([entry.key for entry in entries])

    slices: dict[tuple[date, str, bool], list[Entry]] = defaultdict(list)
    by_cycle: dict[int, list[Entry]] = defaultdict(list)
    day_of_step = cache(lambda step: local_day(step * _ZONE_STEP_SECONDS))
    for entry in entries:
        slices[day_of_step(entry.at // _ZONE_STEP_SECONDS), entry.model, entry.is_side].append(entry)
        by_cycle[entry.cycle].append(entry)
    firings = [entry for entry in entries if entry.fresh_usd is not None]
    choices = [(entry.usd, *entry.ttl_costs) for entry in entries if entry.ttl_costs]
    ttl_usd, extra_5m, extra_1h = map(sum, zip((0.0, 0.0, 0.0), *choices, strict=True))
    return Tally(
        sums={Slice(*key): _sums(group) for key, group in slices.items()},
        cycles=[_counted(bill.cycles[number], group) for number, group in by_cycle.items() if number >= 0],
        misses=[entry.miss for entry in entries if entry.miss],
        firings=bill.firings,
        firing_usd=sum(entry.usd for entry in firings),
        fresh_firing_usd=sum(entry.fresh_usd or 0 for entry in firings),
        firing_idle_usd=sum(e.miss.usd or 0 for e in firings if e.miss and e.miss.cause == "idle"),
        ttl_usd=ttl_usd,
        extra_5m_usd=extra_5m,
        extra_1h_usd=extra_1h,
    )


def _sums(entries: list[Entry]) -> Sums:
    return Sums._make((len(entries), *map(sum, zip(*map(_summed_fields, entries), strict=True))))


def _counted(end: CycleEnd, entries: list[Entry]) -> CountedCycle:
    return CountedCycle(end, entries[-1].at, theory.excess(sum([entry.rent for entry in entries]), end.u))


def local_day(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).astimezone().date()
