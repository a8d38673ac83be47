"""`/clear` closes one session and opens another, and neither names the other."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping

from ctxwatch.ledger.ledger import Heading

SAME_MOMENT_SECONDS = 2


def predecessors(headings: Mapping[str, Heading]) -> dict[str, str]:
    """By key, the session that was cleared to start each. Only if one alone closed there at that moment."""
    closings = sorted((at, key) for key, heading in headings.items() for at in heading.closings)
    found = {}
    for key, heading in headings.items():
        if heading.cleared_at:
            first = bisect_left(closings, heading.cleared_at - SAME_MOMENT_SECONDS, key=lambda one: one[0])
            last = bisect_right(closings, heading.cleared_at + SAME_MOMENT_SECONDS, key=lambda one: one[0])
            candidates = {
                other
                for _, other in closings[first:last]
                if other != key and headings[other].root == heading.root
            }
            if len(candidates) == 1:
                found[key] = candidates.pop()
    return found
