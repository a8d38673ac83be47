"""A model's price: its rates for each kind of token, by date, context size, hour and service tier."""

from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import astuple, replace

from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR

MILLION = 1_000_000
LONG_WINDOW = 1_000_000
WEB_SEARCH_USD = 0.01
REGIONAL_FACTOR = 1.1  # for keeping a request in one part of the world
_DAY = 86_400
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday


class Rates(Struct, array_like=True, frozen=True, gc=False):
    """USD for each token, except in the table on disk, which is by the million."""

    input: float
    read: float
    write_5m: float
    write_1h: float
    output: float

    @classmethod
    def assumed(cls, input_price: float) -> "Rates":
        """Return the usual ratios, for a model that has no price."""
        return cls(1, 0.1, 1.25, 2, 5).times(input_price)

    @classmethod
    def dearest(cls, several: Iterable["Rates"]) -> "Rates":
        """Return the highest of each rate."""
        return cls(*map(max, zip(*map(astuple, [cls.assumed(0), *several]), strict=True)))

    def times(self, factor: float) -> "Rates":
        return Rates(
            self.input * factor,
            self.read * factor,
            self.write_5m * factor,
            self.write_1h * factor,
            self.output * factor,
        )

    def write(self, ttl: int) -> float:
        """Return the price of getting a token into the cache.

        With no TTL written, that is the input price.
        """
        return self.write_1h if ttl == ONE_HOUR else self.write_5m if ttl == FIVE_MINUTES else self.input

    def ratio(self, ttl: int) -> float | None:
        """Return the price of a cache write divided by that of a read, which the cost model calls R."""
        return self.write(ttl) / self.read if self.read else None


class DatedRates(Struct, frozen=True, omit_defaults=True):
    """A model's rates from `start` until the next price change, with any long-context or peak-hour rates."""

    rates: Rates
    start: float = 0
    long_above: int = 0
    long: Rates | None = None
    peak: Rates | None = None
    peak_hours: tuple[tuple[float, float], ...] = ()  # UTC
    peak_days: int = 7  # counted from Monday

    def rates_for(self, at: float, context: int) -> Rates:
        if self.long is not None and context > self.long_above:
            return self.long
        if self.peak is not None:
            day, second = divmod(at, _DAY)
            in_hours = any(first <= second / 3600 < last for first, last in self.peak_hours)
            if in_hours and (day + _EPOCH_WEEKDAY) % 7 < self.peak_days:
                return self.peak
        return self.rates

    def times(self, factor: float) -> "DatedRates":
        return replace(
            self,
            rates=self.rates.times(factor),
            long=self.long and self.long.times(factor),
            peak=self.peak and self.peak.times(factor),
        )


Factors = tuple[tuple[float, float], ...]
"""What a service tier multiplies the rates by: a start and a factor for each change, newest first."""


def always(factor: float) -> Factors:
    return ((0, factor),)


class ModelPrice(Struct, frozen=True, omit_defaults=True, dict=True):
    """A model's rates over time, and the facts about its cache and window."""

    periods: tuple[DatedRates, ...]  # newest first
    bills_writes: bool = False
    lifetime: int | None = None  # of the cache, in seconds: 0 if none is promised, None if each write says
    window: int | None = None
    fast: float | None = None  # the factor for fast mode, or the priority tier
    cheaper: str | None = None  # the model to price a switch to
    tiers: dict[str, Factors] = {}  # the other service tiers, such as flex

    @property
    def is_flat(self) -> bool:
        """Whether the rates are the same at any time and size, so that one call's serve for all."""
        first, *others = self.periods
        return not (others or first.long or first.peak)

    def highest_rates(self) -> Rates:
        """Return rates that no call on this model can exceed."""
        every = (
            rates for period in self.periods for rates in (period.rates, period.long, period.peak) if rates
        )
        factors = [factor for changes in self.tiers.values() for _, factor in changes]
        return Rates.dearest(every).times(max(1, self.fast or 1, *factors) * REGIONAL_FACTOR)

    def rates(self, at: float, context: int) -> Rates:
        latest = self.periods[0]
        return (latest if at >= latest.start else self.period_at(at)).rates_for(at, context)

    def times(self, factor: float) -> "ModelPrice":
        return replace(self, periods=tuple(period.times(factor) for period in self.periods))

    def served(self, fast: bool = False, tier: str = "", us_only: bool = False) -> "ModelPrice | None":
        """Return the price in fast mode, on a tier or in the US only, or None if the tier has no price."""
        if not (fast or tier or us_only):
            return self
        if tier and tier not in self.tiers:
            return None
        if (way := (fast, tier, us_only)) not in self._served:
            factors = self.tiers[tier] if tier else always(self.fast if fast and self.fast else 1)
            self._served[way] = self._times_factors(factors).times(REGIONAL_FACTOR if us_only else 1)
        return self._served[way]

    @cached_property
    def _served(self) -> dict[tuple[bool, str, bool], "ModelPrice"]:
        return {}

    def _times_factors(self, factors: Factors) -> "ModelPrice":
        starts = {period.start for period in self.periods} | {start for start, _ in factors}
        periods = (
            replace(self.period_at(start), start=start).times(
                next(by for since, by in factors if since <= start)
            )
            for start in sorted(starts, reverse=True)
        )
        return replace(self, periods=tuple(periods))

    def period_at(self, at: float) -> DatedRates:
        for period in self.periods:
            if at >= period.start:
                break
        return period
