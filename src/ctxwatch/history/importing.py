"""Moves a checked export into the history, one ledger at a time, each under its source."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.engine.query import Query
from ctxwatch.ledger.card import Card, card_of, pack
from ctxwatch.ledger.labels import labelled, labelled_reading, source_of
from ctxwatch.ledger.ledger import Heading, Ledger
from ctxwatch.store.staging import Staging

_MOST_STRANGERS = 20


def import_staged(
    staging: Staging, label: str | None, query: Query, progress: Callable[[float], None]
) -> set[str]:
    """Import all or nothing, and return the agents that were left out as unknown. Raises `OSError`."""
    history, strangers = query.store.history, set[str]()

    def packed(ledger: Ledger) -> tuple[Card, bytes] | None:
        if ledger.heading.agent not in AGENTS:
            if len(strangers) < _MOST_STRANGERS:
                strangers.add(ledger.heading.agent)
            return None
        ledger.heading = labelled(ledger.heading, label, _known(ledger.heading, query), query.catalog.folders)
        return card_of(ledger), pack(ledger)

    def ledgers() -> Iterator[tuple[Card, bytes] | None]:
        for number in range(1, staging.ledger_count + 1):
            yield packed(staging.ledger(number))
            progress(number / staging.ledger_count)

    def note(heading: Heading, after: Card | None) -> None:
        before = query.stored.cards.get(heading.key)
        grew = after is not None and (before is None or len(before.marks) < len(after.marks))
        was, now = (source_of(card.heading) if card else None for card in (before, after))
        staging.note_outcome(heading, was, now, grew)

    readings = (labelled_reading(each, label) for each in staging.readings() if each.agent in AGENTS)
    if not history.take_import(filter(None, ledgers()), readings, note):
        why, history.unsaved = history.problem or history.unsaved, None
        raise OSError(f"nothing was imported. {history.path}: {why}")
    query.note_import()
    return strangers


def _known(carried: Heading, query: Query) -> Heading | None:
    known = query.index.headings.get(carried.key)
    if known and (paths := query.index.paths.get(known.key)):
        return replace(known, path=paths[0])  # the history may have last seen it elsewhere
    return known
