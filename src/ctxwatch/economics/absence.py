"""Works out when the user was away: an hour or more with no key pressed in a monitor, and nothing typed."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise

from ctxwatch.ledger.ledger import Ledger

_AWAY_SECONDS = 3_600

Absence = tuple[float, float]  # its start and its end, which is infinite if it goes on


def follow_up_times(ledger: Ledger) -> list[float]:
    """List when a person surely typed in a session.

    A headless job's prompt looks typed, but it is always the first that its client gets, new or resumed.
    """
    typed = ledger.typed_at
    may_be_resumed = len(typed) > 1 and ledger.info.closings
    resumes = [call.at for call in ledger.calls if call.resumed] if may_be_resumed else []
    firsts = {0, *(bisect_right(typed, at) - 1 for at in resumes)}
    return [at for place, at in enumerate(typed) if place not in firsts]


def absences(present_at: Iterable[float], now: float) -> tuple[Absence, ...]:
    """List the long gaps between the times at which the user was there."""
    times = [-math.inf, *sorted(at for at in present_at if at <= now), math.inf]
    return tuple((start, end) for start, end in pairwise(times) if min(end, now) - start >= _AWAY_SECONDS)
