"""Works out how overdue the user's restarts were, and how many calls between restarts would be cheapest.

The measure is u, a cycle's length over the cheapest length: 1 is on time, and 2 is twice as long.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable

from ctxwatch.economics import theory
from ctxwatch.economics.days import local_day
from ctxwatch.economics.theory import median
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import CycleEnd, Summary
from ctxwatch.report.logic.tables import BestLength, Bin, CycleSpread, TailCycle, TypicalCycle
from ctxwatch.safe_text import clean

LATE_U = 3
_BIN_EDGES = (0, 0.5, 1, 1.5, 2, 3, 4, 6, 10)
_COSTLIEST = 5


def past_warm_up(summaries: Iterable[Summary]) -> list[CycleEnd]:
    return [cycle for summary in summaries for cycle in summary.cycles if cycle.calls > theory.WARM_UP_CALLS]


def late_share(cycles: list[CycleEnd]) -> float | None:
    return sum(cycle.u > LATE_U for cycle in cycles) / len(cycles) if cycles else None


def cycle_table(sessions: list[PastSession], pain: float) -> CycleSpread:
    cycles = past_warm_up(session.main for session in sessions)
    us = [cycle.u for cycle in cycles]
    counts = Counter(bisect_right(_BIN_EDGES, u) - 1 for u in us)
    in_tail = [
        (cycle, session)
        for session in sessions
        for cycle in session.main.cycles
        if cycle.premium >= pain and cycle.excess_usd
    ]
    in_tail.sort(key=lambda pair: -pair[0].excess_usd)
    return CycleSpread(
        count=len(us),
        median_u=median(us) if us else None,
        early_share=counts[0] / len(us) if us else None,
        late_share=late_share(cycles),
        histogram=tuple(
            Bin(low, high, counts[number])
            for number, (low, high) in enumerate(zip(_BIN_EDGES, (*_BIN_EDGES[1:], None), strict=True))
        ),
        costliest=tuple(_tail_cycle(*pair) for pair in in_tail[:_COSTLIEST]),
    )


def typical_cycle(cycles: list[CycleEnd]) -> TypicalCycle:
    """Work out the median floor and growth, and the cheapest cycle length for them on each model."""
    if not cycles:
        return TypicalCycle(None, None, ())
    floor = median(cycle.floor for cycle in cycles)
    growth = median(cycle.growth or 0 for cycle in cycles)
    by_age = sorted(cycles, key=lambda cycle: cycle.at)
    latest_ratios = {cycle.model: cycle.ratio for cycle in by_age if cycle.ratio}
    best = {ratio: theory.best_length(floor, growth, ratio) for ratio in latest_ratios.values() if growth}
    lengths = (
        BestLength(clean(model), ratio, theory.WARM_UP_CALLS + best[ratio], floor + growth * best[ratio])
        for model, ratio in sorted(latest_ratios.items())
    )
    return TypicalCycle(floor, growth, tuple(lengths) if growth else ())


def _tail_cycle(cycle: CycleEnd, session: PastSession) -> TailCycle:
    info = session.info
    return TailCycle(
        session=clean(info.id),
        title=info.name,
        project=session.project,
        day=local_day(cycle.at),
        calls=cycle.calls,
        u=cycle.u,
        premium=cycle.premium,
        excess_usd=cycle.excess_usd,
    )
