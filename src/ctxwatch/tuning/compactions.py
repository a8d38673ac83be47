"""What a main thread would have saved, had its client also compacted on reaching a threshold."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, dropwhile, groupby
from math import inf
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import astuple

from ctxwatch.economics.restarts import LARGEST_START_UP, READ_AGAIN, SUMMARY_OUTPUT, Calibration
from ctxwatch.economics.step import Step
from ctxwatch.economics.terms import Terms
from ctxwatch.prices.model import ModelPrice, Rates

THRESHOLDS = (100_000, 125_000, 150_000, 200_000, 250_000, 300_000, 400_000)
_LEAST_DROPPED = 20_000  # no client compacts to gain less than this
_SMALL_LOSS = 2_000


class Trial(Struct, array_like=True, frozen=True, gc=False):
    """What one threshold would have done."""

    saves_usd: float = 0.0
    saves_cautious_usd: float = 0.0
    compactions: int = 0  # those added, on the typical assumptions

    @classmethod
    def total(cls, trials: Iterable["Trial"]) -> "Trial":
        return cls(*map(sum, zip(*map(astuple, trials), strict=True)))


class _Compaction(Struct, frozen=True):
    """What a compaction is assumed to take."""

    remains: int  # the context after it, with the files that are read again
    still_cached: float
    summary: int
    extra_calls: int


def try_thresholds(steps: Sequence[Step], first_context: int, terms: Terms) -> list[Trial]:
    """Return a trial for each of `THRESHOLDS`, or none at all if no context reached the lowest.

    `steps` are those that the session paid for; `first_context` is that of its first call, whoever paid.
    """
    thread = groupby([step for step in steps if step.previous and step.priced], attrgetter("cycle"))
    large = (list(dropwhile(lambda step: step.call.context < THRESHOLDS[0], cycle)) for _, cycle in thread)
    cycles = [_Replay(cycle, terms) for cycle in large if cycle]
    if not cycles:
        return []
    start_up = min(first_context, LARGEST_START_UP)
    usual = Calibration()  # not the user's own, so that a new compaction does not reprice all the others
    remains = start_up + round(usual.added_tokens) + READ_AGAIN
    typical = _Compaction(remains, start_up * usual.cached_share, SUMMARY_OUTPUT, extra_calls=0)
    cautious = _Compaction(start_up + 40_000, 0, summary=10_000, extra_calls=3)
    trials = []
    for threshold in THRESHOLDS:
        runs = [
            (cycle.run(threshold, typical), cycle.run(threshold, cautious))
            for cycle in cycles
            if cycle.largest >= threshold
        ]
        trials.append(Trial.total(Trial(saved, least, added) for (saved, added), (least, _) in runs))
    return trials


class _Replay:
    """One real cycle from where it reaches the lowest threshold, ready to be run at any threshold.

    Dropping `d` tokens saves an ordinary call `d` reads, and the little that it failed to read. So a stretch
    of them is priced from two running sums. Only a compaction, a miss, a context that shrank or a call in a
    long-context tier is priced by itself.
    """

    def __init__(self, steps: list[Step], terms: Terms) -> None:
        self._steps, self._terms = steps, terms
        self._kept = kept = [min(step.previous.context, step.call.context) for step in steps if step.previous]
        self.largest = max(kept)
        began, models = min([step.call.at for step in steps]), {step.call.model for step in steps}
        self._tiers = tiers = {model: _tier_starts(terms.price_of(model), began) for model in models}
        lost = [tokens - step.call.read for tokens, step in zip(kept, steps, strict=True)]
        self._read_prices = [0.0, *accumulate([step.rates.read for step in steps])]
        losses = [
            tokens and tokens * (step.uncached_price - step.rates.read)
            for tokens, step in zip(lost, steps, strict=True)
        ]
        self._losses = [0.0, *accumulate(losses)]
        self._unusual = [
            at
            for at, step in enumerate(steps)
            if lost[at] > _SMALL_LOSS or kept[at] < kept[at - 1] or step.call.context > tiers[step.call.model]
        ] + [len(steps)]

    def run(self, threshold: int, compaction: _Compaction) -> tuple[float, int]:
        """Replay the cycle at a threshold, and return the dollars saved and the compactions added."""
        kept, remains = self._kept, compaction.remains
        trigger = max(threshold, remains + _LEAST_DROPPED)
        saved, added, dropped, at = 0.0, 0, 0, 0
        while at < len(kept):
            step = self._steps[at]
            dropped = min(dropped, max(0, kept[at] - remains))
            carried = kept[at] - dropped
            reads: float = min(step.call.read, carried)
            if carried >= trigger:
                saved -= self._cost(step, carried, reads, compaction.summary)
                saved -= compaction.extra_calls * remains * self._rates(step, remains).read
                added, dropped, reads = added + 1, kept[at] - remains, min(reads, compaction.still_cached)
            if dropped:
                saved += step.input + step.write + step.read + step.output
                saved -= self._cost(step, step.call.context - dropped, reads, step.call.output)
            at += 1
            if not 0 < dropped < _SMALL_LOSS:
                stop = bisect_left(kept, trigger + dropped, at, self._unusual[bisect_left(self._unusual, at)])
                if dropped:
                    saved += dropped * (self._read_prices[stop] - self._read_prices[at])
                    saved += self._losses[stop] - self._losses[at]
                at = stop
        return saved, added

    def _cost(self, step: Step, context: int, reads: float, output: int) -> float:
        """Price a call at another context size.

        Uncached tokens pay the same multiple of the input price as they did, so misses carry over.
        """
        rates = self._rates(step, context)
        multiple = step.uncached_price / step.rates.input if step.rates.input else 1
        return reads * rates.read + (context - reads) * multiple * rates.input + output * rates.output

    def _rates(self, step: Step, context: int) -> Rates:
        call = step.call
        price = self._terms.price_of(call.model) if call.context > self._tiers[call.model] else None
        return price.rates(call.at, context, call.fast, call.us_only) if price else step.rates


def _tier_starts(price: ModelPrice | None, since: float) -> float:
    """Return the smallest context that has been billed at long-context rates at any time after `since`."""
    smallest = inf
    for period in price.periods if price else ():
        smallest = min(smallest, period.long_above if period.long else inf)
        if period.start <= since:
            break
    return smallest
