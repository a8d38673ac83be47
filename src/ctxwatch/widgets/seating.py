"""The user's arrangement of the sessions: their numbers, order, selection, mutes and floors."""

from collections.abc import Callable
from itertools import count
from statistics import mode

from ctxwatch.economics.advice import by_urgency
from ctxwatch.render.panel import Seat
from ctxwatch.snapshot import Session, Snapshot

_ORDERS: dict[str, Callable[[list[Session]], list[Session]]] = {
    "number": list,
    "dollars avoidable": by_urgency,
    "cost": lambda sessions: sorted(sessions, key=lambda session: -(session.cost_usd or 0)),
    "last activity": lambda sessions: sorted(sessions, key=lambda session: -session.last_active_at),
}


class Seating:
    def __init__(self) -> None:
        self.order = next(iter(_ORDERS))
        self.muted: dict[str, int] = {}  # by session key, the cycle in which it was muted
        self.floors: dict[str, int] = {}  # by session key, as set with the keys
        self._sessions: dict[str, Session] = {}
        self._numbers: dict[str, int] = {}
        self._selected: str | None = None
        self._usual_agent = ""
        self._provisional = True  # until start-up ends or the user picks a session

    def update(self, snapshot: Snapshot) -> None:
        """A session keeps its number for as long as it is shown. A newcomer takes the lowest free one."""
        sessions = snapshot.sessions
        if self._provisional and len(sessions) != len(self._sessions):
            self._numbers, self._selected = {}, None  # or the seats would depend on which file loaded first
        self._provisional &= snapshot.loading is not None
        self._sessions = {session.key: session for session in sessions}
        self._numbers = {key: number for key, number in self._numbers.items() if key in self._sessions}
        self._usual_agent = mode(sorted(session.dialect.name for session in sessions) or [""])
        taken = set(self._numbers.values())
        free = (number for number in count(1) if number not in taken)
        for session in sessions:
            if session.key not in self._numbers:
                self._numbers[session.key] = next(free)
            if self.muted.get(session.key) != session.cycles:
                self.muted.pop(session.key, None)
        if sessions and self._selected not in self._sessions:
            urgent = by_urgency(sessions)[0]
            self._selected = urgent.key if urgent.advice else self.seats[0].session.key

    @property
    def seats(self) -> list[Seat]:
        by_number = sorted(self._sessions.values(), key=lambda session: self._numbers[session.key])
        return [self._seat(session) for session in _ORDERS[self.order](by_number)]

    @property
    def selected(self) -> Seat | None:
        session = self._sessions.get(self._selected or "")
        return self._seat(session) if session else None

    def settle(self) -> None:
        self._provisional = False

    def move(self, by: int) -> None:
        self.settle()
        if keys := [seat.session.key for seat in self.seats]:
            self._selected = keys[(keys.index(self._selected or "") + by) % len(keys)]

    def jump(self, number: int) -> None:
        self.settle()
        self._selected = next((key for key, n in self._numbers.items() if n == number), self._selected)

    def next_order(self) -> None:
        names = list(_ORDERS)
        self.order = names[(names.index(self.order) + 1) % len(names)]

    def toggle_mute(self) -> None:
        if (seat := self.selected) and self.muted.pop(seat.session.key, None) is None:
            self.muted[seat.session.key] = seat.session.cycles

    def _seat(self, session: Session) -> Seat:
        key = session.key
        stands_out = session.dialect.name != self._usual_agent
        return Seat(session, self._numbers[key], key == self._selected, key in self.muted, stands_out)
