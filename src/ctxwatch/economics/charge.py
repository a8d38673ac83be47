"""What one call cost, and running totals of that."""

from msgspec import Struct

from ctxwatch.ledger.call import Call
from ctxwatch.prices.model import WEB_SEARCH_USD, Rates


class Charge(Struct, gc=False):
    """If `priced` is false, the amounts come from assumed ratios and must never be shown as dollars."""

    call: Call
    rates: Rates
    priced: bool
    input: float
    write: float
    read: float
    output: float
    total: float  # web searches included

    @classmethod
    def of(cls, call: Call, rates: Rates, priced: bool) -> "Charge":
        uncached = call.input * rates.input
        write = (call.write - call.write_1h) * rates.write_5m + call.write_1h * rates.write_1h
        read, output = call.read * rates.read, call.output * rates.output
        searches = call.searches * WEB_SEARCH_USD if priced else 0.0
        return cls(
            call, rates, priced, uncached, write, read, output, uncached + write + read + output + searches
        )

    @property
    def uncached_price(self) -> float:
        """The mean price of a token that was not read from the cache."""
        tokens = self.call.input + self.call.write
        return (self.input + self.write) / tokens if tokens else self.rates.input

    def for_keeping(self, tokens: int) -> float:
        """What it paid for this much old context: the read price, as far as the cache still held it."""
        read = min(self.call.reused, tokens)
        return read * self.rates.read + (tokens - read) * self.uncached_price


class Spend(Struct, array_like=True, gc=False):
    calls: int = 0
    priced_calls: int = 0
    priced_usd: float = 0.0
    input: int = 0
    write: int = 0
    read: int = 0
    output: int = 0

    @property
    def usd(self) -> float | None:
        """Unknown, and not zero, if there were calls and none had a price."""
        return self.priced_usd if self.priced_calls or not self.calls else None

    def add(self, charge: Charge) -> None:
        call = charge.call
        self.calls += 1
        self.input += call.input
        self.write += call.write
        self.read += call.read
        self.output += call.output
        if charge.priced:
            self.priced_calls += 1
            self.priced_usd += charge.total

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(
            self.calls + other.calls,
            self.priced_calls + other.priced_calls,
            self.priced_usd + other.priced_usd,
            self.input + other.input,
            self.write + other.write,
            self.read + other.read,
            self.output + other.output,
        )
