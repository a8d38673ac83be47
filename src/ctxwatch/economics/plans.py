"""A subscription's allowances, from the provider's own readings."""

from collections.abc import Iterable

from ctxwatch.ledger.ledger import PlanReading
from ctxwatch.snapshot import Plan


def current_plans(readings: Iterable[PlanReading], now: float) -> tuple[Plan, ...]:
    """The newest reading of each window, unless the window has been reset since."""
    newest = {(x.agent, x.window_minutes): x for x in sorted(readings, key=lambda reading: reading.seen_at)}
    return tuple(
        Plan(reading.agent, reading.window_minutes, reading.used, reading.resets_at, reading.seen_at)
        for _, reading in sorted(newest.items())
        if now < (reading.resets_at or reading.seen_at + reading.window_minutes * 60)
    )
