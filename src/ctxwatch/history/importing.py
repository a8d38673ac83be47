"""Moves a checked export into the history, one ledger at a time, each under its source."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.engine.query import Query
from ctxwatch.ledger.labels import labelled, labelled_reading, source_of
from ctxwatch.ledger.ledger import Ledger, LedgerInfo
from ctxwatch.ledger.manifest import Manifest, manifest_of, pack
from ctxwatch.store.staging import Staging

_MOST_STRANGERS = 20


def import_staged(
    staging: Staging, label: str | None, query: Query, progress: Callable[[float], None]
) -> set[str]:
    """Import all or nothing, and return the agents that were left out as unknown. Raises `OSError`."""
    history, strangers = query.store.history, set[str]()

    def packed(ledger: Ledger) -> tuple[Manifest, bytes] | None:
        if ledger.info.agent not in AGENTS:
            if len(strangers) < _MOST_STRANGERS:
                strangers.add(ledger.info.agent)
            return None
        ledger.info = labelled(ledger.info, label, _known(ledger.info, query), query.catalog.folders)
        return manifest_of(ledger), pack(ledger)

    def ledgers() -> Iterator[tuple[Manifest, bytes] | None]:
        for number in range(1, staging.ledger_count + 1):
            yield packed(staging.ledger(number))
            progress(number / staging.ledger_count)

    def note(info: LedgerInfo, after: Manifest | None) -> None:
        before = query.stored.manifests.get(info.key)
        grew = after is not None and (before is None or len(before.call_hashes) < len(after.call_hashes))
        was, now = (source_of(manifest.info) if manifest else None for manifest in (before, after))
        staging.note_outcome(info, was, now, grew)

    readings = (labelled_reading(each, label) for each in staging.readings() if each.agent in AGENTS)
    if not history.take_import(filter(None, ledgers()), readings, note):
        why, history.unsaved = history.problem or history.unsaved, None
        raise OSError(f"nothing was imported. {history.path}: {why}")
    query.note_import()
    return strangers


def _known(carried: LedgerInfo, query: Query) -> LedgerInfo | None:
    known = query.index.infos.get(carried.key)
    if known and (paths := query.index.paths.get(known.key)):
        return replace(known, path=paths[0])  # the history may have last seen it elsewhere
    return known
