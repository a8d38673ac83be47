"""Compares what a call cost before a lever was applied with what it has cost since: the lever's receipt."""

from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import median
from typing import Any

from msgspec import Struct

from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.setting import Forecast
from ctxwatch.levers.lever import Lever
from ctxwatch.past.sessions import PastSession

CALLS_TO_COMPARE, SESSIONS_TO_COMPARE = 200, 3
BEFORE_SECONDS = 30 * 86_400


class Applied(Struct, frozen=True):
    """A lever that `tune` applied to one client, and that is still in force."""

    lever: str
    dialect: Dialect
    at: float
    forecast: Forecast | None  # an older ctxwatch recorded none


class Observation(Struct, frozen=True):
    """The number and mean cost of the calls that a lever acts on, before and after it was applied."""

    changed_at: datetime
    calls_before: int
    calls_after: int
    call_before_usd: float | None = None  # None until both sides have enough calls to compare
    call_after_usd: float | None = None
    startup_before_tokens: int | None = None  # the median, for a lever that was to shrink it
    startup_after_tokens: int | None = None


class Receipt(Struct, frozen=True):
    """An applied lever, with what was observed before and after."""

    applied: Applied
    of_subagents: bool
    observed: Observation


def receipt(
    lever: Lever[Any, Any], applied: Applied, before: Sequence[PastSession], after: Sequence[PastSession]
) -> Receipt:
    sides = before, after
    calls = [lever.spend(side).priced_calls for side in sides]
    means: list[float | None] = [None, None]
    if min(calls) >= CALLS_TO_COMPARE:
        means = [_cost(side, lever.of_subagents) / count for side, count in zip(sides, calls, strict=True)]
    # A session that was open at the change keeps the start-up context that it had.
    startups = (
        _startup_sizes(before),
        _startup_sizes([session for session in after if session.info.first_at >= applied.at]),
    )
    sizes: list[int | None] = [None, None]
    if (
        applied.forecast
        and applied.forecast.startup_tokens
        and min(map(len, startups)) >= SESSIONS_TO_COMPARE
    ):
        sizes = [round(median(side)) for side in startups]
    at = datetime.fromtimestamp(applied.at, UTC)
    return Receipt(
        applied,
        lever.of_subagents,
        Observation(at, calls[0], calls[1], means[0], means[1], sizes[0], sizes[1]),
    )


def _cost(sessions: Sequence[PastSession], of_subagents: bool) -> float:
    """Total the cost. Compaction calls go with the main threads', so that they count against a threshold."""
    return sum(
        slice_.spend.priced_usd
        for session in sessions
        for slice_, by_subagent in session.slices()
        if by_subagent == of_subagents
    )


def _startup_sizes(sessions: Sequence[PastSession]) -> list[float]:
    return [size for session in sessions if (size := session.main.startup_tokens)]
