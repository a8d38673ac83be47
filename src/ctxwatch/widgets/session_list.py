"""The user's choices in the monitor: sessions' numbers, order, selection, muting and hand-set floors.

A floor is the size of the context that a session needs after a restart.
"""

from collections.abc import Callable
from itertools import count

from msgspec.structs import replace

from ctxwatch.monitor.text.entries import (
    SessionEntry,
    by_attention,
    inbox_rank,
    is_live,
    next_in_turn,
    tags,
    titled,
)
from ctxwatch.monitor.text.screen import default_selection
from ctxwatch.snapshot import Snapshot

_ORDERS: dict[str, Callable[[SessionEntry], tuple[float, ...]]] = {
    "urgency": inbox_rank,
    "number": lambda entry: (),
    "dollars avoidable": lambda entry: (
        not entry.session.waiting_for,
        not entry.session.is_runaway,
        -entry.session.avoidable_usd,
        -entry.session.cycle.premium,
    ),
    "cost": lambda entry: (-(entry.session.cost_usd or 0),),
    "last activity": lambda entry: (-entry.session.last_active_at,),
}


class SessionList:
    """Turns each snapshot into numbered, ordered entries, and keeps the user's choices across snapshots."""

    def __init__(self) -> None:
        self.entries: list[SessionEntry] = []
        self.order = next(iter(_ORDERS))
        self.muted: dict[str, int] = {}  # by session key, the cycle in which it was muted
        self.floors: dict[str, int] = {}  # by session key, as set with the keys
        self._snapshot = Snapshot(at=0, pain=0)
        self._live: set[str] = set()
        self._numbers: dict[str, int] = {}
        self._successors: set[str] = set()  # sessions that a clear started; each inherits a number only once
        self._is_loaded = False
        self._chosen: str | None = None  # until the user chooses, the selection follows the banner
        self._reached_by_next: tuple[str, bool] | None = None
        self._is_held = False
        self._size = 80, 24

    def update(self, snapshot: Snapshot, hold: bool = False) -> None:
        """Take in a new snapshot.

        A chosen session that stops being live is deselected. `hold` prevents that, and keeps the order.
        """
        was_held, self._is_held = self._is_held, hold
        live = {session.key for session in snapshot.sessions if is_live(session, snapshot.at)}
        before, self._snapshot = self._snapshot, snapshot
        if (before.sessions, before.limits, self._live, was_held) != (
            snapshot.sessions,
            snapshot.limits,
            live,
            hold,
        ):
            self._assign_numbers()
            if self._chosen not in self._numbers or (self._chosen in self._live - live and not hold):
                self._chosen = None
            self._live = live
            self.muted = {
                session.key: session.cycles
                for session in snapshot.sessions
                if self.muted.get(session.key) == session.cycles
            }
            self._rebuild_entries()
        self._is_loaded |= snapshot.loading is None

    @property
    def selected(self) -> SessionEntry | None:
        return next((entry for entry in self.entries if entry.selected), None)

    def fit(self, width: int, height: int) -> None:
        """Take in the screen's size, on which the selection depends until the user chooses a session."""
        if (width, height) != self._size:
            self._size = width, height
            self._rebuild_entries()

    def move(self, by: int) -> None:
        if entry := self.selected:
            self.jump(self.entries[(self.entries.index(entry) + by) % len(self.entries)].number)

    def jump(self, number: int) -> None:
        self._chosen = next(
            (key for key, its_number in self._numbers.items() if its_number == number), self._chosen
        )
        self._rebuild_entries()

    def next_in_need(self) -> bool:
        """Select the first session that needs its user or is done, or the next. False means there is none."""
        waiting = next_in_turn(self.entries)
        if not waiting:
            return False
        # A session that was visited in the meantime has moved down the list, so the round starts again.
        queue = [(entry.session.key, entry.needs_you) for entry in waiting]
        at = next((place for place, (key, _) in enumerate(queue) if key == self._chosen), -1)
        place = (at + 1) % len(queue) if at == 0 or queue[at] == self._reached_by_next else 0
        self._reached_by_next = queue[place]
        self.jump(waiting[place].number)
        return True

    def next_order(self) -> None:
        names = list(_ORDERS)
        self.order = names[(names.index(self.order) + 1) % len(names)]
        self._rebuild_entries()

    def toggle_mute(self) -> None:
        if entry := self.selected:
            if self.muted.pop(entry.session.key, None) is None:
                self.muted[entry.session.key] = entry.session.cycles
            self.jump(entry.number)

    def _assign_numbers(self) -> None:
        """Number the sessions.

        Each keeps its number, and hands it on when cleared. A new one takes the lowest free number.
        """
        sessions = by_attention(self._snapshot.sessions, self._snapshot.at)
        # While loading, numbers start afresh, or they would depend on which file was read first.
        numbers = self._numbers if self._is_loaded or self._chosen else {}
        for session in sessions:
            if session.follows and session.follows in numbers and session.key not in self._successors:
                numbers[session.key] = numbers.pop(session.follows)
                self._chosen = session.key if self._chosen == session.follows else self._chosen
        self._successors = {session.key for session in sessions if session.follows}
        kept = {session.key: numbers[session.key] for session in sessions if session.key in numbers}
        taken = set(kept.values())
        free = (number for number in count(1) if number not in taken)
        self._numbers = {session.key: kept.get(session.key) or next(free) for session in sessions}

    def _rebuild_entries(self) -> None:
        sessions = titled(self._snapshot.sessions)
        tag_of = tags(sessions)
        entries = [
            SessionEntry(
                session,
                self._numbers[session.key],
                muted=session.key in self.muted,
                tag=tag_of.get(session.key, ""),
                is_live=session.key in self._live,
            )
            for session in sessions
        ]
        entries.sort(key=lambda entry: (not entry.is_live, *_ORDERS[self.order](entry), entry.number))
        if self._is_held:
            places = {entry.number: place for place, entry in enumerate(self.entries)}
            entries.sort(key=lambda entry: places.get(entry.number, len(places)))
        chosen = [entry for entry in entries if entry.session.key == self._chosen]
        selected = chosen[0] if chosen else default_selection(entries, *self._size)
        self.entries = [replace(entry, selected=True) if entry is selected else entry for entry in entries]
