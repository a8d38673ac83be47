"""What the recommended levers would have saved together, which is less than their sum where they overlap."""

from collections import defaultdict
from collections.abc import Sequence

from ctxwatch.levers.lever import Advice, Rerun
from ctxwatch.levers.scenario import Effect, Scenario, Trial


def together(advised: Sequence[Advice], rerun: Rerun) -> Trial:
    """Replay each ledger that several levers act on under all of them, and take off what they share.

    One lever can also help another, as a cheaper write does a compaction. That is not promised.
    """
    advised = [advice for advice in advised if not advice.is_return]
    by_ledger = defaultdict[str, list[Effect]](list)
    for advice in advised:
        for key, effect in advice.effects.items():
            by_ledger[key].append(effect)
    shared = {key: effects for key, effects in by_ledger.items() if len(effects) > 1}
    scenarios = {
        key: Scenario.joined(effect.scenario for effect in effects) for key, effects in shared.items()
    }
    apart = Trial.total(effect.alone for effects in shared.values() for effect in effects)
    joint = Trial.total(rerun(scenarios).values())
    return Trial(
        sum(advice.saves_usd for advice in advised) - max(0.0, apart.saves_usd - joint.saves_usd),
        sum(advice.saves_cautious_usd for advice in advised)
        - max(0.0, apart.saves_cautious_usd - joint.saves_cautious_usd),
    )
