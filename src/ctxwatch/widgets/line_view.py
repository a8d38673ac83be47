"""A widget that shows ready-made lines of Rich text."""

from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from ctxwatch.render.lines import Lines


class LineView(Widget):
    """A widget that repaints only the lines that changed, so a countdown redraws no plot."""

    lines: Lines = []

    def show(self, lines: Lines) -> None:
        before, self.lines = self.lines, lines
        if len(lines) != len(before):
            self.refresh(layout=True)
            return
        for y, (old, new) in enumerate(zip(before, lines, strict=True)):
            if not looks_the_same(old, new):
                self.refresh(Region(0, y, self.size.width, 1))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines)

    def render_line(self, y: int) -> Strip:
        return strip_of(self.lines[y] if y < len(self.lines) else Text(), self.size.width, self)


def looks_the_same(old: Text, new: Text) -> bool:
    return old is new or (old == new and old.style == new.style)


def strip_of(line: Text, width: int, widget: Widget) -> Strip:
    """Turn a line into what Textual paints, on the widget's own background."""
    segments = Text.assemble(line).render(widget.app.console)  # a line's own style counts only as a span
    style = widget.visual_style.rich_style
    return Strip(segments).apply_style(style).adjust_cell_length(width, style)
