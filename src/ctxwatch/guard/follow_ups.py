"""Opens the sessions that the guard acted on, to find what their users did next."""

from collections.abc import Iterable

from ctxwatch.engine.query import Query
from ctxwatch.guard.logic.follow_ups import FollowUp, distinct, follow_up_of
from ctxwatch.snapshot import Intervention


def follow_ups_of(query: Query, interventions: Iterable[Intervention]) -> list[FollowUp]:
    index, follow_ups = query.index, []
    for intervention in distinct(interventions):
        successors = (
            index.infos[successor]
            for successor, cleared in index.predecessors.items()
            if cleared == intervention.session
        )
        ledger = query.ledgers.open(intervention.session) if intervention.session in index.infos else None
        follow_ups.append(
            follow_up_of(intervention, ledger, [successor.cleared_at for successor in successors])
        )
    return follow_ups
