"""What the user's other sessions have shown: a model's price, its limit, and what a compaction leaves."""

from functools import partial

from msgspec import Struct

from ctxwatch.economics.client_prices import learnt_input_price
from ctxwatch.economics.restarts import Calibration, calibrate
from ctxwatch.engine.index import Index
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.card import Card, LimitSeen
from ctxwatch.ledger.ledger import Heading
from ctxwatch.prices.names import canonical

# How many of the history's latest ledgers are looked at, beside those that the index has.
_FOR_PRICES, _FOR_LIMITS, _FOR_COMPACTIONS = 200, 50, 20


class LimitPrecedent(Struct, frozen=True):
    """A limit that an earlier session showed, and where that session ran."""

    seen: LimitSeen
    path: str
    cwd: str
    client_version: str


class Precedents:
    """Looks up prices, limits and compaction sizes in the user's other sessions."""

    def __init__(self, index: Index, stored: StoredLedgers) -> None:
        self._index = index
        self._stored = stored
        self._cards = Memo[list[Card]]()
        self._calibration = Memo[Calibration]()
        self._limits = Memo[dict[tuple[str, str], LimitPrecedent]]()
        self._priced_by_client = Memo[Heading | None]()

    def calibration(self, until: float) -> Calibration:
        def learn() -> Calibration:
            rebuilds = (rebuild for card in self._known_cards() for rebuild in card.heading.rebuilds)
            return calibrate(rebuild for rebuild in rebuilds if rebuild.at <= until)

        return self._calibration.get(None, (self._token, until), learn)

    def limits(self, until: float) -> dict[tuple[str, str], LimitPrecedent]:
        """Return the latest limit seen for each agent and canonical model."""

        def find() -> dict[tuple[str, str], LimitPrecedent]:
            cards = self._known_cards()
            found = [(seen, card.heading) for card in cards for seen in card.limits_seen if seen.at <= until]
            return {
                (heading.agent, canonical(seen.model)): LimitPrecedent(
                    seen, heading.path, heading.cwd, heading.client_version
                )
                for seen, heading in sorted(found, key=lambda pair: pair[0].at)
            }

        return self._limits.get(None, (self._token, until), find)

    def input_price(self, model: str) -> float | None:
        """Infer a model's input price from the latest ledger whose client priced the model."""
        heading = self._priced_by_client.get(model, self._token, partial(self._find_priced_by_client, model))
        return learnt_input_price(model, self._index.headings.get(heading.key, heading)) if heading else None

    @property
    def _token(self) -> object:
        return self._index.outline, self._stored.changes_by_others

    def _known_cards(self) -> list[Card]:
        """Return the cards that say something of compactions or limits."""

        def gather() -> list[Card]:
            stored = [
                *self._stored.latest("compacted_at", _FOR_COMPACTIONS),
                *self._stored.latest("last_at", _FOR_LIMITS),
            ]
            cards = [card for card in stored if card.heading.key not in self._index.cards]
            cards += [
                card
                for ledger_cards in self._index.cards.values()
                for card in _furthest_last(ledger_cards)[-1:]
            ]
            return [card for card in cards if card.limits_seen or card.heading.rebuilds]

        return self._cards.get(None, self._token, gather)

    def _find_priced_by_client(self, model: str) -> Heading | None:
        stored = (card.heading for card in self._stored.latest("last_at", _FOR_PRICES, subagents=True))
        totalled = (heading for heading in (*stored, *self._index.headings.values()) if heading.client_totals)
        priced = (heading for heading in totalled if learnt_input_price(model, heading))
        return max(priced, key=lambda heading: heading.last_at, default=None)


def _furthest_last(cards: list[Card]) -> list[Card]:
    """Sort one ledger's cards by how far in time they reach.

    In a tie the fuller card is last, since a source can have been cut short.
    """
    return (
        cards if len(cards) == 1 else sorted(cards, key=lambda card: (card.heading.last_at, len(card.marks)))
    )
