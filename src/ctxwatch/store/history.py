"""The ledgers and plan readings that outlive their transcripts. A database that fails is left as it is."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import msgspec
from msgspec.structs import astuple, replace

from ctxwatch.ledger.card import Card, pack, unpack
from ctxwatch.ledger.ledger import Heading, Ledger, PlanReading, joined
from ctxwatch.store.database import connect, connect_read_only, is_damage, transaction, use_wal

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


class History:
    """With no path, it keeps nothing. No method raises: `problem` and `unsaved` say what went wrong."""

    def __init__(self, path: str | None = None, patience: float = 0, keeps_ledgers: bool = True) -> None:
        """Commands that run every few seconds only read ledgers, and so skip the check for damage."""
        self.path = path
        self.keeps_ledgers = keeps_ledgers and path is not None
        self.problem: str | None = None  # why it cannot be read; once set, the file is not touched again
        self.unsaved: str | None = None  # why the last write failed
        self._patience = patience
        self._database: sqlite3.Connection | None = None
        self._is_checked = False

    def cards(self, active_since: float) -> dict[str, Card]:
        with self._guarded():
            rows = self._select("SELECT key, CAST(card AS BLOB) FROM cards WHERE last_at >= ?", active_since)
            return {key: _decode_card(card) for key, card in rows}
        return {}

    def latest(self, by: Literal["last_at", "compacted_at"], count: int) -> list[Heading]:
        with self._guarded():
            query = f"SELECT CAST(card AS BLOB) FROM cards WHERE {by} NOT NULL ORDER BY {by} DESC LIMIT ?"
            return [_decode_card(card).heading for (card,) in self._select(query, count)]
        return []

    def cards_of(self, keys: Iterable[str]) -> dict[str, Card]:
        with self._guarded():
            query = "SELECT CAST(card AS BLOB) FROM cards WHERE key = ?"
            return {key: _decode_card(card) for key in keys for (card,) in self._select(query, key)}
        return {}

    def ledger(self, key: str) -> Ledger | None:
        with self._guarded():
            for packed, version in self._select(
                "SELECT CAST(ledger AS BLOB), version FROM ledgers WHERE key = ?", key
            ):
                return unpack(packed, version)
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
        """The keys that must not come back, and when each was forgotten."""
        with self._guarded():
            return dict(self._select("SELECT key, at FROM forgotten"))
        return {}

    def ceded(self) -> dict[str, tuple[int, bytes]]:
        """By ledger: a checksum of what was last compared, and the marks of the calls that others own."""
        with self._guarded():
            rows = self._select("SELECT key, basis, CAST(marks AS BLOB) FROM ceded")
            return {key: (basis, marks) for key, basis, marks in rows}
        return {}

    def cede(self, verdicts: dict[str, tuple[int, bytes]]) -> None:
        with self._guarded(writing=True):
            if verdicts and self.check() and (database := self._open(create=True)):
                with transaction(database):
                    rows = [(key, *verdict) for key, verdict in verdicts.items()]
                    database.executemany("REPLACE INTO ceded VALUES (?, ?, ?)", rows)

    def remember(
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
            return cards
        return None

    def forget(self, keys: Iterable[str], readings_before: float, now: float) -> bool:
        """Leaves only the keys, and nothing else in free pages or the log. Returns whether that worked."""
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

    def check(self, thoroughly: bool = False) -> bool:
        """Looks for damage, so that nothing is written on top of it."""
        with self._guarded():
            if not self._is_checked:
                for (finding,) in self._select("PRAGMA quick_check(1)"):
                    if finding != "ok":
                        raise ValueError(finding.splitlines()[-1])
                self._is_checked = True
            for packed, version in (
                self._select("SELECT CAST(ledger AS BLOB), version FROM ledgers") if thoroughly else ()
            ):
                unpack(packed, version)
        return self.problem is None

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _join(self, database: sqlite3.Connection, card: Card, packed: bytes) -> Card:
        key, version = card.heading.key, None
        for kept, version in list(
            self._select("SELECT CAST(ledger AS BLOB), version FROM ledgers WHERE key = ?", key)
        ):
            if version != card.version:
                card, packed = pack(joined([unpack(kept, version), unpack(packed, card.version)]))
        card = replace(card, heading=card.heading.lasting())
        if version != card.version:
            heading = card.heading
            compacted_at = heading.rebuilds[-1].at if heading.rebuilds else None
            row = (
                key,
                max([heading.last_at, *(at for at, _ in heading.closings)]),
                compacted_at,
                msgspec.msgpack.encode(card),
            )
            database.execute("REPLACE INTO cards VALUES (?, ?, ?, ?)", row)
            database.execute("REPLACE INTO ledgers VALUES (?, ?, ?)", (key, card.version, packed))
        return card

    def _select(self, query: str, *values: object) -> Iterable[tuple[Any, ...]]:
        database = self._open(create=False)
        return database.execute(query, values) if database else ()

    def _open(self, create: bool) -> sqlite3.Connection | None:
        if self.problem or self.path is None:
            return None
        if self._database is None and (create or os.path.exists(self.path)):
            self._database = self._connect(self.path)
        return self._database

    def _connect(self, path: str) -> sqlite3.Connection | None:
        database = connect(path, self._patience)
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
            use_wal(database, self._patience)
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
        try:
            yield
        except (OSError, sqlite3.Error, ValueError) as error:
            reason = (error.strerror if isinstance(error, OSError) else None) or str(error)
            if is_damage(error):
                self.problem = f"it is damaged ({reason}); move it away to start a new history"
            elif writing:
                self.unsaved = reason
            elif self._patience:  # one that never waits expects to lose a race now and then
                self.problem = reason


def _version_of(database: sqlite3.Connection) -> int:
    query = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    version, tables = database.execute(query).fetchone()
    if version <= 0 and tables:
        raise ValueError("not a ctxwatch history")
    return int(version)


def forgotten_at(heading: Heading, forgotten: dict[str, float]) -> float | None:
    """A subagent is forgotten with its session."""
    return forgotten.get(heading.key) or forgotten.get(f"{heading.agent}:{heading.parent_id}")
