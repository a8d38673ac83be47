"""Where an import waits until all of it is checked: a temporary database, so memory need not hold it."""

import sqlite3
from collections.abc import Iterable, Iterator

import msgspec

from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import Ledger, LedgerInfo
from ctxwatch.ledger.manifest import unpack
from ctxwatch.ledger.readings import PlanReading

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA temp_store = FILE;
    CREATE TABLE calls (key TEXT UNIQUE, call BLOB);
    CREATE TABLE ledgers (ledger BLOB);
    CREATE TABLE readings (reading BLOB);
    CREATE TABLE outcomes (key PRIMARY KEY, agent, id, parent_id, was, now, grew);
    CREATE INDEX outcomes_by_id ON outcomes (agent, id);
"""
# A session is a ledger with no parent in the file. It has grown if any ledger under it has.
_SESSIONS = """
    WITH RECURSIVE grown (agent, id) AS (
        SELECT agent, coalesce(parent_id, id) FROM outcomes WHERE grew
        UNION SELECT agent, parent_id FROM grown JOIN outcomes USING (agent, id) WHERE parent_id NOT NULL
    )
    SELECT was, now, grew OR (agent, id) IN grown, count(*) FROM outcomes AS own
    WHERE NOT EXISTS (
        SELECT 1 FROM outcomes WHERE agent = own.agent AND key != own.key AND id = coalesce(
            own.parent_id,
            (SELECT max(parent_id) FROM outcomes WHERE agent = own.agent AND id = own.id AND parent_id != id)
        )
    )
    GROUP BY 1, 2, 3 ORDER BY 4 DESC
"""
_encode = msgspec.msgpack.encode
_decode_call = msgspec.msgpack.Decoder(Call).decode
_decode_reading = msgspec.msgpack.Decoder(PlanReading).decode


class Staging:
    """An export's ledgers and readings, then what became of each ledger. Methods raise `sqlite3.Error`."""

    def __init__(self) -> None:
        self.ledger_count = 0
        self._database = sqlite3.connect("")  # SQLite's own private file, which goes with the process
        self._database.executescript(_SCHEMA)

    def close(self) -> None:
        self._database.close()

    def distinct(self, calls: Iterable[Call]) -> Iterator[Call]:
        """Yield one call for each key: the last one given, in the place of the first."""
        self._database.execute("DELETE FROM calls")
        self._database.executemany(
            "INSERT INTO calls VALUES (?, ?) ON CONFLICT DO UPDATE SET call = excluded.call",
            ((call.key, _encode(call)) for call in calls),
        )
        for (call,) in self._database.execute("SELECT call FROM calls ORDER BY rowid"):
            yield _decode_call(call)

    def add_ledger(self, packed: bytes) -> None:
        self.ledger_count += 1
        self._database.execute("INSERT INTO ledgers VALUES (zeroblob(?))", (len(packed),))
        with self._database.blobopen("ledgers", "ledger", self.ledger_count) as blob:
            blob.write(packed)  # as a parameter, it would be copied twice

    def ledger(self, number: int) -> Ledger:
        """Return a ledger, counting from 1."""
        with self._database.blobopen("ledgers", "ledger", number, readonly=True) as blob:
            return unpack(blob.read())

    def add_readings(self, readings: Iterable[PlanReading]) -> None:
        self._database.executemany("INSERT INTO readings VALUES (?)", ((_encode(each),) for each in readings))

    def readings(self) -> Iterator[PlanReading]:
        return (_decode_reading(each) for (each,) in self._database.execute("SELECT reading FROM readings"))

    def note_outcome(self, info: LedgerInfo, was: str | None, now: str | None, grew: bool) -> None:
        """Record a ledger's source before and after, or None where the history did not have it."""
        row = info.key, info.agent, info.id, info.parent_id, was, now, grew
        self._database.execute("REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def outcomes(self) -> Iterator[tuple[str | None, str | None, bool, int]]:
        """Yield each outcome that sessions had, with their number, the commonest first."""
        return self._database.execute(_SESSIONS)
