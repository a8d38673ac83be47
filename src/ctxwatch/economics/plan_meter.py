"""Tells, from the provider's own readings, which windows of a subscription had reached a limit at a time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ctxwatch.economics.plans import STALE_AFTER_SECONDS, ends_at, same_window
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.snapshot import PlanWindow


class PlanMeter:
    """One login's readings, and the percentage of a window at which the guard's `plan` rule acts."""

    def __init__(self, readings: Iterable[PlanReading], limit: float) -> None:
        self._limit = limit
        self._by_length = defaultdict[int, list[PlanReading]](list)
        for reading in sorted(readings, key=lambda reading: (reading.seen_at, reading.used)):
            self._by_length[reading.window_minutes].append(reading)

    def reached(
        self, at: float, last_run_ended_at: float = 0, stopped_for: Sequence[PlanWindow] = ()
    ) -> tuple[PlanWindow, ...]:
        """Return the windows that are at the limit, apart from those in which a person chose to go on.

        They chose to by typing after a run that ended at that limit, or was `stopped_for` that window.
        """
        accepted = {
            window.minutes
            for window in stopped_for
            if at < window.ends_at and window.percent_used >= self._limit
        }
        return tuple(
            PlanWindow(minutes, _percent_used(latest), latest.resets_at, ends_at(latest))
            for minutes, series in self._by_length.items()
            if minutes not in accepted
            and (latest := self._at_the_limit(series, at))
            and not ((then := self._at_the_limit(series, last_run_ended_at)) and same_window(then, latest))
        )

    def has_reading(self, at: float) -> bool:
        return any(_in_force(series, at) for series in self._by_length.values())

    def _at_the_limit(self, series: Sequence[PlanReading], at: float) -> PlanReading | None:
        reading = _in_force(series, at)
        return reading if reading and _percent_used(reading) >= self._limit else None


def meters_by_login(readings: Iterable[PlanReading], limit: float) -> dict[tuple[str, str], PlanMeter]:
    """Make a meter for each agent and login of this machine, leaving out allowances beside the plan."""
    by_login = defaultdict(list)
    for reading in readings:
        if reading.login and not reading.source and not reading.limit_id:
            by_login[reading.agent, reading.login].append(reading)
    return {login: PlanMeter(own, limit) for login, own in by_login.items()}


def _in_force(series: Sequence[PlanReading], at: float) -> PlanReading | None:
    """Return the reading that was the latest at that time, unless it was stale or its window had reset."""
    if not (count := bisect_right(series, at, key=lambda reading: reading.seen_at)):
        return None
    latest = series[count - 1]
    return latest if at - latest.seen_at <= STALE_AFTER_SECONDS and at < ends_at(latest) else None


def _percent_used(reading: PlanReading) -> float:
    return round(100 * reading.used, 6)
