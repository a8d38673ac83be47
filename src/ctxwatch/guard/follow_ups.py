"""Opens the sessions that the guard acted on, to find what their users did next."""

from collections.abc import Iterable

from ctxwatch.engine.query import Query
from ctxwatch.guard.logic.follow_ups import Receipt, receipt_of
from ctxwatch.snapshot import Intervention


def guard_receipts(query: Query, interventions: Iterable[Intervention]) -> list[Receipt]:
    index, receipts = query.index, []
    for done in interventions:
        heirs = (
            index.headings[heir] for heir, cleared in index.predecessors.items() if cleared == done.session
        )
        ledger = query.ledgers.open(done.session) if done.session in index.headings else None
        receipts.append(receipt_of(done, ledger, [heir.cleared_at for heir in heirs]))
    return receipts
