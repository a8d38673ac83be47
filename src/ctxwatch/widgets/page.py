"""A scrolling page and a footer of keys, from which most screens are built."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Footer
from textual.widgets._footer import FooterKey

from ctxwatch.render.phrases import keep_fitting
from ctxwatch.widgets.base_screen import BaseScreen
from ctxwatch.widgets.line_view import LineView

BACK = Binding("escape,backspace", "app.pop_screen", "back", tooltip="Go back")


class FittedFooter(Footer):
    """A footer that drops whole keys from the end, but never the help. Textual's would cut one in half."""

    def __init__(self) -> None:
        super().__init__(compact=True, show_command_palette=False)

    def compose(self) -> ComposeResult:
        keys = {
            f"{key.key_display} {key.description}": key
            for key in super().compose()
            if isinstance(key, FooterKey)
        }
        ranked = [(not label.endswith(" help"), label) for label in keys]
        return [keys[label] for label in keep_fitting(self.app.size.width - 1, ranked, gap=2)]

    def on_resize(self) -> None:
        self.refresh(recompose=True)


class Page(BaseScreen[None]):
    """A screen with lines that stay at the top, over a body that scrolls."""

    MARGINS = 3  # of the body: padding on both sides, and the scrollbar
    BINDINGS = [
        BACK,
        Binding("j,down", "scroll(2)", "scroll", key_display="j/k", tooltip="Scroll down"),
        Binding("k,up", "scroll(-2)", show=False, tooltip="Scroll up"),
        Binding("pagedown,ctrl+d", "turn(1)", show=False),
        Binding("pageup,ctrl+u", "turn(-1)", show=False),
        Binding("end", "turn(1000)", show=False),
        Binding("home", "turn(-1000)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.top, self.body, self.bottom = LineView(), LineView(), LineView()
        self._scroller = VerticalScroll(self.body, can_focus=False)

    def compose(self) -> ComposeResult:
        yield from (self.top, self._scroller, self.bottom, FittedFooter())

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        raise NotImplementedError

    def action_scroll(self, lines: int) -> None:
        self._scroller.scroll_relative(y=lines)

    def action_turn(self, pages: int) -> None:
        self.action_scroll(pages * max(1, self._scroller.size.height - 2))
