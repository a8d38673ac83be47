"""What the report's text shows besides its tables: plan usage, the guard, and the top findings of `why`."""

from msgspec import Struct

from ctxwatch.economics.selection import Selection
from ctxwatch.guard.logic.follow_ups import FollowUp
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.past.grouping import Part, split, total
from ctxwatch.snapshot import Intervention, Plan
from ctxwatch.why.logic.why import Why

# Profiling reads transcripts again, so on a large history the report leaves most of it to `why`.
_ALL_UP_TO_CALLS = 3_000
_SAMPLE_CALLS = 500


class ReportExtras(Struct, frozen=True):
    """Plan usage, what the guard did, and the findings of `why`, as of the end of the period."""

    at: float
    plans: tuple[Plan, ...]
    guard: tuple[FollowUp, ...]
    why: Why  # of the sessions that `to_profile` picks


def is_selected(intervention: Intervention, ledger: Ledger, names: Selection) -> bool:
    """Tell whether the guard acted on a selected branch and model: those of the session's call before."""
    calls = [call for call in ledger.calls if call.role == "thread"]
    earlier = [call for call in calls if call.at <= intervention.at]
    return any(map(names.takes, earlier[-1:] or calls[:1]))


def to_profile(parts: list[Part]) -> list[Part]:
    """Pick the sessions for `why` to explain: all if their calls are few, or else the costliest few."""
    if sum([part.slice.spend.calls for part in parts]) <= _ALL_UP_TO_CALLS:
        return parts
    picked: list[Part] = []
    for own in sorted(split(parts, "session").values(), key=lambda own: -_usd(own)):
        if picked and total(picked + own).calls > _SAMPLE_CALLS:
            break
        picked += own
    return picked


def _usd(parts: list[Part]) -> float:
    return sum([part.slice.spend.priced_usd for part in parts])
