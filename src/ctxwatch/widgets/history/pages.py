"""The pages that open from the history browser: a past session's details, `tune`, and the help."""

from collections.abc import Callable

from rich.text import Text
from textual.binding import Binding

from ctxwatch.history.text.frame import history_terms
from ctxwatch.render.lines import WARNING, wrap
from ctxwatch.snapshot import Snapshot
from ctxwatch.tune.logic.tune import Tune
from ctxwatch.tune.text.page import tune_page
from ctxwatch.widgets.base_app import Help
from ctxwatch.widgets.details import WHY, Details
from ctxwatch.widgets.page import Page

_GONE = "Transcript gone: no heavy items or hand-off. The figures are from the history."


class PastDetails(Details):
    """The details of a session that was opened from the browser."""

    BINDINGS = [Binding("r", "replay", "replay", tooltip="Replay the session"), WHY]

    def __init__(self, snapshot: Snapshot, replay: Callable[[], object], why: Callable[[], object]) -> None:
        super().__init__(snapshot.sessions[0], snapshot.pain, snapshot.at)
        self._replay, self._why = replay, why

    def redraw(self) -> None:
        super().redraw()
        if not self.entry.session.has_transcript:
            self.bottom.show(wrap(Text(_GONE, WARNING), self.app.size.width, indent=1))

    def action_replay(self) -> None:
        self._replay()

    def action_why(self) -> None:
        self._why()


class TunePage(Page):
    """The output of `tune`, for the browser's period."""

    BINDINGS = [Binding("t,enter", "app.pop_screen", show=False)]

    def __init__(self, tune: Tune) -> None:
        super().__init__()
        self._tune = tune

    def redraw(self) -> None:
        width = max(24, min(100, self.app.size.width - self.MARGINS))
        # A terminal wraps a long command by itself, but a widget would cut it off.
        lines = tune_page(self._tune, width)
        fitted = (wrap(line, width) if line.cell_len > width else [line] for line in lines)
        self.body.show([line for part in fitted for line in part])


class BrowserHelp(Help):
    """The help, with the browser's own terms first."""

    def redraw(self) -> None:
        super().redraw()
        self.body.show(history_terms(max(16, self.size.width - self.MARGINS)) + self.body.lines)
