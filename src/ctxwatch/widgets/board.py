"""The widget that paints the monitor's screen: its header, its banner and the sessions' panels."""

from collections.abc import Callable
from itertools import zip_longest

from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ctxwatch.monitor.text.screen import ScreenSpan
from ctxwatch.widgets.line_view import looks_the_same, strip_of


class Board(Widget):
    """Paints rows of text spans, and repaints only the spans that change, so a countdown redraws no plot."""

    def __init__(self, on_resized: Callable[[], None]) -> None:
        super().__init__()
        self.rows: list[list[ScreenSpan]] = []
        self._on_resized = on_resized
        self._strips: dict[tuple[int, int], tuple[Text, Strip]] = {}  # by row, and place in the row

    def show(self, rows: list[list[ScreenSpan]]) -> None:
        before, self.rows = self.rows, rows
        for y, (old, new) in enumerate(zip_longest(before, rows, fillvalue=list[ScreenSpan]())):
            if [span.width for span in old] != [span.width for span in new]:
                self.refresh(Region(0, y, self.size.width, 1))
                continue
            for place, (was, span) in enumerate(zip(old, new, strict=True)):
                if not looks_the_same(was.text, span.text):
                    self.refresh(Region(place * span.width, y, span.width, 1))

    def shows(self, number: int) -> bool:
        """Tell whether a session has its panel in view, or a notice in the banner."""
        return any(span.number == number for row in self.rows for span in row)

    def render_line(self, y: int) -> Strip:
        strips = []
        for place, span in enumerate(self._row_at(y)):
            text, strip = self._strips.get((y, place), (None, None))
            if text is not span.text or strip is None or strip.cell_length != span.width:
                self._strips[y, place] = span.text, (strip := strip_of(span.text, span.width, self))
            strips.append(strip)
        return Strip.join(strips).adjust_cell_length(self.size.width, self.visual_style.rich_style)

    def _row_at(self, y: int) -> list[ScreenSpan]:
        return self.rows[y] if y < len(self.rows) else []

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def on_resize(self) -> None:
        self._on_resized()

    async def on_click(self, event: events.Click) -> None:
        for place, span in enumerate(self._row_at(event.y)):
            if span.number and event.x // span.width == place:
                await self.run_action(f"screen.click({span.number}, {span.is_panel})")
