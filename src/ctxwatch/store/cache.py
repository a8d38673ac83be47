"""The cache: saved work that can be deleted at any time. A failure here is ignored, and only costs time."""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import msgspec

from ctxwatch.store.database import closed_on_failure, connect, is_damage, transaction, use_wal

T = TypeVar("T")

KEEP_SECONDS = 30 * 86_400  # Claude Code keeps transcripts no longer
MAX_BYTES = 256 << 20
_FILE = "cache.db"
_NEVER_CACHED_FROM = (
    "__pycache__",
    "commands",
    "doctor",
    "guard",
    "handoff",
    "history",
    "monitor",
    "render",
    "report",
    "statusline",
    "text",
    "widgets",
)
_decoder: Callable[[Any], msgspec.msgpack.Decoder[Any]] = cache(msgspec.msgpack.Decoder)
_PRUNE_SECONDS = 86_400
_SCHEMA = "CREATE TABLE IF NOT EXISTS saved (slot INTEGER PRIMARY KEY, at REAL, checksum INTEGER, value BLOB)"
_SELECT = "SELECT slot, checksum, value FROM saved WHERE slot IN (SELECT value FROM json_each(?))"


class Cache:
    """Values by name, in an SQLite file in `folder`. With no folder, nothing is kept."""

    def __init__(self, folder: str | None = None, lock_wait: float = 0) -> None:
        self.folder = folder
        self._lock_wait = lock_wait
        self._database: sqlite3.Connection | None = None
        self._unwritten: dict[str, bytes] = {}

    def load(self, name: str, shape: type[T]) -> T | None:
        return self.load_many([name], shape).get(name)

    def load_many(self, names: Iterable[str], shape: type[T]) -> dict[str, T]:
        values, slots = {}, {_slot(name): name for name in names}
        with self._failures_ignored():
            if slots and (database := self._open()):
                for slot, checksum, value in database.execute(_SELECT, (str(list(slots)),)):
                    if isinstance(value, bytes) and checksum == _checksum(slots[slot], value):
                        values[slots[slot]] = value
        values |= {name: self._unwritten[name] for name in slots.values() if name in self._unwritten}
        decode = _decoder(shape).decode
        with self._failures_ignored():
            return {name: decode(value) for name, value in values.items()}
        return {}

    def save(self, name: str, value: object) -> None:
        """Save a value. Other processes see it after the next `flush`."""
        if self.folder:
            self._unwritten[name] = msgspec.msgpack.encode(value)

    def drop(self, name: str) -> None:
        self._unwritten.pop(name, None)
        with self._failures_ignored():
            if database := self._open():
                database.execute("DELETE FROM saved WHERE slot = ?", (_slot(name),))

    def flush(self) -> None:
        values, self._unwritten, now = self._unwritten, {}, time.time()
        rows = [(_slot(name), now, _checksum(name, value), value) for name, value in values.items()]
        with self._failures_ignored():
            if rows and (database := self._open()):
                with transaction(database):
                    database.executemany("REPLACE INTO saved VALUES (?, ?, ?, ?)", rows)

    def prune(self) -> None:
        """Once a day, drop what is old or over the size limit."""
        now = time.time()
        if abs(now - (self.load("pruned", float) or 0)) < _PRUNE_SECONDS:
            return
        self.save("pruned", now)
        with self._failures_ignored():
            if database := self._open():
                newer = "SELECT slot, at, sum(length(value)) OVER (ORDER BY at DESC, slot) AS size FROM saved"
                database.execute(
                    f"DELETE FROM saved WHERE slot IN (SELECT slot FROM ({newer}) WHERE at < ? OR size > ?)",
                    (now - KEEP_SECONDS, MAX_BYTES),
                )
                for entry in self._files():
                    if not entry.name.startswith(_FILE) and entry.stat().st_mtime < now - KEEP_SECONDS:
                        os.unlink(entry.path)
        self.flush()

    def wipe(self) -> None:
        """Delete every file in the cache. Raises `OSError`."""
        self.close()
        self._unwritten = {}
        for entry in self._files():
            with suppress(FileNotFoundError):
                os.unlink(entry.path)

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    __del__ = close  # a connection refers to itself, and so would stay open until the collector ran

    def _files(self) -> list[os.DirEntry[str]]:
        if self.folder is None or not os.path.isdir(self.folder):
            return []
        return [entry for entry in os.scandir(self.folder) if entry.is_file()]

    def _open(self) -> sqlite3.Connection | None:
        if self._database is None and self.folder:
            with closed_on_failure(self.close):
                self._database = database = connect(os.path.join(self.folder, _FILE), self._lock_wait)
                database.execute("PRAGMA synchronous = OFF")
                use_wal(database, self._lock_wait)
                database.execute(_SCHEMA)
        return self._database

    @contextmanager
    def _failures_ignored(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, msgspec.DecodeError) as error:
            if is_damage(error):
                with suppress(OSError):
                    self.wipe()


def _slot(name: str) -> int:
    """Hash a name to a row number. The name is not kept, as it can be a forgotten session's path."""
    encoded = os.fsencode(name)
    return zlib.crc32(encoded) << 31 | zlib.adler32(encoded) >> 1


def _checksum(name: str, value: bytes) -> int:
    """Checksum a value with its name and the build, so a shared slot or another version reads as missing."""
    return zlib.crc32(value, zlib.crc32(os.fsencode(name), _build()))


@cache
def _build() -> int:
    """Checksum the sizes and times of the program's files, less the folders in `_NEVER_CACHED_FROM`.

    Unlike a version number, this changes with any edit to the prices or to the code behind a cached figure.
    """
    stamps = []
    folders = [os.path.dirname(os.path.dirname(__file__))]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.is_file():
                stamps.append((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns))
            elif entry.name not in _NEVER_CACHED_FROM:
                folders.append(entry.path)
    return zlib.crc32(repr(sorted(stamps)).encode())
