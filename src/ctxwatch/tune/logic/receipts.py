"""Compares what a call cost before levers were applied with what it has cost since: their receipt."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from math import prod

from msgspec import Struct

from ctxwatch.economics.theory import median
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.setting import Baseline, Forecast
from ctxwatch.levers.compactions import THRESHOLDS
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import Summary
from ctxwatch.prices.names import canonical, undated

CALLS_TO_COMPARE, SESSIONS_TO_COMPARE = 200, 3
BEFORE_SECONDS = 30 * 86_400
_Kind = tuple[str, bool]  # of call: its model, and whether a subagent made it


class Applied(Struct, frozen=True):
    """A lever that `tune` applied to one client, and that is still in force."""

    lever: str
    of_subagents: bool
    dialect: Dialect
    at: float
    forecast: Forecast | None  # an older ctxwatch recorded none


class Observation(Struct, frozen=True):
    """The number and mean cost of the calls that some levers act on, before and after they were applied."""

    changed_at: datetime
    calls_before: int
    calls_after: int
    calls_matched: int  # how many on each side have a call on the same model on the other
    call_before_usd: float | None  # None until enough calls are matched
    call_after_usd: float | None
    startup_before_tokens: int | None  # the median, for a lever that was to shrink it
    startup_after_tokens: int | None


class Receipt(Struct, frozen=True):
    """The levers that were applied together, with what was observed and what was forecast for them all."""

    applied: tuple[Applied, ...]
    observed: Observation
    shares: tuple[float, float] | None  # of a call's cost that was to go: typical, then cautious
    startup_tokens: int | None  # how many fewer a session was to start with
    is_restated: bool  # the calls before are priced under the settings in force at the change


class _Calls(Struct):
    count: int = 0
    usd: float = 0.0


def model_of(summary: Summary) -> str:
    """Name the model whose baseline a ledger follows. A subagent has no largest model, so all share one."""
    return undated(summary.largest_model)


def baselines_before(applied: Sequence[Applied], before: Sequence[PastSession]) -> dict[str, Baseline]:
    """Return, by key, how the ledgers before a change would have run on the day that it was made."""
    # A later change's baseline already has the earlier changes in it.
    forecasts = [each.forecast for each in applied if each.forecast and each.at == applied[0].at]
    by_model = {model: own for each in forecasts for model, own in (each.baselines or {}).items()}
    return {
        info.key: own
        for session in before
        for info, summary in zip(session.infos, session.summaries, strict=True)
        if summary.slices
        and (own := by_model.get(model_of(summary)))
        and (own.lifetime or summary.largest_context >= THRESHOLDS[0])
    }


def receipt(
    applied: Sequence[Applied],
    before: Sequence[PastSession],
    after: Sequence[PastSession],
    saved_before: Mapping[str, float],
) -> Receipt:
    """Compare the two sides model by model, with the same weights on each.

    `saved_before` has what the settings in force at the change would have taken off each earlier ledger.
    """
    roles = {each.of_subagents for each in applied}
    old, new = _by_kind(before, roles, saved_before), _by_kind(after, roles, {})
    weights = {kind: min(old[kind].count, new[kind].count) for kind in sorted(old.keys() & new.keys())}
    matched, means = sum(weights.values()), list[float | None]([None, None])
    if matched >= CALLS_TO_COMPARE:
        old, new = ({kind: side[kind] for kind in weights} for side in (old, new))
        means = [sum(_weighted(side, weights).values()) / matched for side in (old, new)]
    startup = sum(each.forecast.startup_tokens or 0 for each in applied if each.forecast) or None
    # A session that was open at the change keeps the start-up context that it had.
    begun = [session for session in after if session.info.first_at >= applied[-1].at]
    sizes = _startup_sizes(before, begun) if startup else (None, None)
    counts = [sum(calls.count for calls in side.values()) for side in (old, new)]
    at = datetime.fromtimestamp(applied[0].at, UTC)
    return Receipt(
        tuple(applied),
        Observation(at, counts[0], counts[1], matched, means[0], means[1], *sizes),
        _forecast(applied, _weighted(old, weights) or {kind: calls.usd for kind, calls in old.items()}),
        startup,
        is_restated=abs(sum(saved_before.values())) >= 0.005,
    )


def _by_kind(
    sessions: Sequence[PastSession], roles: set[bool], saved: Mapping[str, float]
) -> dict[_Kind, _Calls]:
    """Add up the calls. Compaction calls add cost and no count, so that they weigh against a threshold."""
    found = defaultdict[_Kind, _Calls](_Calls)
    for session in sessions:
        keys = (
            info.key for info, each in zip(session.infos, session.summaries, strict=True) for _ in each.slices
        )
        kept = {
            info.key: 1 - saved[info.key] / (summary.spend.priced_usd or 1)
            for info, summary in zip(session.infos, session.summaries, strict=True)
            if info.key in saved
        }
        for key, (slice_, by_subagent) in zip(keys, session.slices(), strict=True):
            if by_subagent in roles:
                calls = found[canonical(slice_.model), by_subagent]
                calls.usd += slice_.spend.priced_usd * kept.get(key, 1)
                calls.count += 0 if slice_.role == "compaction" else slice_.spend.priced_calls
    return {kind: calls for kind, calls in found.items() if calls.count}


def _weighted(side: Mapping[_Kind, _Calls], weights: Mapping[_Kind, int]) -> dict[_Kind, float]:
    return {kind: weight * side[kind].usd / side[kind].count for kind, weight in weights.items()}


def _forecast(applied: Sequence[Applied], costs: Mapping[_Kind, float]) -> tuple[float, float] | None:
    """Combine the forecasts: each lever takes its share of what the others leave of the calls it acts on."""
    known = [
        (each.of_subagents, it) for each in applied if (it := each.forecast) and it.baselines is not None
    ]
    if len(known) < len(applied) or not (whole := sum(costs.values())):
        return None
    typical = cautious = 1.0
    for (_, by_subagent), usd in costs.items():
        acting = [forecast for of_subagents, forecast in known if of_subagents == by_subagent]
        typical -= usd / whole * prod(1 - each.share for each in acting)
        cautious -= usd / whole * prod(1 - each.cautious_share for each in acting)
    return typical, cautious


def _startup_sizes(
    before: Sequence[PastSession], after: Sequence[PastSession]
) -> tuple[int | None, int | None]:
    """Compare the medians on one model, since each has its own way to count tokens."""
    sizes = defaultdict[str, tuple[list[int], list[int]]](lambda: ([], []))
    for side, sessions in enumerate((before, after)):
        for session in sessions:
            if size := session.main.startup_tokens:
                sizes[canonical(session.main.last_model)][side].append(size)
    old, new = max(sizes.values(), key=lambda sides: min(map(len, sides)), default=([], []))
    if min(len(old), len(new)) < SESSIONS_TO_COMPARE:
        return None, None
    return round(median(old)), round(median(new))
