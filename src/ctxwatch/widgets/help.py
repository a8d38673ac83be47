"""The help screen."""

from textual.binding import Binding

from ctxwatch.render.help import help_page
from ctxwatch.render.overview import key_hints
from ctxwatch.snapshot import Snapshot
from ctxwatch.widgets.page import Monitor, ScrollingPage


class Help(ScrollingPage):
    BINDINGS = [Binding("question_mark,enter", "app.pop_screen")]

    def __init__(self, monitor: Monitor, replaying: bool) -> None:
        super().__init__(monitor)
        self._replaying = replaying

    def draw(self, snapshot: Snapshot, width: int, height: int) -> None:
        hints = key_hints([(0, "esc", "back"), (1, "j/k", "scroll"), (2, "q", "quit")], width)
        self.show([], help_page(max(16, width - 3), snapshot.pain, self._replaying), [hints])
