"""The cursor for OpenCode's database. It reads only the sessions that have new rows, and only those rows."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import nlargest
from typing import Self

from msgspec import Struct

from ctxwatch.agents.cursor import Cursor, LaterRecord, Stamp, new_ledger
from ctxwatch.agents.opencode.calls import split_by_call
from ctxwatch.agents.opencode.database import FIRST, START, Generation, Listing, Place, Row
from ctxwatch.agents.opencode.decoder import SessionDecoder, ending_in_tools
from ctxwatch.agents.opencode.files import NAME
from ctxwatch.agents.opencode.storage import Tables, tables_at
from ctxwatch.ledger.ledger import Ledger, LedgerInfo

_KEPT_AFTER_DELETION_SECONDS = 600  # by then the history has it
_LIST_ALL_SECONDS = 60
_UNFINISHED_SECONDS = 3_600
_LATEST_WATCHED = 8


class _Progress(Struct):
    """The state that lets a running monitor read only what is new.

    It is not saved, so a resumed cursor lists every session.
    """

    due: list[tuple[Generation, Listing]] = []  # what is left to read at this stamp, the next one last
    changed: set[str] | None = None  # since `take_changed`; None if any may have changed or gone
    ends: dict[str, Place] = {}  # as at the last listing
    listed_all_at: float = -math.inf
    active: set[str] | None = None  # the sessions whose rows are likely to change in place


class OpenCodeCursor(Cursor, kw_only=True, dict=True):
    """The cursor for one OpenCode database. It holds a decoder for each session."""

    sessions: dict[str, SessionDecoder] = {}
    has_later_rows: bool = False  # some rows are stamped after `until`

    @classmethod
    def start(cls, path: str) -> Self:
        return cls()

    @property
    def ledgers(self) -> list[Ledger]:
        return [session.ledger for session in self.sessions.values()]

    @cached_property
    def _progress(self) -> _Progress:
        return _Progress()

    def take_changed(self) -> list[Ledger] | None:
        changed, self._progress.changed = self._progress.changed, set()
        return None if changed is None else [self.sessions[key].ledger for key in changed]

    def read(self, path: str, previous: Stamp, max_bytes: float) -> bool:
        if self.offset and self.stamp.inode != previous.inode:
            return False
        self.with_items = True  # leaving them out would save nothing
        stop = self.offset + max_bytes
        with tables_at(path) as database:
            self.understood, self.offset = True, self.offset or 1
            due = self._progress.due
            if self.stamp != previous or not due:
                due[:], self.has_later_rows = reversed(self._changed(database)), False
            while due:
                try:
                    if not self._read_session(database, *due[-1], stop):
                        return True
                except LaterRecord:  # the other sessions may still have earlier ones
                    self.has_later_rows = True
                due.pop()
        if self.has_later_rows:
            raise LaterRecord
        self.offset, self.finished = max(1, self.stamp.size), True
        return True

    def _changed(self, database: Tables) -> list[tuple[Generation, Listing]]:
        """List the sessions that have rows to read, and drop those that were deleted a while ago."""
        only = self._worth_listing(database)
        listed = [
            (generation, listing)
            for generation in database.generations
            for listing in database.sessions(generation, only)
        ]
        if only is None:
            for key in self.sessions.keys() - {listing.id for _, listing in listed}:
                if self.sessions[key].ledger.info.last_at < self.now - _KEPT_AFTER_DELETION_SECONDS:
                    del self.sessions[key]
                    self._progress.changed = None
        return [
            (generation, listing)
            for generation, listing in listed
            if not (known := self.sessions.get(listing.id))
            or known.listed.get(generation.sessions) != listing
            or generation.sessions in known.behind
        ]

    def _worth_listing(self, database: Tables) -> set[str] | None:
        """Return the sessions with new rows and the active ones, or None to list all and find any change."""
        progress, ends = self._progress, database.ends()
        is_recent = 0 <= self.now - progress.listed_all_at < _LIST_ALL_SECONDS
        is_caught_up = not progress.due and not self.has_later_rows
        added = database.sessions_added_to(progress.ends) if is_recent and is_caught_up else None
        progress.ends = ends
        if added is None:
            progress.listed_all_at, progress.active, self.recheck_at = self.now, None, math.inf
            return None
        progress.active = added | (self._active() if progress.active is None else progress.active)
        self.recheck_at = progress.listed_all_at + _LIST_ALL_SECONDS
        return progress.active

    def _active(self) -> set[str]:
        ends = {key: session.ledger.info.last_at for key, session in self.sessions.items()}
        unfinished = (key for key, session in self.sessions.items() if session.behind)
        recent = {key for key in unfinished if ends[key] > self.now - _UNFINISHED_SECONDS}
        return recent.union(nlargest(_LATEST_WATCHED, ends, key=ends.__getitem__))

    def _note_change(self, key: str) -> None:
        if self._progress.changed is not None:
            self._progress.changed.add(key)

    def _read_session(self, database: Tables, generation: Generation, listing: Listing, stop: float) -> bool:
        """Read a session's new rows. Returns False if it stopped at the offset `stop`."""
        table, session = generation.sessions, self._session(listing)
        is_news = session.listed.get(table) != listing
        if is_news:
            self._note_change(listing.id)
            known_as = session.ledger.info.key if session.listed else None
            session.describe(generation, listing)
            if known_as not in (None, session.ledger.info.key):
                self._progress.changed = None
        session.behind.add(table)
        rows = database.rows(generation, listing.id, session.places.get(table, START))
        for row, is_final in _with_finality(rows, generation):
            if not is_final:
                has_news = ending_in_tools(row) != session.ledger.ending
                if is_news or has_news or session.waits_at != row.place:
                    self._note_change(listing.id)
                    session.wait_for(row, self._time(row.created_ms, session))
                return True
            self._note_change(listing.id)
            self._take(row, session)
            session.places[table], self.offset = row.place, self.offset + row.size + 1
            if self.offset >= stop:
                return False
        session.behind.discard(table)
        return True

    def _session(self, listing: Listing) -> SessionDecoder:
        if listing.id not in self.sessions:
            session = SessionDecoder(new_ledger(LedgerInfo(NAME, listing.id)))
            session.ledger.info.saw(self._time(listing.created_ms, session))
            self.sessions[listing.id] = session
        return self.sessions[listing.id]

    def _take(self, row: Row, session: SessionDecoder) -> None:
        if (message := row.message) is None:
            session.ledger.info.skipped_lines += 1
            return
        # A row is taken whole or not at all, so its end is checked against `until` first.
        self._time(message.time.ended or row.created_ms, session)
        for call_row, reply in split_by_call(row, message):
            at = self._time(reply.time.ended or row.created_ms, session)
            created = reply.time.created or row.created_ms
            session.take(call_row, reply, min(created / 1e3, at) if created > 0 else at, at, self.in_future)

    def _time(self, milliseconds: float, session: SessionDecoder) -> float:
        try:
            return self.time_of(milliseconds / 1e3, session.ledger)
        except ValueError:
            return session.ledger.info.last_at


def _with_finality(rows: Iterable[Row], generation: Generation) -> Iterator[tuple[Row, bool]]:
    """Yield each row with whether it is final.

    Rows change in place, so each waits until it is finished, or until a later reply shows it abandoned.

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
