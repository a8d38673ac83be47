"""Calendar days in the user's time zone."""

from datetime import UTC, date, datetime, time

DAY_SECONDS = 86_400


def local_day(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).astimezone().date()


def midnight(day: date) -> float:
    """Return when a local day begins."""
    return datetime.combine(day, time()).timestamp()


def start_of_day(at: float) -> float:
    return midnight(local_day(at))
