"""The formulas for the cheapest number of calls between restarts, and for the cost of restarting later.

They are the economic order quantity, as Longju Cheng maps it onto prompt caching in "Context Is Inventory".
"""

from collections.abc import Iterable
from math import sqrt

from ctxwatch.snapshot import Zone

WARM_UP_CALLS = 5
WARMING_BELOW_U = 0.5
VALLEY_SHARE_OF_PAIN = 0.4


def best_length(floor: float, growth: float, ratio: float) -> float:
    """Return the cycle length, in calls, with the lowest cost for each call."""
    return sqrt(2 * ratio * floor / growth)


def timing_factor(u: float) -> float:
    return (u + 1 / u - 2) / 2


def measured_share(rent: float, u: float, fixed: float) -> float:
    movable = 2 * rent / u
    return movable / (movable + fixed)


def premium(share: float, u: float) -> float:
    """Return the share by which a late restart raises the bill. It is zero until u passes 1."""
    return share * timing_factor(u) if u > 1 else 0.0


def excess(rent: float, u: float) -> float:
    """Return the part of the rent that restarting on time would have saved."""
    return rent * (1 - 1 / u) ** 2 if u > 1 else 0.0


def zone(u: float, premium: float, pain: float) -> Zone:
    if u < WARMING_BELOW_U:
        return "warming"
    if premium < VALLEY_SHARE_OF_PAIN * pain:
        return "valley"
    return "climbing" if premium < pain else "tail"


def median(values: Iterable[float]) -> float:
    """The statistics module takes several milliseconds to import, which every command would pay."""
    ordered = sorted(values)
    middle, is_odd = divmod(len(ordered), 2)
    return ordered[middle] if is_odd else (ordered[middle - 1] + ordered[middle]) / 2
