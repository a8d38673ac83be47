"""The main screen."""

from textual import events
from textual.binding import Binding

from ctxwatch.render import overview
from ctxwatch.render.layout import Slot, arrange, column_widths
from ctxwatch.render.panel import Seat
from ctxwatch.snapshot import Snapshot
from ctxwatch.widgets.page import Hints, Monitor, Page

_FULL_BANNER_FROM_HEIGHT = 18
_HINTS: Hints = [
    (2, "j/k", "switch"),
    (1, "enter", "details"),
    (3, "s", "sort"),
    (4, "m", "mute"),
    (5, "g", "go to pane"),
    (0, "?", "help"),
    (1, "q", "quit"),
]


class Overview(Page):
    BINDINGS = [
        Binding("j", "app.move(1)"),
        Binding("k", "app.move(-1)"),
        Binding("down", "move_row(1)"),
        Binding("up", "move_row(-1)"),
        Binding("enter", "app.details"),
        Binding("s", "sort"),
    ]

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        self._shown: list[tuple[Slot, Seat]] = []

    def draw(self, snapshot: Snapshot, width: int, height: int) -> None:
        seating = self.monitor.seating
        seats = seating.seats
        top = overview.header(snapshot, width)
        top += overview.banner(seats, width, snapshot.at, 3 if height >= _FULL_BANNER_FROM_HEIGHT else 2)
        hints = _HINTS if seats else _HINTS[-2:]
        room = height - len(top) - len(self.monitor.footer([], width))
        selected = next((index for index, seat in enumerate(seats) if seat.selected), 0)
        slots = arrange(len(seats), selected, column_widths(len(seats), width, height), room)
        self._shown = [(slot, seats[slot.index]) for slot in slots]

        above, below = (slots[0].index, len(seats) - 1 - slots[-1].index) if slots else (0, 0)
        asides = [
            f"by {seating.order}" * (seating.order != "number"),
            f"↑{above}" * (above > 0),
            f"↓{below}" * (below > 0),
        ]
        if seats:
            body = overview.board(seats, slots, snapshot.pain, snapshot.at)
        else:
            body = overview.empty_state(snapshot, width, watching=True)
        self.show(top, body, self.monitor.footer(hints, width, " ".join(filter(None, asides))))

    def action_move_row(self, rows: int) -> None:
        seating = self.monitor.seating
        seating.move(rows * len(column_widths(len(seating.seats), *self.app.size)))
        self.redraw()

    def action_sort(self) -> None:
        self.monitor.seating.next_order()
        self.redraw()

    async def on_click(self, event: events.Click) -> None:
        """A click selects a panel, or the banner's, and a second one opens it."""
        x, y = event.screen_x, event.screen_y - len(self.top.lines)
        if y < 0 and (urgent := overview.most_urgent(self.monitor.seating.seats)):
            await self.run_action(f"app.jump({urgent[0].number})")
        for slot, seat in self._shown:
            if slot.x <= x < slot.x + slot.width and slot.y <= y < slot.y + slot.height:
                await self.run_action("app.details" if seat.selected else f"app.jump({seat.number})")
                return

    async def on_mouse_scroll_down(self) -> None:
        await self.run_action("app.move(1)")

    async def on_mouse_scroll_up(self) -> None:
        await self.run_action("app.move(-1)")
