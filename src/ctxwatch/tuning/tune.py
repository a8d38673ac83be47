"""Asks every lever about every agent's history."""

from collections import defaultdict
from collections.abc import Callable

from msgspec import Struct

from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.tuning.lever import Advice, Client, Recommendation, Usage
from ctxwatch.tuning.levers import LEVERS
from ctxwatch.tuning.scope import Scope
from ctxwatch.tuning.threshold import THRESHOLD, ThresholdAdvice, ThresholdTable, main_spend


class Tuning(Struct, frozen=True):
    """One agent's recommendations. The threshold always has one, which leads."""

    threshold: Recommendation[ThresholdAdvice]
    others: tuple[Recommendation[Advice], ...]


class Tune(Struct, frozen=True):
    """The recommendations for every agent over one period."""

    at: float
    since: float | None  # None if the history is covered whole
    scope: Scope
    table: ThresholdTable  # of all the agents together
    by_agent: tuple[Tuning, ...]  # the costliest first

    @property
    def recommendations(self) -> list[Recommendation[Advice]]:
        return [found for tuning in self.by_agent for found in (tuning.threshold, *tuning.others)]


def tune(past: Past, scope: Scope, client_of: Callable[[str], Client]) -> Tune:
    """Ask each lever about each agent's sessions. `client_of` takes an agent's name."""
    main_threads = [session for session in past.sessions if session.main.largest_context]
    by_agent = defaultdict[str, list[PastSession]](list)
    for session in main_threads:
        by_agent[session.dialect.name].append(session)
    usages = [Usage(sessions, client_of(name)) for name, sessions in by_agent.items()]
    usages.sort(key=lambda usage: -main_spend(usage.sessions).priced_usd)
    tunings = tuple(_tuning(usage, scope) for usage in usages)
    return Tune(past.at, past.since, scope, THRESHOLD.table(main_threads), tunings)


def _tuning(usage: Usage, scope: Scope) -> Tuning:
    found = {}
    for lever in LEVERS:
        if (advice := lever.recommend(usage)) is not None:
            changes = tuple(lever.changes(advice, usage.client)) if advice.verdict == "set" else ()
            dialect = usage.sessions[0].dialect
            found[lever.name] = Recommendation(lever.name, dialect, scope, advice, changes, lever.is_applied)
    return Tuning(found.pop(THRESHOLD.name), tuple(found.values()))
