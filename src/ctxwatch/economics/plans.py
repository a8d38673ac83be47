"""A subscription's allowances, from the provider's own readings."""

from collections.abc import Iterable

from ctxwatch.ledger.ledger import PlanReading


def current_plans(readings: Iterable[PlanReading], now: float) -> tuple[PlanReading, ...]:
    """The newest reading of each window, unless the window has been reset since."""
    newest = {(x.agent, x.window_minutes): x for x in sorted(readings, key=lambda reading: reading.seen_at)}
    return tuple(
        reading
        for _, reading in sorted(newest.items())
        if now < (reading.resets_at or reading.seen_at + reading.window_minutes * 60)
    )
