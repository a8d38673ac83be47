"""Opens the sessions that the guard acted on, to find what their users did next."""

from collections.abc import Iterable

from ctxwatch.engine.query import Query
from ctxwatch.guard.logic.follow_ups import FollowUp, follow_up_of
from ctxwatch.snapshot import Intervention


def follow_ups_of(query: Query, interventions: Iterable[Intervention]) -> list[FollowUp]:
    index, follow_ups = query.index, []
    for done in interventions:
        heirs = (index.infos[heir] for heir, cleared in index.predecessors.items() if cleared == done.session)
        ledger = query.ledgers.open(done.session) if done.session in index.infos else None
        follow_ups.append(follow_up_of(done, ledger, [heir.cleared_at for heir in heirs]))
    return follow_ups
