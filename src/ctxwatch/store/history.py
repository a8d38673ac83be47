"""The ledgers and plan readings that outlive their transcripts. A file that fails is left as it is."""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from ctxwatch.ledger.card import Card, card_of, pack, unpack
from ctxwatch.ledger.ledger import Heading, Ledger, PlanReading, joined
from ctxwatch.store.database import connect, connect_read_only, is_damage, transaction, use_wal
from ctxwatch.store.newer_fields import with_newer_fields

# Entry n takes a database from version n to version n + 1. Never edit one that has been released.
_MIGRATIONS = (
    (
        "CREATE TABLE cards (key TEXT PRIMARY KEY, last_at REAL NOT NULL, compacted_at REAL,"
        " card BLOB NOT NULL)",
        "CREATE INDEX cards_by_compaction ON cards (compacted_at) WHERE compacted_at NOT NULL",
        "CREATE INDEX cards_by_time ON cards (last_at)",
        "CREATE TABLE ledgers (key TEXT PRIMARY KEY, version INTEGER NOT NULL, ledger BLOB NOT NULL)",
        "CREATE TABLE ceded (key TEXT PRIMARY KEY, basis INTEGER NOT NULL, marks BLOB NOT NULL)",
        "CREATE TABLE forgotten (key TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID",
        "CREATE TABLE readings (slot TEXT PRIMARY KEY, agent TEXT NOT NULL, window_minutes INTEGER NOT NULL,"
        " used REAL NOT NULL, resets_at REAL, seen_at REAL NOT NULL, limit_id TEXT NOT NULL) WITHOUT ROWID",
        "CREATE INDEX readings_by_time ON readings (seen_at)",
    ),
)
VERSION = len(_MIGRATIONS)
_decode_card = msgspec.msgpack.Decoder(Card).decode
_CARDS = "SELECT key, CAST(card AS BLOB) FROM cards"
_LEDGER = "SELECT CAST(ledger AS BLOB), version FROM ledgers WHERE key = ?"  # `version` is its checksum


class Verdict(Struct, frozen=True):
    """The stored decision on which of a ledger's calls other ledgers own."""

    grounds: int  # a checksum of what was compared
    copies: bytes  # their marks


class History:
    """The database of past ledgers and plan readings.

    With no path, it keeps nothing. No method raises: its first fields say what went wrong.
    """

    def __init__(self, path: str | None = None, lock_wait: float = 0, keeps_ledgers: bool = True) -> None:
        """Commands that run every few seconds only read ledgers, and so skip the check for damage."""
        self.problem: str | None = None  # with the file as a whole; once set, it is not written again
        self.unsaved: str | None = None  # why the last write failed
        self.damaged: set[str] = set()  # the ledgers that were found unreadable, by key
        self.mended: set[str] = set()  # those that were, and have been stored again from a new reading
        self.path = path
        self.keeps_ledgers = keeps_ledgers and path is not None
        self._lock_wait = lock_wait
        self._database: sqlite3.Connection | None = None
        self._is_checked = False

    def cards(self, active_since: float) -> dict[str, Card]:
        with self._guarded():
            rows = list(self._select(f"{_CARDS} WHERE last_at >= ?", active_since))
            return self._decoded(rows)
        found = self.cards_of(self.keys())  # a damaged page ends a scan, but not the search for other rows
        return {key: card for key, card in found.items() if card.heading.last_at >= active_since}

    def latest(self, by: Literal["last_at", "compacted_at"], count: int, subagents: bool) -> dict[str, Card]:
        with self._guarded():
            query = f"{_CARDS} WHERE {by} NOT NULL AND (? OR key NOT LIKE '%@%') ORDER BY {by} DESC LIMIT ?"
            return self._decoded(list(self._select(query, subagents, count)))
        return {}

    def cards_of(self, keys: Iterable[str]) -> dict[str, Card]:
        rows = []
        for key in keys:
            found: list[tuple[Any, ...]] = [(key, None)]  # so that its ledger is tried if the query fails
            with self._guarded():
                found = list(self._select(f"{_CARDS} WHERE key = ?", key))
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
        with self._guarded():
            packed = self._packed(key)
            return unpack(packed) if packed else None
        if self.problem and self._database:
            self.damaged.add(key)
        return None

    def readings(self, since: float) -> list[PlanReading]:
        with self._guarded():
            fields = ", ".join(PlanReading.__struct_fields__)
            rows = self._select(f"SELECT {fields} FROM readings WHERE seen_at >= ?", since)
            return msgspec.convert(
                [dict(zip(PlanReading.__struct_fields__, row, strict=True)) for row in rows],
                list[PlanReading],
            )
        return []

    def forgotten(self) -> dict[str, float]:
        """Return the keys that must not come back, and when each was forgotten."""
        with self._guarded():
            return dict(self._select("SELECT key, at FROM forgotten"))
        return {}

    def verdicts(self) -> dict[str, Verdict]:
        with self._guarded():
            rows = self._select("SELECT key, basis, CAST(marks AS BLOB) FROM ceded")
            return {key: Verdict(grounds, marks) for key, grounds, marks in rows}
        return {}

    def add_verdicts(self, verdicts: dict[str, Verdict]) -> None:
        with self._guarded(writing=True):
            if verdicts and self.check() and (database := self._open(create=True)):
                with transaction(database):
                    rows = [(key, *astuple(verdict)) for key, verdict in verdicts.items()]
                    database.executemany("REPLACE INTO ceded VALUES (?, ?, ?)", rows)

    def changes_by_others(self) -> int:
        """Return a number that moves whenever another process has written."""
        with self._guarded():
            for (number,) in self._select("PRAGMA data_version"):
                return int(number)
        return 0

    def add(
        self, ledgers: Sequence[tuple[Card, bytes]], readings: Sequence[PlanReading] = ()
    ) -> dict[str, Card] | None:
        """Joins each packed ledger to what is kept of it, all or nothing. Returns their cards, or None."""
        with self._guarded(writing=True):
            if (ledgers and not self.check()) or not (database := self._open(create=True)):
                return None
            with transaction(database):
                forgotten = dict(self._select("SELECT key, at FROM forgotten")) if ledgers else {}
                cards = {
                    card.heading.key: self._join(database, card, packed)
                    for card, packed in ledgers
                    if forgotten_at(card.heading, forgotten) is None
                }
                database.executemany(
                    "INSERT INTO readings VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
                    " SET seen_at = excluded.seen_at, resets_at = excluded.resets_at"
                    " WHERE seen_at < excluded.seen_at",
                    [(reading.slot, *astuple(reading)) for reading in readings],
                )
            self.unsaved = None
            self.mended |= self.damaged & cards.keys()
            self.damaged -= self.mended
            return cards
        return None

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

    def check(self) -> bool:
        """Looks for damage to the file's structure, so that nothing is written on top of it."""
        with self._guarded():
            if not self._is_checked:
                for (finding,) in self._select("PRAGMA quick_check(1)"):
                    if finding != "ok":
                        raise ValueError(finding.splitlines()[-1])
                self._is_checked = True
        return self.problem is None

    def find_damage(self) -> None:
        """Reads every ledger, which fills in `damaged`. It corrects the cards, which have no checksum."""
        self.check()
        for key in self.keys():
            if (
                (ledger := self.ledger(key))
                and self._stored_heading(key) != ledger.heading
                and self.keeps_ledgers
            ):
                self.add([(card_of(ledger), pack(ledger))])

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _stored_heading(self, key: str) -> Heading | None:
        with suppress(ValueError, sqlite3.Error):
            for _, encoded in list(self._select(f"{_CARDS} WHERE key = ?", key)):
                return _decode_card(encoded).heading
        return None

    def _decoded(self, rows: Iterable[tuple[Any, ...]]) -> dict[str, Card]:
        """Decode rows into cards. A card that cannot be read is made again from its ledger."""
        cards = {}
        for key, encoded in rows:
            try:
                card = _decode_card(encoded or b"")
            except ValueError:
                card = None
            if card is None or card.heading.key != key:
                card = card_of(ledger) if (ledger := self.ledger(key)) else None
            if card:
                cards[key] = card
        return cards

    def _packed(self, key: str) -> bytes | None:
        for packed, checksum in list(self._select(_LEDGER, key)):
            if isinstance(packed, bytes) and zlib.crc32(packed) == checksum:
                return packed
            self.damaged.add(key)
        return None

    def _join(self, database: sqlite3.Connection, card: Card, packed: bytes) -> Card:
        """Join a ledger to its stored copy, and write the result.

        A damaged ledger gives way to the new reading.
        """
        key = card.heading.key
        stored = self._packed(key)
        if stored and stored != packed:
            ledger = joined([unpack(stored), unpack(packed)])
            card, packed = card_of(ledger), with_newer_fields(pack(ledger), stored)
        heading = card.heading.lasting()
        card = replace(card, heading=heading)
        encoded = msgspec.msgpack.encode(card)
        if stored != packed:
            database.execute("REPLACE INTO ledgers VALUES (?, ?, ?)", (key, zlib.crc32(packed), packed))
        if stored != packed or [(key, encoded)] != list(self._select(f"{_CARDS} WHERE key = ?", key)):
            last_at = max([heading.last_at, *(at for at, _ in heading.closings)])
            compacted_at = heading.rebuilds[-1].at if heading.rebuilds else None
            database.execute("REPLACE INTO cards VALUES (?, ?, ?, ?)", (key, last_at, compacted_at, encoded))
        return card

    def _select(self, query: str, *values: object) -> Iterable[tuple[Any, ...]]:
        database = self._open(create=False)
        return database.execute(query, values) if database else ()

    def _open(self, create: bool) -> sqlite3.Connection | None:
        """Return the connection, or None if there is no usable file.

        Of a damaged file that is already open, whatever can still be read is read.
        """
        if self.path is None or (self.problem and (create or self._database is None)):
            return None
        if self._database is None and (create or os.path.exists(self.path)):
            self._database = self._connect(self.path)
        return self._database

    def _connect(self, path: str) -> sqlite3.Connection | None:
        database = connect(path, self._lock_wait)
        try:
            version = _version_of(database)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            database.close()
            database = connect_read_only(path)
            version = _version_of(database)
        if version > VERSION:
            self.problem = f"it is from a newer ctxwatch (format {version}; this one reads up to {VERSION})"
            database.close()
            return None
        if version < VERSION:
            use_wal(database, self._lock_wait)
            with transaction(database):
                for migration in _MIGRATIONS[
                    _version_of(database) :
                ]:  # another process may have got in first
                    for statement in migration:
                        database.execute(statement)
                database.execute(f"PRAGMA user_version = {VERSION}")
        database.execute("PRAGMA synchronous = NORMAL")
        return database

    @contextmanager
    def _guarded(self, writing: bool = False) -> Iterator[None]:
        """Swallow a database error in the block, and record it in `problem` or `unsaved`."""
        try:
            yield
        except (OSError, sqlite3.Error, ValueError) as error:
            reason = (error.strerror if isinstance(error, OSError) else None) or str(error)
            if is_damage(error):
                self.problem = (
                    self.problem or f"it is damaged ({reason}); move it away to start a new history"
                )
            elif writing:
                self.unsaved = reason
            elif self._lock_wait:  # one that never waits expects to lose a race now and then
                self.problem = reason


def _version_of(database: sqlite3.Connection) -> int:
    query = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    version, tables = database.execute(query).fetchone()
    if version <= 0 and tables:
        raise ValueError("not a ctxwatch history")
    return int(version)


def forgotten_at(heading: Heading, forgotten: dict[str, float]) -> float | None:
    """Return when a ledger was forgotten, or None. A subagent is forgotten with its session."""
    return forgotten.get(heading.key) or forgotten.get(heading.parent_key or "")
