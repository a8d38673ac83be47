"""What the report's text shows besides its tables: plan usage, the guard, and the top findings of `why`."""

from msgspec import Struct

from ctxwatch.economics.selection import Selection
from ctxwatch.guard.logic.follow_ups import FollowUp
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.snapshot import Intervention, Plan
from ctxwatch.why.logic.why import Why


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
