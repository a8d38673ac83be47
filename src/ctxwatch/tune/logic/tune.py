"""Asks every lever about each agent's past sessions, and collects the recommendations in a `Tune`."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.step import Spend
from ctxwatch.ledger.setting import Forecast
from ctxwatch.levers.lever import Lever, Proposal, Recommendation, Usage
from ctxwatch.levers.registry import LEVERS
from ctxwatch.levers.scenario import RerunResult
from ctxwatch.levers.threshold import THRESHOLD, ThresholdProposal, ThresholdTable
from ctxwatch.past.scope import Scope
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.tune.logic.receipts import Receipt


class AgentRecommendations(Struct, frozen=True):
    """The recommendations for one agent. The threshold lever always makes one, and the others may not."""

    threshold: Recommendation[ThresholdProposal]
    others: tuple[Recommendation[Proposal], ...]


class Tune(Struct, frozen=True):
    """The whole result of `ctxwatch tune`: the recommendations for every agent over one period."""

    at: float
    since: float | None  # None if the history is covered whole
    scope: Scope
    bill: Spend  # subagents included
    table: ThresholdTable  # of all the agents together
    by_agent: tuple[AgentRecommendations, ...]  # the costliest first
    imported: int  # how many of the sessions are from other machines
    only: str | None = None  # the lever that was asked for by name
    keep: tuple[str, ...] = ()  # what `unused` was asked to leave
    # These two take time that not every caller need spend, so they are added afterwards.
    together: RerunResult | None = None  # of the listed changes
    receipts: tuple[Receipt, ...] = ()

    @property
    def recommendations(self) -> list[Recommendation[Proposal]]:
        """Every recommendation, ranked by the cautious saving."""
        found = [each for agent in self.by_agent for each in (agent.threshold, *agent.others)]
        return sorted(found, key=lambda each: -each.proposal.saves_cautious_usd)

    @property
    def listed(self) -> list[Recommendation[Proposal]]:
        """The changes to make. A lever that is asked for by name need not save enough to be offered."""
        if self.only is None:
            return [each for each in self.recommendations if each.is_offered]
        return [
            each
            for each in self.recommendations
            if each.lever == self.only and each.proposal.verdict == "set"
        ]

    @property
    def to_write(self) -> list[Recommendation[Proposal]]:
        """The listed changes that `--apply` makes."""
        return [each for each in self.listed if each.changes and (each.is_applied or self.only)]


def ask_levers(past: Past, scope: Scope, usage_of: Callable[[list[PastSession]], Usage]) -> Tune:
    """Ask each lever about each agent's sessions. `usage_of` is called with the sessions of one agent."""
    main_threads = [session for session in past.sessions if session.main.largest_context]
    by_agent = defaultdict[str, list[PastSession]](list)
    for session in main_threads:
        by_agent[session.dialect.name].append(session)
    bills = {name: _bill(sessions) for name, sessions in by_agent.items()}
    agents = [
        _ask_for_agent(usage_of(by_agent[name]), bill.priced_usd, scope) for name, bill in bills.items()
    ]
    agents.sort(key=lambda agent: -agent.threshold.proposal.table.spend.priced_usd)
    rest = _bill([session for session in past.sessions if not session.main.largest_context])
    bill = Spend.total([rest, *bills.values()])
    imported = sum(bool(session.info.source) for session in main_threads)
    return Tune(past.at, past.since, scope, bill, THRESHOLD.table(main_threads), tuple(agents), imported)


def _bill(sessions: list[PastSession]) -> Spend:
    return Spend.total(session.spend for session in sessions)


def _ask_for_agent(usage: Usage, bill: float, scope: Scope) -> AgentRecommendations:
    threshold = THRESHOLD.recommend(usage)
    if threshold.verdict == "held" and threshold.limit:
        usage = replace(usage, limit=threshold.limit.tokens)
    lead = _recommendation(THRESHOLD, threshold, usage, bill, scope)
    others = tuple(
        _recommendation(lever, proposal, usage, bill, scope)
        for lever in LEVERS
        if lever is not THRESHOLD and (proposal := lever.recommend(usage))
    )
    return AgentRecommendations(lead, others)


def _recommendation(
    lever: Lever[Any, Any], proposal: Proposal, usage: Usage, bill: float, scope: Scope
) -> Recommendation[Any]:
    is_change = proposal.verdict == "set"
    is_offered = is_change and lever.is_worth(proposal, bill)
    changes = tuple(lever.changes(proposal, usage.client)) if is_change else ()
    cost = lever.spend(usage.sessions).priced_usd if changes and not proposal.is_return else 0
    return Recommendation(
        lever=lever.name,
        dialect=usage.dialect,
        scope=scope,
        proposal=proposal,
        changes=changes,
        is_offered=is_offered,
        is_applied=is_offered and lever.writes == "always",
        forecast=Forecast(
            proposal.saves_usd / cost, proposal.saves_cautious_usd / cost, proposal.startup_tokens
        )
        if cost
        else None,
    )
