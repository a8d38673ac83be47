"""Shows lines that were rendered elsewhere."""

from rich.text import Text
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ctxwatch.render.lines import Lines


class LineView(ScrollView, can_focus=False):
    """Repaints only the lines that changed, so a countdown costs one line a second and no plot."""

    def __init__(self, classes: str) -> None:
        super().__init__(classes=classes)
        self.lines: Lines = []

    def show(self, lines: Lines) -> None:
        before, self.lines = self.lines, lines
        if len(lines) != len(before):
            self.virtual_size = Size(0, len(lines))
            self.refresh(layout=True)
            return
        for number, (old, new) in enumerate(zip(before, lines, strict=True)):
            if old is not new and (old != new or old.style != new.style):
                self.refresh_line(number)

    def render_line(self, y: int) -> Strip:
        number, width, style = y + self.scroll_offset.y, self.size.width, self.rich_style
        if number >= len(self.lines):
            return Strip.blank(width, style)
        line = Text.assemble(self.lines[number])  # `render` ignores a line's own style until it is a span
        return Strip(line.render(self.app.console)).apply_style(style).adjust_cell_length(width, style)
