"""Asks every lever about each agent's past sessions, and collects the recommendations in a `Tune`."""

from collections import defaultdict
from typing import Any

from msgspec import Struct

from ctxwatch.economics.step import Spend
from ctxwatch.ledger.setting import Baseline, Forecast
from ctxwatch.levers.lever import Lever, Proposal, Recommendation, Usage
from ctxwatch.levers.lifetime import LIFETIME, LifetimeBills
from ctxwatch.levers.registry import LEVERS
from ctxwatch.levers.scenario import RerunResult
from ctxwatch.levers.threshold import THRESHOLD, ThresholdProposal, ThresholdTable
from ctxwatch.past.scope import Scope
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.tune.logic.receipts import Receipt, model_of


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
    own_bill: Spend  # this machine's part, on which the advice rests
    lifetimes: LifetimeBills | None  # of the main threads
    spared: dict[str, float]  # what today's settings take off `restart`, `loops` and each cause of a miss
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
        """Every recommendation, ranked by the cautious saving. An upper bound ranks below any estimate."""
        found = [each for agent in self.by_agent for each in (agent.threshold, *agent.others)]
        return sorted(found, key=lambda each: (each.proposal.is_at_most, -each.proposal.saves_cautious_usd))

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


def ask_levers(past: Past, scope: Scope, usages: list[Usage]) -> Tune:
    """Ask each lever about each agent's usage. Imported sessions add to the bill, and decide no setting."""
    agents = [_ask_for_agent(usage, _bill(usage.sessions).priced_usd, scope) for usage in usages]
    agents.sort(key=lambda agent: -agent.threshold.proposal.table.spend.priced_usd)
    sessions = [session for usage in usages for session in usage.sessions]
    imported = [session for session in past.sessions if session.info.is_imported and session.has_calls]
    own_bill = _bill([session for session in past.sessions if not session.info.is_imported])
    today = {key: each for usage in usages for key, each in usage.today.items()}
    return Tune(
        at=past.at,
        since=past.since,
        scope=scope,
        bill=Spend.total([own_bill, _bill(imported)]),
        own_bill=own_bill,
        lifetimes=LIFETIME.bills([*sessions, *imported]),
        spared=_spared(usages),
        table=agents[0].threshold.proposal.table
        if len(agents) == 1
        else THRESHOLD.table(sessions, today, is_set=all(not each.threshold.is_offered for each in agents)),
        by_agent=tuple(agents),
        imported=len(imported),
    )


def _spared(usages: list[Usage]) -> dict[str, float]:
    spared = defaultdict[str, float](float)
    for usage in usages:
        for session in usage.sessions:
            if today := usage.today.get(session.info.key):
                main, saved = session.main, max(0, today.compacting.saves_usd)
                for cause, usd in today.spared_misses.items():
                    spared[cause] += usd
                spared["restart"] += min(saved, main.excess_usd)
                spared["loops"] += min(saved, main.firing_usd - main.fresh_firing_usd)
    return dict(spared)


def _bill(sessions: list[PastSession]) -> Spend:
    return Spend.total(slice_.spend for session in sessions for slice_, _ in session.slices())


def _ask_for_agent(usage: Usage, bill: float, scope: Scope) -> AgentRecommendations:
    lead = _recommendation(THRESHOLD, THRESHOLD.recommend(usage), usage, bill, scope)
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
    cost = lever.cost_today(usage) if changes else 0
    return Recommendation(
        lever=lever.name,
        dialect=usage.dialect,
        scope=scope,
        proposal=proposal,
        changes=changes,
        is_offered=is_offered,
        is_applied=is_offered and lever.writes == "always",
        forecast=Forecast(
            proposal.saves_usd / cost,
            proposal.saves_cautious_usd / cost,
            proposal.startup_tokens,
            _by_model(lever, usage),
        )
        if cost
        else None,
    )


def _by_model(lever: Lever[Any, Any], usage: Usage) -> dict[str, Baseline]:
    """Sum up the baselines of a lever's ledgers, so that its receipt can count from them too."""
    found: dict[str, Baseline] = {}
    for info, summary in (ledger for session in usage.sessions for ledger in lever.ledgers(session)):
        if own := usage.baselines.get(info.key):
            known = found.get(model := model_of(summary), own)
            found[model] = Baseline(
                max(known.limit, own.limit), known.lifetime or own.lifetime, known.idle or own.idle
            )
    return found
