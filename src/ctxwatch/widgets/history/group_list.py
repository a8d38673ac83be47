"""The history browser's table.

Textual's own table measures every row, which takes seconds for a year of sessions.
"""

from functools import partial

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ctxwatch.render.groups import Column, GroupTable
from ctxwatch.render.lines import ACCENT

Key = partial(Binding, priority=True)
"""A binding that acts before the next key is read, or letters typed fast after `/` would be commands."""


class GroupList(ScrollView, can_focus=True, inherit_bindings=False):
    """A scrolling table of groups with a cursor. Its header stays in view."""

    MARGINS = 3  # the cursor's arrow, a space and the scrollbar
    COMPONENT_CLASSES = {"group-list--cursor"}
    BINDINGS = [
        Key("j,down", "move(1)", show=False, tooltip="Next row"),
        Key("k,up", "move(-1)", show=False, tooltip="Previous row"),
        Key("pagedown,ctrl+d", "turn(1)", show=False),
        Key("pageup,ctrl+u", "turn(-1)", show=False),
        Key("end", "turn(1000000)", show=False),
        Key("home", "turn(-1000000)", show=False),
    ]

    class CursorMoved(Message):
        """The user moved the cursor."""

    class HeaderClicked(Message):
        """The user clicked a column's title."""

        def __init__(self, column: Column) -> None:
            super().__init__()
            self.column = column

    def __init__(self) -> None:
        super().__init__()
        self.cursor = 0
        self._table: GroupTable | None = None
        self._header = Text()

    def show(self, table: GroupTable, header: Text, cursor: int) -> None:
        self._table, self._header, self.cursor = table, header, cursor
        self.virtual_size = Size(0, len(table.groups) + 1)
        self._reveal_cursor()
        self.call_after_refresh(self._reveal_cursor)  # by then it knows how far it can scroll

    def render_line(self, y: int) -> Strip:
        number, style = self.scroll_offset.y + y - 1, self.rich_style
        if self._table is None or (y and number >= len(self._table.groups)):
            line = Text()
        elif y == 0:
            line = Text.assemble(" ", self._header)
        elif number == self.cursor:
            line = Text.assemble(("▸", ACCENT), self._table.row(self._table.groups[number]))
            style = self.get_component_rich_style("group-list--cursor")
        else:
            line = Text.assemble(" ", self._table.row(self._table.groups[number]))
        strip = Strip(line.render(self.app.console)).apply_style(style)
        return strip.adjust_cell_length(self.size.width, style)

    def action_move(self, rows: int) -> None:
        if self._table:
            self.cursor = max(0, min(self.cursor + rows, len(self._table.groups) - 1))
            self._reveal_cursor()
            self.post_message(self.CursorMoved())

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * self._rows_in_view)

    async def on_click(self, event: events.Click) -> None:
        """A click selects a row, and one on the selected row opens it."""
        number = self.scroll_offset.y + event.y - 1
        if self._table and event.y == 0:
            self.post_message(self.HeaderClicked(self._table.column_at(event.x - 1)))
        elif number == self.cursor and event.chain < 3:
            await self.run_action("screen.open")
        elif self._table and number < len(self._table.groups):
            self.action_move(number - self.cursor)

    @property
    def _rows_in_view(self) -> int:
        return max(1, self.size.height - 1)

    def _reveal_cursor(self) -> None:
        top = max(self.cursor - self._rows_in_view + 1, min(self.scroll_offset.y, self.cursor))
        self.scroll_to(y=top, animate=False, immediate=True)
        self.refresh()
