"""The `guard` lever: what clearing would have saved at each costly prompt that met an expired cache."""

from ctxwatch.economics.runs import starts_of
from ctxwatch.levers.lever import Lever, Proposal, Usage, total_of
from ctxwatch.levers.scenario import Scenario
from ctxwatch.past.cold_prompts import cold_prompts
from ctxwatch.past.summary import PricedLedger


class GuardLever(Lever[float, Proposal]):
    """Proposes turning the guard on, assuming that each prompt that it holds is followed by a clear."""

    name = "guard"
    result = float

    def measure(self, priced: PricedLedger) -> float | None:
        """Return the most that any prompt had at stake, which tells if the ledger is worth a rerun."""
        prompts = cold_prompts(priced.steps, starts_of(priced.ledger, has_transcript=False), priced.pricing)
        return max((prompt.stake_usd for prompt in prompts.values()), default=None)

    def recommend(self, usage: Usage) -> Proposal | None:
        if usage.cold_usd is None or not usage.dialect.has_hooks or usage.client.has_guard():
            return None
        scenario = Scenario(cold_usd=usage.cold_usd, limit=usage.limit)
        held = (key for _, key, stake in self.results(usage.sessions) if stake >= usage.cold_usd)
        effects = usage.effects(dict.fromkeys(held, scenario))
        if (total := total_of(effects)).saves_usd <= 0:
            return None
        prompts = "1 prompt" if total.clears == 1 else f"{total.clears:,} prompts"
        return Proposal(
            verdict="set",
            action="Turn the guard on",
            gives_up=f"It would have held {prompts} sent to an expired cache. You save only where you then "
            f"{usage.dialect.clear}, and lose the conversation.",
            saves_usd=total.saves_usd,
            saves_cautious_usd=total.saves_cautious_usd,
            is_at_most=True,
            command="ctxwatch guard --on",
            effects=effects,
        )


GUARD = GuardLever()
