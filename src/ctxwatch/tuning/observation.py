"""What a call cost before a setting was changed, and what it has cost since."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct

from ctxwatch.past.sessions import PastSession

CALLS_TO_COMPARE = 200
BEFORE_SECONDS = 30 * 86_400


class Observation(Struct, frozen=True):
    """The main threads' calls on either side of the change."""

    changed_at: datetime
    calls_before: int
    calls_after: int
    call_before_usd: float | None  # None until both sides have enough calls to compare
    call_after_usd: float | None


def observe(changed_at: float, before: Sequence[PastSession], after: Sequence[PastSession]) -> Observation:
    at, calls_before, calls_after = datetime.fromtimestamp(changed_at, UTC), _calls(before), _calls(after)
    if min(calls_before, calls_after) < CALLS_TO_COMPARE:
        return Observation(at, calls_before, calls_after, None, None)
    return Observation(
        at, calls_before, calls_after, _cost(before) / calls_before, _cost(after) / calls_after
    )


def _calls(sessions: Sequence[PastSession]) -> int:
    return sum(session.main.spent("thread").priced_calls for session in sessions)


def _cost(sessions: Sequence[PastSession]) -> float:
    """Sum the main threads' cost.

    Compaction calls are included, since a threshold's own cost must count against it.
    """
    return sum(
        part.spend.priced_usd
        for session in sessions
        for part, by_subagent in session.slices()
        if not by_subagent
    )
