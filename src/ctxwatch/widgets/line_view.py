"""Shows lines that were rendered elsewhere."""

from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from ctxwatch.render.common.lines import Lines


class LineView(Widget):
    """A widget that repaints only the lines that changed, so a countdown redraws no plot."""

    lines: Lines = []

    def show(self, lines: Lines) -> None:
        before, self.lines = self.lines, lines
        if len(lines) != len(before):
            self.refresh(layout=True)
            return
        for y, (old, new) in enumerate(zip(before, lines, strict=True)):
            if old is not new and (old != new or old.style != new.style):
                self.refresh(Region(0, y, self.size.width, 1))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines)

    def render_line(self, y: int) -> Strip:
        # `render` ignores a line's own style until it is a span.
        line = Text.assemble(self.lines[y] if y < len(self.lines) else "")
        style = self.visual_style.rich_style
        return (
            Strip(line.render(self.app.console)).apply_style(style).adjust_cell_length(self.size.width, style)
        )
