"""Compares ctxwatch's cost for each model with the total that the client recorded, to expose wrong prices."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct

from ctxwatch.economics.step import Spend
from ctxwatch.ledger.ledger import ClientTotal
from ctxwatch.past.sessions import PastSession
from ctxwatch.prices.book import PriceBook
from ctxwatch.prices.names import canonical
from ctxwatch.safe_text import clean

TOLERANCE = 0.03

Agreement = Literal["agrees", "differs", "unpriced"]


class ModelAudit(Struct, frozen=True):
    """One model's cost according to the client and according to ctxwatch."""

    model: str
    client_usd: float
    our_usd: float | None
    unseen_usd: float  # the tokens that only the client counted, at our prices

    @property
    def agreement(self) -> Agreement:
        if self.our_usd is None:
            return "unpriced"
        gap = abs(self.our_usd + self.unseen_usd - self.client_usd)
        return "agrees" if gap <= TOLERANCE * self.client_usd else "differs"


def audit(sessions: list[PastSession], book: PriceBook) -> list[ModelAudit]:
    """Compare our cost for each model with the client's.

    An open session is skipped if its client writes totals only on closing, as they lack its last calls.
    """
    by_model: dict[str, list[ModelAudit]] = defaultdict(list)
    for session in sessions:
        info = session.info
        if not info.closed and not session.dialect.totals_as_it_goes:
            continue
        reported: dict[str, list[ClientTotal]] = defaultdict(list)
        for model, theirs in (pair for ledger in session.infos for pair in ledger.client_totals.items()):
            if theirs.usd:
                reported[canonical(model)].append(theirs)
        for model, totals in reported.items():
            ours = Spend.total(
                slice_.spend for slice_, _ in session.slices() if canonical(slice_.model) == model
            )
            by_model[model].append(_compare(model, totals, ours, book, info.last_at))
    return [
        ModelAudit(
            clean(model),
            sum(row.client_usd for row in rows),
            None if any(row.our_usd is None for row in rows) else sum(row.our_usd or 0 for row in rows),
            sum(row.unseen_usd for row in rows),
        )
        for model, rows in sorted(by_model.items())
    ]


def _compare(model: str, theirs: list[ClientTotal], ours: Spend, book: PriceBook, at: float) -> ModelAudit:
    """Audit one model in one session, pricing the tokens that only the client counted."""
    client_usd, price = sum(part.usd for part in theirs), book.find(model)
    if price is None:
        return ModelAudit(model, client_usd, ours.usd if ours.calls else None, 0.0)
    rates = price.rates(at, context=0)
    writes = sum(part.write for part in theirs) - ours.write
    writes_1h = max(0, sum(part.write_1h for part in theirs) - ours.write_1h)
    unseen = (
        (sum(part.input for part in theirs) - ours.input) * rates.input
        + (writes - writes_1h) * rates.write_5m
        + writes_1h * rates.write_1h
        + (sum(part.read for part in theirs) - ours.read) * rates.read
        + (sum(part.output for part in theirs) - ours.output) * rates.output
    )
    return ModelAudit(model, client_usd, ours.usd, max(0.0, unseen))
