"""The screen for one session."""

from textual.binding import Binding

from ctxwatch.render.details import details_body, details_top
from ctxwatch.render.lines import Lines
from ctxwatch.snapshot import Snapshot
from ctxwatch.widgets.page import Hints, Monitor, ScrollingPage

_FLOOR_FACTOR = 1.15
_FLOOR_STEP = 1_000
_MARGINS = 3  # padding on both sides, and the scrollbar
_HINTS: Hints = [
    (0, "esc", "back"),
    (2, "j/k", "scroll"),
    (1, "[ ]", "floor"),
    (3, "tab", "next"),
    (4, "m", "mute"),
    (2, "?", "help"),
]


class Details(ScrollingPage):
    BINDINGS = [
        Binding("enter", "app.pop_screen"),
        Binding("left_square_bracket", "change_floor(-1)"),
        Binding("right_square_bracket", "change_floor(1)"),
        Binding("0", "reset_floor"),
    ]

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self._body: tuple[object, Lines] = (None, [])
        self._asked = monitor.seating.floors  # keys can come faster than snapshots

    def draw(self, snapshot: Snapshot, width: int, height: int) -> None:
        seat = self.monitor.seating.selected
        if seat is None:
            self.app.pop_screen()
            return
        session = seat.session
        basis = (
            session,
            width,
            height,
            session.advice and session.advice.kind == "expiring" and int(snapshot.at),
        )
        if basis != self._body[0]:
            plot_height = max(6, min(14, height // 3))
            self._body = (
                basis,
                details_body(session, max(8, width - _MARGINS), plot_height, snapshot.pain, snapshot.at),
            )
        hints: Hints = [*_HINTS, (1, "0", "reset")] if session.key in self._asked else _HINTS
        self.show(details_top(seat, width, snapshot.at), self._body[1], self.monitor.footer(hints, width))

    def action_change_floor(self, direction: int) -> None:
        seat = self.monitor.seating.selected
        if seat and (floor := self._asked.get(seat.session.key) or seat.session.cycle.floor_tokens):
            steps = round(floor / _FLOOR_STEP)
            steps += direction * max(1, round(abs(steps * _FLOOR_FACTOR**direction - steps)))
            self._asked[seat.session.key] = min(max(1, steps), 10_000) * _FLOOR_STEP
            self.monitor.set_floor(seat.session.key, self._asked[seat.session.key])

    def action_reset_floor(self) -> None:
        if seat := self.monitor.seating.selected:
            self._asked.pop(seat.session.key, None)
            self.monitor.set_floor(seat.session.key, None)
