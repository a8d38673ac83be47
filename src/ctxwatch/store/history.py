"""Reads and writes the history: the ledgers and plan readings that outlive their transcripts."""

import sqlite3
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from ctxwatch.ledger.ledger import IMPORTED, Ledger, LedgerInfo, joined
from ctxwatch.ledger.manifest import Manifest, compact, manifest_of, pack, unpack
from ctxwatch.ledger.readings import PlanReading, owner_in
from ctxwatch.store.database import transaction
from ctxwatch.store.history_file import HistoryFile

_decode_manifest = msgspec.msgpack.Decoder(Manifest).decode
# This machine's latest ledgers are sought among this many, or a large import would slow the status line.
_MOST_SEARCHED = 2_000
_MANIFESTS = "SELECT key, CAST(card AS BLOB) FROM cards"
_LEDGER = "SELECT CAST(ledger AS BLOB), version FROM ledgers WHERE key = ?"  # `version` is its checksum
_READING_COLUMNS = ("agent", "window_minutes", "used", "resets_at", "seen_at", "limit_id")
_READINGS = f"SELECT CAST(slot AS TEXT), {', '.join(_READING_COLUMNS)} FROM readings"
_ADD_READING = (
    "INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
    " SET seen_at = excluded.seen_at, resets_at = excluded.resets_at WHERE seen_at < excluded.seen_at"
)


class StoredCopies(Struct, frozen=True):
    """The stored decision on which of a ledger's calls are copies that other ledgers pay for."""

    evidence_checksum: int  # a checksum of the evidence, which shows when to decide again
    copies: bytes  # the hashes of the copied calls


class History(HistoryFile):
    """The database of past ledgers and plan readings.

    With no path, it keeps nothing. No method raises: `problem`, `unsaved` and `damaged` say what went wrong.
    """

    def __init__(self, path: str | None = None, lock_wait: float = 0, keeps_ledgers: bool = True) -> None:
        """Without `keeps_ledgers`, as for commands that run every few seconds, ledgers are only read."""
        super().__init__(path, lock_wait)
        self.keeps_ledgers = keeps_ledgers and path is not None
        self.damaged: set[str] = set()  # the ledgers that were found unreadable, by key
        self.mended: set[str] = set()  # those that were damaged, and have been stored again from a transcript

    def manifests(self, active_since: float) -> dict[str, Manifest]:
        with self._guarded():
            return self._decoded(list(self._select(f"{_MANIFESTS} WHERE last_at >= ?", active_since)))
        return {
            key: manifest
            for key, manifest in self.checked_manifests().items()
            if manifest.info.last_at >= active_since
        }

    def checked_manifests(self) -> dict[str, Manifest]:
        """Return every manifest. One with a wrong or missing checksum is made again from its ledger."""
        manifests, unchecked = {}, {}
        with self._guarded():  # a damaged page ends the scan, but not the search for the other ledgers
            for key, encoded in self._select(_MANIFESTS):
                if _is_intact(encoded) and (manifest := _manifest_in(encoded)):
                    manifests[manifest.info.key] = compact(manifest)
                else:
                    unchecked[key] = _manifest_in(encoded)
        rebuilt = {
            key: manifest_of(ledger) for key in self.keys() - manifests.keys() if (ledger := self.ledger(key))
        }
        with self._guarded(writing=True):
            if rebuilt and self.keeps_ledgers and self.check() and (database := self._open(create=True)):
                with transaction(database):
                    for manifest in rebuilt.values():
                        self._write_manifest(database, manifest)
        # The manifest of a damaged ledger still says which session that was.
        return (
            {key: manifest for key, manifest in unchecked.items() if manifest and manifest.info.key == key}
            | manifests
            | rebuilt
        )

    def latest(
        self, by: Literal["last_at", "compacted_at"], count: int, subagents: bool, imported: bool
    ) -> list[Manifest]:
        with self._guarded():
            query = (
                f"{_MANIFESTS} WHERE {by} NOT NULL AND (? OR key NOT LIKE '%@%') ORDER BY {by} DESC LIMIT ?"
            )
            rows = self._select(query, subagents, _MOST_SEARCHED)
            found = (manifest for row in rows for manifest in self._decoded([row]).values())
            return list(islice((each for each in found if imported or not each.info.is_imported), count))
        return []

    def manifests_of(self, keys: Iterable[str]) -> dict[str, Manifest]:
        rows = []
        for key in keys:
            found: list[tuple[Any, ...]] = [(key, None)]  # so that its ledger is tried if the query fails
            with self._guarded():
                found = list(self._select(f"{_MANIFESTS} WHERE key = ?", key))
            rows += found
        return self._decoded(rows)

    def keys(self) -> set[str]:
        """Return the keys of every ledger, damaged or not."""
        found: set[str] = set()
        for table in ("cards", "ledgers"):
            with self._guarded():
                found.update(key for (key,) in self._select(f"SELECT key FROM {table}"))
        return found

    def ledger(self, key: str) -> Ledger | None:
        """Read a ledger that the history is known to hold. If the index fails, search the whole table."""
        for query in (_LEDGER, _LEDGER.replace("key = ?", "+key = ?")):
            with self._guarded():
                if (packed := self._packed(key, query)) and (ledger := unpack(packed)).info.key == key:
                    self.damaged.discard(key)
                    return ledger
        if self._database and (self._lock_wait or self.problem):
            self.damaged.add(key)
        return None

    def readings(self, since: float) -> list[PlanReading]:
        with self._guarded():
            rows = self._select(f"{_READINGS} WHERE seen_at >= ?", since)
            return msgspec.convert([_fields_of_reading(*row) for row in rows], list[PlanReading])
        return []

    def forgotten(self) -> dict[str, float]:
        """Return the keys that must not come back, and when each was forgotten."""
        with self._guarded():
            return dict(self._select("SELECT key, at FROM forgotten"))
        return {}

    def stored_copies(self) -> dict[str, StoredCopies]:
        with self._guarded():
            rows = self._select("SELECT key, basis, CAST(marks AS BLOB) FROM ceded")
            return {
                key: StoredCopies(evidence_checksum, call_hashes)
                for key, evidence_checksum, call_hashes in rows
            }
        return {}

    def add_copies(self, stored_copies: dict[str, StoredCopies]) -> None:
        with self._guarded(writing=True):
            if stored_copies and self.check() and (database := self._open(create=True)):
                with transaction(database):
                    rows = [(key, *astuple(copies)) for key, copies in stored_copies.items()]
                    database.executemany("REPLACE INTO ceded VALUES (?, ?, ?)", rows)

    def add(
        self, ledgers: Sequence[tuple[Manifest, bytes]], readings: Sequence[PlanReading] = ()
    ) -> dict[str, Manifest] | None:
        """Join each packed ledger to its stored copy, and store the plan readings, all or nothing.

        Return the stored ledgers' manifests by key, or None if the write failed.
        """
        with self._guarded(writing=True):
            if (ledgers and not self.check()) or not (database := self._open(create=True)):
                return None
            with transaction(database):
                joins = self._join_each(database, ledgers) if ledgers else ()
                manifests = {info.key: manifest for info, manifest in joins if manifest}
                database.executemany(_ADD_READING, map(_row_of_reading, readings))
            self.unsaved = None
            self.mended |= self.damaged & manifests.keys()
            self.damaged -= self.mended
            return manifests
        return None

    def take_import(
        self,
        ledgers: Iterable[tuple[Manifest, bytes]],
        readings: Iterable[PlanReading],
        note: Callable[[LedgerInfo, Manifest | None], None],
    ) -> bool:
        """Store an import all or nothing, holding one ledger at a time, and return whether it worked.

        `note` gets each ledger's info with its new manifest, or with None if the ledger was forgotten here.
        """
        with self._guarded(writing=True):
            if not self.check() or not (database := self._open(create=True)):
                return False
            with transaction(database):
                for info, manifest in self._join_each(database, ledgers):
                    note(info, manifest)
                for reading in readings:
                    _import_reading(database, reading)
            self.unsaved = None
            return True
        return False

    def forget(self, keys: Iterable[str], readings_before: float, now: float) -> bool:
        """Erase ledgers, leaving only their keys and nothing in free pages or the log.

        Return whether it worked.
        """
        with self._guarded(writing=True):
            if not self.check() or not (database := self._open(create=True)):
                return False
            database.execute("PRAGMA secure_delete = ON")
            with transaction(database):
                for key in keys:
                    for table in ("cards", "ledgers", "ceded"):
                        database.execute(f"DELETE FROM {table} WHERE key = ?", (key,))
                    database.execute("REPLACE INTO forgotten VALUES (?, ?)", (key, now))
                database.execute("DELETE FROM readings WHERE seen_at < ?", (readings_before,))
            database.execute("VACUUM")
            if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("another process is reading it, so its log was not cleared")
            return True
        return False

    def find_damage(self) -> None:
        """Read every ledger, which fills in `damaged`."""
        self.check()
        for key in self.keys():
            self.ledger(key)

    def _decoded(self, rows: Iterable[tuple[Any, ...]]) -> dict[str, Manifest]:
        """Decode rows into manifests. A manifest that is damaged is made again from its ledger."""
        manifests = {}
        for key, encoded in rows:
            manifest = _manifest_in(encoded) if _is_intact(encoded) or _predates_checksums(encoded) else None
            if manifest is None or manifest.info.key != key:
                manifest = manifest_of(ledger) if (ledger := self.ledger(key)) else None
            if manifest:
                manifests[key] = manifest
        return manifests

    def _packed(self, key: str, query: str = _LEDGER) -> bytes | None:
        for packed, checksum in list(self._select(query, key)):
            if isinstance(packed, bytes) and zlib.crc32(packed) == checksum:
                return packed
            self.damaged.add(key)
        return None

    def _join_each(
        self, database: sqlite3.Connection, ledgers: Iterable[tuple[Manifest, bytes]]
    ) -> Iterator[tuple[LedgerInfo, Manifest | None]]:
        forgotten = dict(self._select("SELECT key, at FROM forgotten"))  # unguarded: a failure must roll back
        for manifest, packed in ledgers:
            is_forgotten = forgotten_at(manifest.info, forgotten) is not None
            yield manifest.info, None if is_forgotten else self._join(database, manifest, packed)

    def _join(self, database: sqlite3.Connection, manifest: Manifest, packed: bytes) -> Manifest:
        """Join a ledger to its stored copy, and write the result.

        A damaged ledger gives way to the new reading.
        """
        key = manifest.info.key
        stored = self._packed(key)
        if stored and stored != packed:
            manifest, packed = _joined(stored, packed, manifest.info.source)
        manifest = replace(manifest, info=manifest.info.lasting())
        if stored != packed:
            database.execute("REPLACE INTO ledgers VALUES (?, ?, ?)", (key, zlib.crc32(packed), packed))
        self._write_manifest(database, manifest)
        return manifest

    def _write_manifest(self, database: sqlite3.Connection, manifest: Manifest) -> None:
        """Store a manifest with a checksum as one more item of its array, which the decoder skips."""
        info, encoded = manifest.info, msgspec.msgpack.encode((*astuple(manifest), bytes(4)))[:-4]
        encoded += zlib.crc32(encoded).to_bytes(4)
        if [(info.key, encoded)] != list(self._select(f"{_MANIFESTS} WHERE key = ?", info.key)):
            last_at = max([info.last_at, *(at for at, _ in info.closings)])
            row = info.key, last_at, info.rebuilds[-1].at if info.rebuilds else None, encoded
            database.execute("REPLACE INTO cards VALUES (?, ?, ?, ?)", row)


def _joined(stored: bytes, packed: bytes, source: str) -> tuple[Manifest, bytes]:
    ledger = joined([unpack(stored), unpack(packed)])
    # An import's label stands even if the stored copy reaches further.
    ledger.info.source = source or ledger.info.source
    return manifest_of(ledger), pack(ledger)


def _import_reading(database: sqlite3.Connection, reading: PlanReading) -> None:
    """Store an imported plan reading once, under its latest label.

    A reading that this machine took stays unlabelled, and an import with no label does not replace a label.
    """
    unlabelled = replace(reading, source="").slot
    query = "SELECT slot FROM readings WHERE slot >= ?1 AND slot < ?1 || char(11) AND resets_at IS ?2"
    for (slot,) in database.execute(query, (unlabelled, reading.resets_at)).fetchall():
        login, source = owner_in(slot)
        if login == reading.login and source != reading.source:
            if not source or reading.source == IMPORTED:
                return
            database.execute("DELETE FROM readings WHERE slot = ?", (slot,))
    database.execute(_ADD_READING, _row_of_reading(reading))


def _row_of_reading(reading: PlanReading) -> tuple[object, ...]:
    return reading.slot, *attrgetter(*_READING_COLUMNS)(reading)


def _fields_of_reading(slot: str, *columns: object) -> dict[str, object]:
    return dict(zip(PlanReading.__struct_fields__, (*columns, *owner_in(slot)), strict=True))


def _manifest_in(encoded: bytes | None) -> Manifest | None:
    try:
        return _decode_manifest(encoded or b"")
    except ValueError:
        return None


def _is_intact(encoded: bytes | None) -> bool:
    return encoded is not None and zlib.crc32(encoded[:-4]).to_bytes(4) == encoded[-4:]


def _predates_checksums(encoded: bytes | None) -> bool:
    """Version 0.2.0 wrote an array of five fields, with no checksum."""
    return encoded is not None and encoded.startswith(b"\x95")


def forgotten_keys(info: LedgerInfo, forgotten: Container[str]) -> list[str]:
    """List the keys under which a ledger was forgotten.

    A subagent is forgotten with its session, or if it was forgotten while it was read as a session itself.
    """
    keys = info.key, info.parent_key, info.key_as_session
    return [key for key in keys if key and key in forgotten]


def forgotten_at(info: LedgerInfo, forgotten: dict[str, float]) -> float | None:
    """Return when a ledger was last forgotten, or None."""
    return max((forgotten[key] for key in forgotten_keys(info, forgotten)), default=None)
