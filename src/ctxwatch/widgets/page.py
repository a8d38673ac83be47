"""What the screens have in common."""

from typing import Protocol

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from ctxwatch.render.lines import Lines
from ctxwatch.snapshot import Snapshot
from ctxwatch.widgets.line_view import LineView
from ctxwatch.widgets.seating import Seating

Hints = list[tuple[int, str, str]]


class Monitor(Protocol):
    """What a page may ask of the app."""

    snapshot: Snapshot | None
    seating: Seating

    def footer(self, hints: Hints, width: int, aside: str = "") -> Lines: ...

    def set_floor(self, path: str, floor: int | None) -> None: ...


class Page(Screen[None]):
    """Lines that stay at the top, a body, and key hints at the bottom."""

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self.monitor = monitor
        self.top, self.body, self.bottom = LineView("top"), LineView("body"), LineView("bottom")

    def compose(self) -> ComposeResult:
        yield from (self.top, self.body, self.bottom)

    def on_resize(self) -> None:
        self.redraw()

    def on_screen_resume(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if self.monitor.snapshot:
            self.draw(self.monitor.snapshot, *self.app.size)

    def draw(self, snapshot: Snapshot, width: int, height: int) -> None:
        raise NotImplementedError

    def show(self, top: Lines, body: Lines, bottom: Lines) -> None:
        for view, lines in ((self.top, top), (self.bottom, bottom)):
            if len(lines) != len(view.lines):
                view.styles.height = len(lines)
            view.show(lines)
        self.body.show(body)


class ScrollingPage(Page):
    BINDINGS = [
        Binding("escape,backspace", "app.pop_screen"),
        Binding("j,down", "scroll(2)"),
        Binding("k,up", "scroll(-2)"),
        Binding("pagedown,ctrl+d", "turn(1)"),
        Binding("pageup,ctrl+u", "turn(-1)"),
        Binding("end", "turn(1000)"),
        Binding("home", "turn(-1000)"),
    ]

    def action_scroll(self, lines: int) -> None:
        self.body.scroll_relative(y=lines, animate=False)

    def action_turn(self, pages: int) -> None:
        self.action_scroll(pages * max(1, self.body.size.height - 2))
