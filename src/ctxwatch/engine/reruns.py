"""Opens past ledgers to price them under today's settings or under others, and caches each result."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from ctxwatch.engine.installed import Client, Kept
from ctxwatch.engine.query import Query
from ctxwatch.ledger.setting import Baseline
from ctxwatch.levers.baselines import baselines_of, measure_today
from ctxwatch.levers.lever import Usage
from ctxwatch.levers.rerun import rerun
from ctxwatch.levers.scenario import AsToday, RerunResult, Scenario
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.past.summary import PricedLedger, priced_again

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


def usages_of(query: Query, past: Past, until: float, kept: Kept | None = None) -> list[Usage]:
    """Describe each agent that has run on this machine, with its sessions as they would run today."""
    own, imported = defaultdict[str, list[PastSession]](list), defaultdict[str, list[PastSession]](list)
    for session in past.sessions:
        if session.main.largest_context:
            (imported if session.info.is_imported else own)[session.dialect.name].append(session)

    def usage_of(agent: str, sessions: list[PastSession]) -> Usage:
        client = Client.of(query, sessions, kept or Kept())
        baselines, mains = baselines_of(sessions, client), {session.info.key for session in sessions}
        today = measure_ledgers(query, sessions, {key: baselines[key] for key in baselines if key in mains})
        return Usage(
            sessions=[_with_results(session, today.get(session.info.key)) for session in sessions],
            imported=imported[agent],
            baselines=baselines,
            today=today,
            client=client,
            rerun=partial(rerun_ledgers, query, sessions),
            book=query.settings.book,
            until=min(past.at, until),
            as_model=past.priced_as,
            guard=query.settings.guard,
        )

    return [usage_of(agent, sessions) for agent, sessions in own.items()]


def measure_ledgers(
    query: Query, sessions: list[PastSession], baselines: Mapping[str, Baseline]
) -> dict[str, AsToday]:
    """Measure some of the sessions' ledgers again, each on its own baseline."""
    return _answers(query, sessions, baselines, AsToday, measure_today)


def rerun_ledgers(
    query: Query, sessions: list[PastSession], scenarios: Mapping[str, Scenario]
) -> dict[str, RerunResult]:
    """Rerun some of the sessions' ledgers, each under its own scenario."""
    return _answers(query, sessions, scenarios, RerunResult, lambda priced, each: rerun(priced, [each])[0])


def _with_results(session: PastSession, today: AsToday | None) -> PastSession:
    if today is None:
        return session
    main = replace(session.main, lever_results=today.lever_results)
    return replace(session, summaries=[main, *session.summaries[1:]])


def _answers(
    query: Query,
    sessions: list[PastSession],
    asked: Mapping[str, Asked],
    shape: type[Answer],
    answer: Callable[[PricedLedger, Asked], Answer],
) -> dict[str, Answer]:
    if not asked:
        return {}
    summaries = {
        info.key: summary
        for session in sessions
        for info, summary in zip(session.infos, session.summaries, strict=True)
        if info.key in asked
    }

    def compute(key: str) -> Answer:
        return answer(priced_again(*query.opened(key), summaries[key]), asked[key])

    def name_of(key: str) -> str:
        question = msgspec.json.encode([asked[key], summaries[key].selection])
        return f"{shape.__name__} {key} {query.pricing(key).fingerprint} {question!r}"

    results = dict(query.results(shape, compute).of({key: name_of(key) for key in asked}))
    return {key: results[key] for key in asked}  # in one order, so that sums agree to the last digit
