"""Moves a checked export's ledgers into the history one by one, labelled by origin, such as `laptop`."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.engine.query import Query
from ctxwatch.history.text.imported import ImportOutcome
from ctxwatch.ledger.labels import labelled, labelled_reading, source_of
from ctxwatch.ledger.ledger import Ledger, LedgerInfo
from ctxwatch.ledger.manifest import Manifest, manifest_of, pack, unpack
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.ledger.relations import families


class SpoolError(OSError):
    """The temporary folder could not take an export's ledgers."""


class Spool:
    """A temporary file in which an export's ledgers wait until all of the export has been checked."""

    def __init__(self) -> None:
        self.unknown_agents: set[str] = set()  # their ledgers are left out
        self._sizes: list[int] = []
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it

    def add(self, ledger: Ledger) -> None:
        if ledger.info.agent not in AGENTS:
            self.unknown_agents.add(ledger.info.agent)
            return
        try:
            self._sizes.append(self._file.write(pack(ledger)))
            self._file.flush()
        except OSError as error:
            raise SpoolError(f"nothing was imported. The temporary folder: {error.strerror}") from None

    def ledgers(self, progress: Callable[[float], None]) -> Iterator[Ledger]:
        self._file.seek(0)
        for done, size in enumerate(self._sizes, 1):
            yield unpack(self._file.read(size))
            progress(done / len(self._sizes))

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, closing tries the failed write again
            self._file.close()


def import_ledgers(
    ledgers: Iterator[Ledger], readings: list[PlanReading], label: str | None, query: Query
) -> Counter[ImportOutcome]:
    """Import all or nothing, and count the sessions that had each outcome. Raises `OSError`."""
    history = query.store.history
    infos: dict[str, LedgerInfo] = {}  # with only what `families` needs, to save memory
    outcomes: dict[str, ImportOutcome] = {}

    def packed(ledger: Ledger) -> tuple[Manifest, bytes]:
        ledger.info = labelled(ledger.info, label, _known(ledger.info, query), query.catalog.folders)
        return manifest_of(ledger), pack(ledger)

    def note(info: LedgerInfo, after: Manifest | None) -> None:
        key = info.key
        infos[key] = LedgerInfo(info.agent, info.id, info.parent_id)
        outcomes[key] = _outcome(query.stored.manifests.get(key), after)

    known_readings = (labelled_reading(each, label) for each in readings if each.agent in AGENTS)
    if not history.take_import(map(packed, ledgers), known_readings, note):
        why, history.unsaved = history.problem or history.unsaved, None
        raise OSError(f"nothing was imported. {history.path}: {why}")
    query.note_import()
    return Counter(
        outcomes[session]._replace(grew=any(outcomes[key].grew for key in keys))
        for session, keys in families(infos).items()
    )


def _outcome(before: Manifest | None, after: Manifest | None) -> ImportOutcome:
    was, now = (source_of(manifest.info) if manifest else None for manifest in (before, after))
    grew = after is not None and (before is None or len(before.call_hashes) < len(after.call_hashes))
    return ImportOutcome(was, now, grew)


def _known(imported: LedgerInfo, query: Query) -> LedgerInfo | None:
    known = query.index.infos.get(imported.key)
    if known and (paths := query.index.paths.get(known.key)):
        return replace(known, path=paths[0])  # the history may have last seen it elsewhere
    return known
