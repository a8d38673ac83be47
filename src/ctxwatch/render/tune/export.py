"""The JSON of `tune`, part of which is in the report's too. docs/tune.md describes each field."""

from datetime import UTC, datetime

from ctxwatch.tuning.lifetime import LifetimeAdvice
from ctxwatch.tuning.tune import Tune, Tuning

_SCHEMA = 1
_Json = dict[str, object]


def tune_json(tune: Tune) -> _Json:
    return {
        "schema": _SCHEMA,
        "at": datetime.fromtimestamp(tune.at, UTC),
        "since": None if tune.since is None else datetime.fromtimestamp(tune.since, UTC),
        "cost_usd": tune.table.spend.usd,
        "recommended_tokens": tune.table.best and tune.table.best.tokens,
        "thresholds": tune.table.rows,
        "by_agent": agents_json(tune),
    }


def agents_json(tune: Tune) -> list[_Json]:
    return [_agent(tuning) for tuning in tune.by_agent]


def _agent(tuning: Tuning) -> _Json:
    threshold = tuning.threshold
    advice, table = threshold.advice, threshold.advice.table
    return {
        "name": threshold.dialect.name,
        "product": threshold.dialect.product,
        "verdict": advice.verdict,
        "cost_usd": table.spend.usd,
        "calls": table.spend.calls,
        "largest_context_tokens": table.largest_context,
        "recommended_tokens": table.best and table.best.tokens,
        "thresholds": table.rows,
        "weeks": table.weeks,
        "limit": advice.limit,
        "limit_saves_usd": advice.limit_saves_usd,
        "setting": next(iter(threshold.changes), None),
        "settings": threshold.changes,
        "hidden_by": advice.hidden_by,
        "observed": advice.observed,
        "lifetime": _lifetime(tuning),
    }


def _lifetime(tuning: Tuning) -> _Json | None:
    for recommendation in tuning.others:
        if isinstance(advice := recommendation.advice, LifetimeAdvice):
            return {
                "seconds": advice.seconds,
                "keep": advice.verdict == "held",
                "usd": advice.saves_usd,
                "setting": next(iter(recommendation.changes), advice.keeps),
            }
    return None
