"""One source, held open: its cursor, and what it was last seen to hold."""

import os

import msgspec
from msgspec import Struct

from ctxwatch.agents.agent import Source
from ctxwatch.agents.cursor import Cursor, LaterRecord, Stamp
from ctxwatch.agents.registry import AGENTS, agent_of
from ctxwatch.ledger.card import Card
from ctxwatch.ledger.ledger import Ledger, PlanReading
from ctxwatch.system.repositories import repository_of
from ctxwatch.text import valid_unicode

SavedCursor = tuple[str, msgspec.Raw]  # an agent's name, and a cursor of that agent's type
_LITTLE_BYTES = 200_000


class Contents(Struct, array_like=True, frozen=True):
    """What a source held when it had this stamp. It spares opening the sources that have not changed."""

    stamp: Stamp | None  # None if only its opening was read
    cards: list[Card]
    latest: float = 0.0  # its greatest timestamp
    understood: bool = True
    withheld: tuple[str, ...] = ()  # forgotten sessions, of which nothing else is saved


class Reader:
    def __init__(self, source: Source, with_items: bool, saved: SavedCursor | None = None) -> None:
        self.source = source
        self.problem: OSError | None = None
        self.is_unsaved = False
        self._agent = source.agent
        self._with_items = with_items
        self._packed: list[tuple[Card, bytes]] | None = None
        self._lost: list[tuple[Card, bytes]] = []
        self.cursor = self._new_cursor()
        if saved:
            agent = AGENTS[saved[0]]
            cursor = msgspec.msgpack.decode(saved[1], type=agent.cursor)
            if cursor.with_items or not with_items:
                self._agent, self.cursor = agent, cursor
        self._resumed_at = self.cursor.offset

    @property
    def is_loading(self) -> bool:
        return self.problem is None and not self.cursor.finished and not self.cursor.held_back

    @property
    def has_gained_little(self) -> bool:
        """Reading these bytes again would take less time than saving so long a session's cursor."""
        return 0 <= self.cursor.offset - self._resumed_at < min(_LITTLE_BYTES, self._resumed_at // 100)

    @property
    def complaint(self) -> str | None:
        """A source that has simply gone is no cause for one."""
        problem = self.problem
        return (
            None
            if not problem or isinstance(problem, FileNotFoundError)
            else problem.strerror or str(problem)
        )

    @property
    def ledgers(self) -> list[Ledger]:
        return self.cursor.ledgers if self.problem is None else []

    @property
    def packed(self) -> list[tuple[Card, bytes]]:
        if self._packed is None:
            self._packed = self.cursor.packed() if self.problem is None else []
        return self._packed

    @property
    def readings(self) -> list[PlanReading]:
        return [reading for ledger in self.ledgers for reading in ledger.readings.values()]

    def contents(self) -> Contents:
        cursor = self.cursor
        cards = [card for card, _ in self.packed]
        return Contents(cursor.stamp if cursor.finished else None, cards, cursor.latest, cursor.understood)

    def saved(self) -> SavedCursor:
        return self._agent.dialect.name, msgspec.Raw(msgspec.msgpack.encode(self.cursor))

    def advance(self, now: float, until: float, max_bytes: float) -> bool:
        """Read about `max_bytes` more. Returns whether anything may have changed."""
        had_failed, self.problem = self.problem is not None, None
        try:
            stamp = self._agent.stamp(self.source.path, os.stat(self.source.path))
            cursor = self.cursor
            at_rest = cursor.finished or (cursor.held_back and until == cursor.until)
            if at_rest and stamp == cursor.stamp and cursor.latest <= until and not had_failed:
                return False
            resumable = cursor.offset > 0 and cursor.latest <= until
            if not resumable or not self._read(stamp, now, until, max_bytes):
                self._lost = self._packed or []
                self._agent = agent_of(self.source)
                self.cursor = self._new_cursor()
                self._read(stamp, now, until, max_bytes)
            self.is_unsaved = True
        except OSError as error:
            self.problem, self._lost = error, self._packed or []
            if had_failed:
                return False
        self._packed = None
        return True

    def take_lost(self) -> list[tuple[Card, bytes]]:
        """What the source held, if the last advance found it rewritten or gone."""
        lost, self._lost = self._lost, []
        return lost

    def _new_cursor(self) -> Cursor:
        cursor = self._agent.cursor.start(self.source.path)
        cursor.with_items = self._with_items
        return cursor

    def _read(self, stamp: Stamp, now: float, until: float, max_bytes: float) -> bool:
        cursor = self.cursor
        previous, cursor.stamp = cursor.stamp, stamp
        cursor.now, cursor.until, cursor.finished, cursor.held_back = now, until, False, False
        try:
            if not cursor.read(self.source.path, previous, max_bytes):
                return False
        except LaterRecord:
            cursor.held_back = True
        for ledger in cursor.ledgers:
            heading = ledger.heading
            heading.path = valid_unicode(self.source.path)
            heading.repository = heading.repository or valid_unicode(repository_of(heading.cwd))
        return True
