"""Which compaction threshold to set, from what each would have saved. `tune --json` prints a `Tune`."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from ctxwatch.economics.step import Spend
from ctxwatch.economics.thresholds import THRESHOLDS, Trial
from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import Summary

CALLS_TO_COMPARE = 200
LEAST_SHARE, LEAST_USD = 0.03, 5.0  # of the cautious saving, for a threshold to be worth its compactions
_LEAST_LIFETIME_BILL_USD, _LEAST_LIFETIME_USD = 0.5, 0.005
_NEAR_BEST = 0.85
_WEEK = 7 * 86_400

Verdict = Literal["set", "held", "nothing", "unknown"]


class Threshold(Struct, frozen=True):
    tokens: int
    saves_usd: float | None
    saves_cautious_usd: float | None
    compactions_added: int


class Observation(Struct, frozen=True):
    """The main threads' calls on either side of a change to the setting."""

    changed_at: datetime
    calls_before: int
    calls_after: int
    call_before_usd: float | None  # None until both sides have enough calls to compare
    call_after_usd: float | None


class Lifetime(Struct, frozen=True):
    """The cache lifetime that suits the gaps between the user's calls."""

    seconds: int
    keep: bool  # they have it already
    usd: float  # what changing to it would have saved, or what keeping it has
    setting: Setting | None = None


class Tuning(Struct, frozen=True, kw_only=True):
    """One agent's main threads at each threshold, and what its client's settings make of that."""

    name: str
    product: str
    verdict: Verdict
    cost_usd: float | None
    calls: int
    largest_context_tokens: int
    recommended_tokens: int | None
    thresholds: tuple[Threshold, ...]
    weeks: float | None  # from the first call to the last, if that is a week or more
    limit: Limit | None = None  # today's
    limit_saves_usd: float | None = None  # what today's limit would have saved, if the history passed it
    setting: Setting | None = None  # only if it should be written
    hidden_by: tuple[Limit, ...] = ()
    observed: Observation | None = None
    lifetime: Lifetime | None = None

    @property
    def recommended(self) -> Threshold | None:
        return next((row for row in self.thresholds if row.tokens == self.recommended_tokens), None)


class Tune(Struct, frozen=True, kw_only=True):
    schema: int = 1
    at: datetime
    since: datetime | None
    cost_usd: float | None
    recommended_tokens: int | None
    thresholds: tuple[Threshold, ...]
    by_agent: tuple[Tuning, ...]


def main_spend(sessions: Sequence[PastSession]) -> Spend:
    return Spend.total(
        one.spend for session in sessions for one in session.main.slices if one.role == "thread"
    )


def thresholds(sessions: Sequence[PastSession]) -> tuple[Threshold, ...]:
    if not main_spend(sessions).priced_calls:
        return tuple(Threshold(tokens, None, None, 0) for tokens in THRESHOLDS)
    tried = [session.main.trials for session in sessions if session.main.trials]
    totals = (Trial.total(trials[number] for trials in tried) for number in range(len(THRESHOLDS)))
    return tuple(
        Threshold(tokens, total.saves_usd, total.saves_cautious_usd, total.compactions)
        for tokens, total in zip(THRESHOLDS, totals, strict=True)
    )


def recommend(rows: Sequence[Threshold], bill: float) -> int | None:
    """The largest that comes near the best. The very best fits only the past, and compacts far more."""
    savings = {row.tokens: row.saves_cautious_usd or 0 for row in rows}
    best = max(savings.values())
    if best <= 0:
        return None
    chosen = max(tokens for tokens, saving in savings.items() if saving >= _NEAR_BEST * best)
    return chosen if savings[chosen] >= max(LEAST_USD, LEAST_SHARE * bill) else None


def tuning(sessions: Sequence[PastSession]) -> Tuning:
    """Of one agent's sessions, from their history alone."""
    spend, rows, dialect = main_spend(sessions), thresholds(sessions), sessions[0].dialect
    recommended = recommend(rows, spend.priced_usd)
    mains = [session.main for session in sessions if session.main.slices]
    seconds = max((x.last_call_at for x in mains), default=0) - min(
        (x.first_call_at for x in mains), default=0
    )
    return Tuning(
        name=dialect.name,
        product=dialect.product,
        verdict="set" if recommended else "nothing" if spend.priced_usd >= LEAST_USD else "unknown",
        cost_usd=spend.usd,
        calls=spend.calls,
        largest_context_tokens=max((main.largest_context for main in mains), default=0),
        recommended_tokens=recommended,
        thresholds=rows,
        weeks=seconds / _WEEK if seconds >= _WEEK else None,
    )


def saving_at(tuned: Tuning, tokens: int) -> float | None:
    """The typical saving between two thresholds that were tried. At the largest context it is nothing."""
    points = [
        (row.tokens, row.saves_usd or 0)
        for row in tuned.thresholds
        if row.tokens < tuned.largest_context_tokens
    ]
    for (low, at_low), (high, at_high) in pairwise([*points, (tuned.largest_context_tokens, 0)]):
        if low <= tokens < high:
            return at_low + (at_high - at_low) * (tokens - low) / (high - low)
    return None


def extra_by_lifetime(mains: Sequence[Summary]) -> dict[int, float]:
    """What buying only that lifetime would have added to the bill. It is negative for a saving."""
    return {
        FIVE_MINUTES: sum(main.extra_5m_usd for main in mains),
        ONE_HOUR: sum(main.extra_1h_usd for main in mains),
    }


def lifetime(sessions: Sequence[PastSession], chosen: int | None) -> Lifetime | None:
    """`chosen` is what the settings ask for. Without it, the latest session shows what the client gives."""
    eligible = [session for session in sessions if session.main.ttl_usd]
    if sum(session.main.ttl_usd for session in eligible) < _LEAST_LIFETIME_BILL_USD:
        return None
    extra = extra_by_lifetime([session.main for session in eligible])
    better, worse = sorted(extra, key=extra.__getitem__)
    if chosen is None:
        latest = main_spend([max(eligible, key=lambda session: session.main.last_call_at)])
        chosen = ONE_HOUR if 2 * latest.write_1h > latest.write else FIVE_MINUTES
    if chosen != better and extra[better] <= -_LEAST_LIFETIME_USD:
        return Lifetime(better, keep=False, usd=-extra[better])
    return Lifetime(better, keep=chosen == better, usd=extra[worse] - extra[better])


def observe(changed_at: datetime, before: Sequence[PastSession], after: Sequence[PastSession]) -> Observation:
    calls = [main_spend(side).priced_calls for side in (before, after)]
    if min(calls) < CALLS_TO_COMPARE:
        return Observation(changed_at, calls[0], calls[1], None, None)
    return Observation(
        changed_at,
        calls[0],
        calls[1],
        _with_compactions(before) / calls[0],
        _with_compactions(after) / calls[1],
    )


def _with_compactions(sessions: Sequence[PastSession]) -> float:
    """A threshold's own cost must count against it."""
    return sum(
        one.spend.priced_usd
        for session in sessions
        for one, by_subagent in session.slices()
        if not by_subagent
    )
