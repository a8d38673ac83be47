"""Opens past ledgers for `logic/rerun.py` to price under other settings, and caches each result."""

from collections.abc import Mapping

import msgspec

from ctxwatch.engine.query import Query
from ctxwatch.levers.scenario import RerunResult, Scenario
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import priced_again
from ctxwatch.tune.logic.rerun import rerun


def rerun_ledgers(
    query: Query, sessions: list[PastSession], scenarios: Mapping[str, Scenario]
) -> dict[str, RerunResult]:
    """Rerun some of the sessions' ledgers, each under its own scenario."""
    if not scenarios:
        return {}
    summaries = {
        info.key: summary
        for session in sessions
        for info, summary in zip(session.infos, session.summaries, strict=True)
        if info.key in scenarios
    }

    def compute(key: str) -> RerunResult:
        return rerun(priced_again(*query.opened(key), summaries[key]), scenarios[key])

    def name_of(key: str) -> str:
        asked = msgspec.json.encode([scenarios[key], summaries[key].selection])
        return f"rerun {key} {query.pricing(key).fingerprint} {asked!r}"

    results = dict(query.results(RerunResult, compute).of({key: name_of(key) for key in scenarios}))
    return {key: results[key] for key in scenarios}  # in one order, so that sums agree to the last digit
