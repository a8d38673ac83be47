"""The typical token counts of a compaction, and their adjustment to the user's own compactions.

The counts were measured on public Claude Code sessions: see docs/reference/model.md.
"""

from collections.abc import Iterable

from msgspec import Struct

from ctxwatch.economics.theory import median
from ctxwatch.ledger.ledger import Rebuild

LARGEST_START_UP = 45_000
SUMMARY_OUTPUT = 6_500  # with its thinking
READ_AGAIN = 15_000  # the files that are opened anew after a compaction
USUAL_SUMMARY = 4_000  # for an agent whose restarts have not been measured
LEARNT_FROM = 10
_PRIOR_WEIGHT = 3


class Calibration(Struct, frozen=True):
    """What a compaction usually leaves in the context and in the cache."""

    added_tokens: float = 11_000  # the summary and files that a compaction puts on the start-up context
    cached_share: float = 0.5  # of the start-up context, what is still in a warm cache after a restart


def calibrate(rebuilds: Iterable[Rebuild]) -> Calibration:
    """Learn a calibration from the user's latest compactions.

    Each median also counts the usual value a few times, so that one odd compaction changes nothing.
    """
    by_time = {rebuild.at: rebuild for rebuild in rebuilds}
    latest = [by_time[at] for at in sorted(by_time)[-LEARNT_FROM:]]
    usual = Calibration()
    added, shares = [usual.added_tokens] * _PRIOR_WEIGHT, [usual.cached_share] * _PRIOR_WEIGHT
    for rebuild in latest:
        start_up = min(rebuild.first_context, LARGEST_START_UP)
        added.append(rebuild.context - start_up)
        shares.append(rebuild.read / start_up)
    return Calibration(median(added), min(1.0, median(shares)))
