"""The periods that the history browser offers, such as today, 30 days and last month."""

import math
from datetime import date, timedelta

from msgspec import Struct

from ctxwatch.economics.days import DAY_SECONDS, local_day, midnight


class Period(Struct, frozen=True):
    """A named range of time."""

    name: str
    since: float = 0.0
    until: float = math.inf

    @classmethod
    def between(cls, since: float, until: float, now: float) -> "Period":
        """Make a period, named as in `usual_periods` if it is one of them, and otherwise by its dates."""
        for usual in usual_periods(now):
            if abs(usual.since - since) < 60 and usual.until == until:
                return usual
        ends = [f"since {local_day(since)}"] if until == math.inf else [f"to {local_day(until)}"]
        if since and until < math.inf:
            ends.insert(0, str(local_day(since)))
        return cls(" ".join(ends), since, until)


ALL_TIME = Period("all time")


def last_days(count: int, now: float) -> Period:
    """Return the last `count` days.

    They count back from now, as `--since` does, so the browser and the report agree.
    """
    return Period(f"{count} days", now - count * DAY_SECONDS)


def usual_periods(now: float) -> list[Period]:
    today = local_day(now)
    monday, first = today - timedelta(days=today.weekday()), today.replace(day=1)
    return [
        Period("today", midnight(today)),
        *(last_days(count, now) for count in (7, 30, 90, 365)),
        _whole_days("last week", monday - timedelta(days=7), monday),
        Period("this month", midnight(first)),
        _whole_days("last month", (first - timedelta(days=1)).replace(day=1), first),
        ALL_TIME,
    ]


def _whole_days(name: str, first: date, after: date) -> Period:
    return Period(name, midnight(first), midnight(after) - 1e-6)
