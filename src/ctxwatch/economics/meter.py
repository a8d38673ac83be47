"""Turns a ledger's calls, in order, into steps: each has a cost, any cache miss, and a rent.

Rent is what a call paid for old context that a restart would have dropped.
"""

from collections.abc import Container, Iterable

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.cycle import Cycle
from ctxwatch.economics.misses import MIN_LOST_TOKENS, miss_of
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.step import Step
from ctxwatch.economics.theory import WARM_UP_CALLS
from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR, Call
from ctxwatch.prices.model import ModelPrice, Rates


class Meter(Struct, gc=False):
    """Prices a ledger's calls in order, and tracks its cycles and its cache's lifetime."""

    calls: int = 0
    first_context: int = 0
    startup: int = 0  # as in `Step`
    cycles: list[Cycle] = []
    last: Call | None = None
    caches: bool = False  # some call has reported a cache read or write
    writes: bool = False  # some call has reported a write
    written_ttl: int = 0  # decides the write price; 0 while no write has been billed
    ttl: int | None = None  # how long the cache is promised to live
    ttl_dropped: bool = False
    last_input_price: float = 1e-6  # scales the assumed ratios; any value does until a call is priced

    def copy(self) -> "Meter":
        return replace(self, cycles=[*self.cycles[:-1], *map(replace, self.cycles[-1:])])

    def rates(self, price: ModelPrice | None, at: float, context: int) -> Rates:
        """Return a price's rates for a size and a time, or the assumed ones if there is no price."""
        if price is None:
            return Rates.assumed(self.last_input_price)
        return price.rates(at, context)

    def steps(self, calls: Iterable[Call], pricing: Pricing, copies: Container[str] = ()) -> list[Step]:
        """Price the next calls.

        `copies` has the keys of the calls that another ledger owns, though `Call.copied` does not say so.
        """
        steps, kind, price, flat = [], None, None, None
        for call in calls:
            if (call.model, call.fast, call.tier, call.us_only) != kind:  # else the price is unchanged
                kind, price = (call.model, call.fast, call.tier, call.us_only), pricing.price_for(call)
                flat = self.rates(price, call.at, call.context) if price and price.is_flat else None
            billed = pricing.restate(call, self.ttl is not None) if pricing.as_model else call
            rates = flat or self.rates(price, call.at, call.context)
            step = Step.of(billed, rates, price is not None, not call.copied and call.key not in copies)
            if call.role == "thread" and call.context:
                self._follow(step, call, price, flat is not None, pricing)
            steps.append(step)
        return steps

    def _follow(
        self, step: Step, call: Call, price: ModelPrice | None, is_flat: bool, pricing: Pricing
    ) -> None:
        """Add a main-thread step to its cycle, and set its rent and any miss.

        `call` is as it was made, and `step.call` as it is billed. They differ only under `--as`.
        """
        self.calls += 1
        if not self.writes:
            self.first_context = self.first_context or call.context
            self.writes = call.write > 0
            self.caches = self.caches or self.writes or call.read > 0
        if step.call.write:
            self.written_ttl = ONE_HOUR if step.call.write_1h and call.ttl == ONE_HOUR else FIVE_MINUTES
        if price and step.rates.input:
            self.last_input_price = step.rates.input

        previous = None if self._restarts(call) else self.last
        cycle = self.cycles[-1] if previous else self._open_cycle(call)
        cycle.count(step, pricing.floor)
        step.cycle, step.floor = len(self.cycles), cycle.floor
        step.startup = self.startup = min(self.startup, call.context)
        step.ttl, step.previous = self.written_ttl, previous
        if previous:
            if cycle.calls > WARM_UP_CALLS:
                rates = step.rates if is_flat else self.rates(price, call.at, cycle.floor)
                step.rent = cycle.pay_rent(step, previous.context, rates.write(self.written_ttl))
            if self.caches and step.own and previous.context - call.reused >= MIN_LOST_TOKENS:
                step.miss = miss_of(self.calls, previous, step, self.ttl, self.writes)
        self._note_lifetime(call, pricing.book.find(call.model) if pricing.as_model or not price else price)
        step.lifetime = self.ttl
        self.last = call

    def _restarts(self, call: Call) -> bool:
        return not self.cycles or call.after_compaction or 2 * call.context < self.cycles[-1].largest

    def _open_cycle(self, call: Call) -> Cycle:
        self.startup = self.first_context
        inherits = self.cycles and not call.after_compaction
        self.cycles.append(Cycle(self.calls, call.at, floor_cap=self.cycles[-1].floor if inherits else None))
        return self.cycles[-1]

    def _note_lifetime(self, call: Call, price: ModelPrice | None) -> None:
        if price and price.lifetime is not None:
            self.ttl, self.ttl_dropped = price.lifetime or None, False
        elif call.ttl and call.ttl != self.ttl:
            self.ttl, self.ttl_dropped = call.ttl, self.ttl == ONE_HOUR
