"""Works out how overdue a restart is, and how many more calls it will take for the delay to be costly."""

from bisect import bisect_left
from math import sqrt

from ctxwatch.economics import theory
from ctxwatch.economics.cycle import Cycle
from ctxwatch.economics.limit import calls_to
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.pricing import Pricing
from ctxwatch.ledger.call import Call
from ctxwatch.snapshot import Position

_FORECAST_CALLS = 100_000


def position(meter: Meter, last: Call, pricing: Pricing, pain: float, limit: int | None) -> Position:
    """Build the current cycle's `Position`. `limit` is the context at which the client will compact."""
    cycle, price = meter.cycles[-1], pricing.price_for(last)
    rates = meter.rates(price, last.at, last.context)
    ratio = rates.ratio(meter.written_ttl)
    rebuild = cycle.floor * meter.rates(price, last.at, cycle.floor).write(meter.written_ttl)
    growth, u = cycle.mean_growth, cycle.u
    return Position(
        calls=cycle.calls,
        floor_tokens=cycle.floor,
        growth_tokens=growth,
        ratio=ratio,
        ratio_effective=cycle.carried / cycle.rent_in_writes if u else None,
        best_restart_call=theory.WARM_UP_CALLS + cycle.paying_calls / u if u else None,
        wall_tokens=None if ratio is None else round(cycle.floor * (1 + ratio)),
        calls_to_tail=_calls_to_tail(cycle, last.context, rates.read, rebuild, pain)
        if u and rebuild
        else None,
        calls_to_window=calls_to(limit, last.context, cycle) if limit else None,
        u=u,
        share=cycle.share,
        premium=cycle.premium,
        rent_usd=cycle.own_rent if cycle.priced_calls else None,
        excess_usd=cycle.excess_usd,
        zone=theory.zone(u, cycle.premium, pain),
        assumed_prices=cycle.priced_calls < cycle.calls,
        floor_is_set=pricing.floor is not None,
    )


def _calls_to_tail(cycle: Cycle, context: int, read_price: float, rebuild: float, pain: float) -> int | None:
    """Count the calls until the tail, if they are warm and grow and cost as the cycle's have on average."""
    growth, carried = cycle.mean_growth or 0, max(0, context - cycle.floor)

    def in_tail_after(calls: int) -> bool:
        rent = (carried * calls + growth * calls * (calls - 1) / 2) * read_price
        u = sqrt(cycle.u_squared + rent / rebuild)
        share = theory.measured_share(cycle.rent + rent, u, cycle.fixed * (1 + calls / cycle.paying_calls))
        return theory.premium(share, u) >= pain

    if in_tail_after(0):
        return 0
    calls = bisect_left(range(_FORECAST_CALLS), True, key=in_tail_after)
    return calls if calls < _FORECAST_CALLS else None
