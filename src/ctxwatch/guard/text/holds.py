"""Words what the guard's held prompts have saved, for `guard` and the report."""

from collections.abc import Sequence

from ctxwatch.figures import counted, usd
from ctxwatch.guard.logic.follow_ups import FollowUp


def saved_by_holds(follow_ups: Sequence[FollowUp]) -> str:
    """Say what the held prompts that led to a clear saved. What a stop saved cannot be known."""
    cleared = [
        each.intervention for each in follow_ups if (each.intervention.rule, each.next) == ("cold", "cleared")
    ]
    spared = sum((intervention.usd or 0) - (intervention.limit_usd or 0) for intervention in cleared)
    return f"Clearing after {counted(len(cleared), 'hold')} saved at most {usd(spared)}." if spared else ""
