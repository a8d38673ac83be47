"""Adds up the calls between two restarts, to tell how overdue the next restart is."""

from math import sqrt

from msgspec import Struct

from ctxwatch.economics import theory
from ctxwatch.economics.step import Step


class Cycle(Struct, array_like=True, gc=False):
    """Running sums over the calls between two restarts. `snapshot.Position` explains the results."""

    first_call: int
    began_at: float
    floor_cap: int | None = None  # the previous floor, if no compaction came between
    calls: int = 0
    priced_calls: int = 0
    floor: int = 0
    largest: int = 0
    survived: int = 0  # the largest context that another call followed, with no compaction between
    first_edit_context: int | None = None
    # Sums over the calls after the warm-up.
    rent: float = 0.0
    own_rent: float = 0.0  # in real dollars: without copied or unpriced calls
    u_squared: float = 0.0
    fixed: float = 0.0  # all cost other than rent
    carried: int = 0  # the tokens that rent was paid on
    rent_in_writes: float = 0.0  # the rent, as the tokens that it would pay to write
    growth: int = 0
    output: int = 0

    def count(self, step: Step, set_floor: int | None) -> None:
        context = step.call.context
        self.calls += 1
        self.priced_calls += step.priced
        self.survived = self.largest
        if context > self.largest:
            self.largest = context
        if self.calls <= theory.WARM_UP_CALLS:
            self.floor = set_floor or min(context, self.floor_cap or context)
        if step.call.edits and self.first_edit_context is None:
            self.first_edit_context = context

    def pay_rent(self, step: Step, previous_context: int, write_price: float) -> float:
        """Add a call after the warm-up to the sums, and return its rent.

        `write_price` is the price of writing one token to the cache, in a request of the floor's size.
        """
        call, floor = step.call, self.floor
        kept = previous_context if previous_context < call.context else call.context
        carried = kept - floor if kept > floor else 0
        rent = carried * step.rates.read
        if (unread := kept - call.reused) > 0:
            rent += min(carried, unread) * (step.uncached_price - step.rates.read)
        if write_price:  # a model can be priced as free
            self.u_squared += rent / (floor * write_price)
            self.rent_in_writes += rent / write_price
        self.rent += rent
        if step.priced and step.own:
            self.own_rent += rent
        self.fixed += step.total - rent
        self.carried += carried
        self.growth += call.context - kept
        self.output += call.output
        return rent

    @property
    def paying_calls(self) -> int:
        return max(0, self.calls - theory.WARM_UP_CALLS)

    @property
    def u(self) -> float:
        """The length over the cheapest. It comes from the rent paid, since an average of growth can fall."""
        return sqrt(self.u_squared)

    @property
    def share(self) -> float | None:
        return theory.measured_share(self.rent, self.u, self.fixed) if self.u_squared else None

    @property
    def premium(self) -> float:
        return theory.premium(self.share or 0, self.u)

    @property
    def excess_usd(self) -> float | None:
        return theory.excess(self.own_rent, self.u) if self.priced_calls else None

    @property
    def mean_growth(self) -> float | None:
        return self.growth / self.paying_calls if self.paying_calls else None
