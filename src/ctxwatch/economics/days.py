"""Calendar days in the user's time zone, and which sessions count toward a day's spending."""

from datetime import UTC, date, datetime, time

from ctxwatch.ledger.ledger import LedgerInfo

DAY_SECONDS = 86_400


def local_day(at: float) -> date:
    return datetime.fromtimestamp(at, UTC).astimezone().date()


def midnight(day: date) -> float:
    """Return when a local day begins."""
    return datetime.combine(day, time()).timestamp()


def start_of_day(at: float) -> float:
    return midnight(local_day(at))


def counts_toward_the_day(info: LedgerInfo, has_transcript: bool) -> bool:
    """Tell whether a ledger was spent on this machine. One that is only known from an import was not."""
    return has_transcript or not info.is_imported
