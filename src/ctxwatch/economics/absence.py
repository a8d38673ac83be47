"""Works out when the user was away: an hour or more with no key pressed in a monitor, and nothing typed."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise

from ctxwatch.ledger.ledger import Ledger

_AWAY_SECONDS = 3_600

Absence = tuple[float, float]  # its start and its end, which is infinite if it goes on


def times_at_keyboard(ledger: Ledger) -> list[float]:
    """List when a person surely typed in a session.

    Where the transcript does not say, the first prompt that a client gets, new or resumed, is left out: a
    headless job's looks the same.
    """
    typed = ledger.typed_at
    may_be_resumed = len(typed) > 1 and ledger.info.closings
    resumes = [call.at for call in ledger.calls if call.resumed] if may_be_resumed else []
    firsts = {0, *(bisect_right(typed, at) - 1 for at in resumes)}
    known = dict(ledger.order.at_keyboard) if ledger.order else {}
    return [at for place, at in enumerate(typed) if known.get(at, place not in firsts)]


def absences(present_at: Iterable[float], now: float) -> tuple[Absence, ...]:
    """List the long gaps between the times at which the user was there."""
    times = [-math.inf, *sorted(at for at in present_at if at <= now), math.inf]
    return tuple((start, end) for start, end in pairwise(times) if min(end, now) - start >= _AWAY_SECONDS)
