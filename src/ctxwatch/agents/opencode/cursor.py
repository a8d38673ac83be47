"""The cursor for OpenCode's database. It reads only the sessions that have new rows, and only those rows."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Self

from ctxwatch.agents.cursor import Cursor, LaterRecord, Stamp
from ctxwatch.agents.opencode.agent import NAME
from ctxwatch.agents.opencode.database import FIRST, START, Database, Generation, Listing, Row, opened
from ctxwatch.agents.opencode.decoder import SessionDecoder
from ctxwatch.ledger.card import Card, pack
from ctxwatch.ledger.ledger import Heading, Ledger

_KEPT_AFTER_DELETION_SECONDS = 600  # by then the history has it


class OpenCodeCursor(Cursor, kw_only=True, dict=True):
    sessions: dict[str, SessionDecoder] = {}
    has_later_rows: bool = False  # than `until`

    @classmethod
    def start(cls, path: str) -> Self:
        return cls()

    @property
    def ledgers(self) -> list[Ledger]:
        return [session.ledger for session in self.sessions.values()]

    @cached_property
    def _packed(self) -> dict[str, tuple[Card, bytes]]:
        """The sessions that have not changed since they were last packed."""
        return {}

    @cached_property
    def _due(self) -> list[tuple[Generation, Listing]]:
        """What is left to read at this stamp, the next one last."""
        return []

    def packed(self) -> list[tuple[Card, bytes]]:
        for key in self.sessions.keys() - self._packed.keys():
            self._packed[key] = pack(self.sessions[key].ledger)
        return [self._packed[key] for key in self.sessions]

    def read(self, path: str, previous: Stamp, max_bytes: float) -> bool:
        if self.offset and self.stamp.inode != previous.inode:
            return False
        self.with_items = True  # leaving them out would save nothing
        stop = self.offset + max_bytes
        with opened(path) as database:
            self.understood, self.offset = True, self.offset or 1
            if self.stamp != previous or not self._due:
                self._due[:], self.has_later_rows = reversed(self._changed(database)), False
            while self._due:
                try:
                    if not self._read_session(database, *self._due[-1], stop):
                        return True
                except LaterRecord:  # the other sessions may still have earlier ones
                    self.has_later_rows = True
                self._due.pop()
        if self.has_later_rows:
            raise LaterRecord
        self.offset, self.finished = max(1, self.stamp.size), True
        return True

    def _changed(self, database: Database) -> list[tuple[Generation, Listing]]:
        listed = [(one, listing) for one in database.generations for listing in database.sessions(one)]
        for key in self.sessions.keys() - {listing.id for _, listing in listed}:
            if self.sessions[key].ledger.heading.last_at < self.now - _KEPT_AFTER_DELETION_SECONDS:
                del self.sessions[key]
        return [
            (generation, listing)
            for generation, listing in listed
            if not (known := self.sessions.get(listing.id))
            or known.listed.get(generation.sessions) != listing
            or generation.sessions in known.behind
        ]

    def _read_session(
        self, database: Database, generation: Generation, listing: Listing, stop: float
    ) -> bool:
        """Returns False if it stopped at the offset `stop`."""
        table, session = generation.sessions, self._session(listing)
        is_news = session.listed.get(table) != listing
        if is_news:
            self._packed.pop(listing.id, None)
            session.describe(generation, listing)
        session.behind.add(table)
        rows = database.rows(generation, listing.id, session.places.get(table, START))
        for row, is_final in _with_finality(rows, generation):
            if not is_final:
                if is_news or listing.id not in self._packed:
                    session.wait_for(row, self._time(row.created_ms, session))
                return True
            self._packed.pop(listing.id, None)
            self._take(row, session)
            session.places[table], self.offset = row.place, self.offset + row.size + 1
            if self.offset >= stop:
                return False
        session.behind.discard(table)
        return True

    def _session(self, listing: Listing) -> SessionDecoder:
        if listing.id not in self.sessions:
            session = SessionDecoder(Ledger(Heading(NAME, listing.id)))
            session.ledger.heading.saw(self._time(listing.created_ms, session))
            self.sessions[listing.id] = session
            self._packed.pop(listing.id, None)
        return self.sessions[listing.id]

    def _take(self, row: Row, session: SessionDecoder) -> None:
        if (message := row.message) is None:
            session.ledger.heading.skipped_lines += 1
            return
        created = message.time.created or row.created_ms
        at = self._time(message.time.streamed or message.time.completed or created, session)
        session.take(row, message, min(max(created / 1e3, 0), at), at, self.in_future)

    def _time(self, milliseconds: float, session: SessionDecoder) -> float:
        heading = session.ledger.heading
        try:
            return self.time_of(milliseconds / 1e3, heading)
        except ValueError:
            return heading.last_at


def _with_finality(rows: Iterable[Row], generation: Generation) -> Iterator[tuple[Row, bool]]:
    """Rows change in place, so each waits until it is finished, or until a later reply shows it abandoned.

    The first generation writes a prompt's text after its row, so a prompt waits for the reply too.
    """
    waiting: list[Row] = []
    for row in rows:
        if row.is_reply:
            yield from ((earlier, True) for earlier in waiting)
            waiting = []
        if waiting or row.is_unfinished or (generation is FIRST and row.kind == "user"):
            waiting.append(row)
        else:
            yield row, True
    yield from ((row, False) for row in waiting[:1])
