"""`/clear` closes one session and opens another, and neither names the other."""

from collections import defaultdict
from collections.abc import Mapping

from ctxwatch.ledger.ledger import LedgerInfo

SAME_MOMENT_SECONDS = 2


def predecessors(infos: Mapping[str, LedgerInfo]) -> dict[str, str]:
    """Map each session to the one that was cleared to start it, where the files leave no doubt."""
    by_moment, by_client = defaultdict(list), defaultdict(list)
    for key, info in infos.items():
        for at, _ in info.closings:
            by_moment[info.root, at // SAME_MOMENT_SECONDS].append((at, key))
        if info.closings:
            by_client[info.client_id or info.id].append(key)
    found = {}
    for key, info in infos.items():
        if not (cleared_at := info.cleared_at):
            continue
        near = (
            by_moment.get((info.root, cleared_at // SAME_MOMENT_SECONDS + step), []) for step in (-1, 0, 1)
        )
        closed_then = {
            other
            for closings in near
            for at, other in closings
            if abs(at - cleared_at) <= SAME_MOMENT_SECONDS
        } - {key}
        if len(closed_then) == 1:
            found[key] = closed_then.pop()
        # A session that was resumed understates when it closed. Then it is the same client's latest.
        elif earlier := [
            other for other in by_client.get(info.client_id, ()) if infos[other].last_at < cleared_at
        ]:
            found[key] = max(earlier, key=lambda other: infos[other].last_at)
    return found
