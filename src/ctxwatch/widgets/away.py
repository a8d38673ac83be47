"""The list of the jobs that ended while the user was away, and the page for one of them."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding

from ctxwatch.monitor.text import away
from ctxwatch.snapshot import Outcome
from ctxwatch.widgets.base_screen import BaseScreen
from ctxwatch.widgets.clipboard import copy_resume_command
from ctxwatch.widgets.line_view import LineView
from ctxwatch.widgets.page import BACK, FittedFooter, Page

_RESUME = Binding("r", "resume", "copy resume", tooltip="Copy the command that resumes the job")


class OutcomePage(Page):
    """One job's outcome, last words, cost and resume command."""

    BINDINGS = [_RESUME, Binding("enter", "app.pop_screen", show=False)]

    def __init__(self, outcome: Outcome) -> None:
        super().__init__()
        self._outcome = outcome

    def redraw(self) -> None:
        self.body.show(away.outcome_page(self._outcome, max(8, self.app.size.width - self.MARGINS)))

    async def action_resume(self) -> None:
        await copy_resume_command(self, self._outcome.resume)


class AwayList(BaseScreen[None]):
    """Lists jobs by project on one screen, or all the jobs of one project.

    It keeps the jobs that it was opened with, so that no row moves under the cursor.
    """

    BINDINGS = [
        Binding("enter", "open", "open", key_display="enter", tooltip="Open the job, or list the project's"),
        BACK,
        _RESUME,
        Binding("d", "dismiss_all", "dismiss all", tooltip="Count every job in this list as visited"),
        Binding("a", "app.pop_screen", show=False),
        Binding("j,down", "move(1)", "move", key_display="j/k", tooltip="The row below"),
        Binding("k,up", "move(-1)", show=False, tooltip="The row above"),
        Binding("pagedown,ctrl+d", "move(15)", show=False),
        Binding("pageup,ctrl+u", "move(-15)", show=False),
        Binding("end", "move(1000000)", show=False),
        Binding("home", "move(-1000000)", show=False),
    ]

    def __init__(
        self, outcomes: dict[str, Outcome], visit: Callable[[Outcome], Outcome], project: str | None = None
    ) -> None:
        """`visit` records a visit, and returns the outcome as seen. Both lists share `outcomes`, by key."""
        super().__init__()
        self._outcomes, self._visit, self._project = outcomes, visit, project
        self._view, self._rows = LineView(), list[away.ListRow]()
        self._place: int | None = None
        self._first = 0  # of the rows in view
        self._places: list[int | None] = []  # the row that each line of the screen belongs to

    def compose(self) -> ComposeResult:
        yield from (self._view, FittedFooter())

    @property
    def _listed(self) -> list[Outcome]:
        return [each for each in self._outcomes.values() if self._project in (None, each.project)]

    def redraw(self) -> None:
        (width, height), listed = self.app.size, self._listed
        if self._project is None:
            lines = away.list_top(listed, width)
            self._rows = away.list_rows(listed, width, height - 1 - len(lines))
        else:
            lines = away.draw_row(away.ListRow(self._project, listed, "project"), width)
            self._rows = away.every_job(listed, width)
        if self._place is None:
            self._place = next((place for place, row in enumerate(self._rows) if row.kind == "job"), 0)
        self._place = max(0, min(self._place, len(self._rows) - 1))
        self._places = [None] * len(lines)
        in_view = self._scroll(self._place, [row.height for row in self._rows], len(lines))
        for place in in_view:
            drawn = away.draw_row(self._rows[place], width, place == self._place)
            lines, self._places = lines + drawn, self._places + [place] * len(drawn)
        above, below = in_view.start, len(self._rows) - in_view.stop
        counts = [f"{arrow} {count} more" for arrow, count in (("↑", above), ("↓", below)) if count]
        self._view.show([*lines, Text(f" {' · '.join(counts)}")] if counts else lines)

    on_resize = on_screen_resume = redraw

    def _scroll(self, place: int, heights: Sequence[int], top: int) -> range:
        """Return the rows in view, moved no further than the cursor needs."""
        room = self.app.size.height - 1 - top
        if sum(heights) <= room:
            return range(len(heights))
        self._first, end = min(self._first, place), place + 1
        while self._first < place and sum(heights[self._first : end]) >= room:
            self._first += 1
        while end < len(heights) and sum(heights[self._first : end + 1]) < room:
            end += 1
        return range(self._first, end)

    def action_move(self, by: int) -> None:
        self._place = (self._place or 0) + by
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def on_click(self, event: events.Click) -> None:
        if event.screen_y < len(self._places) and (place := self._places[event.screen_y]) is not None:
            self._place = place
            self.action_open()

    def action_open(self) -> None:
        self.redraw()  # a key can come before the first resize
        row = self._rows[self._place or 0]
        if row.kind == "job":
            self._see(row.outcomes)
            self.app.push_screen(OutcomePage(row.outcomes[0]))
        else:
            self.app.push_screen(AwayList(self._outcomes, self._visit, row.project))

    def action_dismiss_all(self) -> None:
        self._see(self._listed)

    async def action_resume(self) -> None:
        self.redraw()
        row = self._rows[self._place or 0]
        if row.kind == "job":
            await copy_resume_command(self, row.outcomes[0].resume)
        else:
            self.notify("Select a job first.", timeout=2)

    def _see(self, outcomes: Sequence[Outcome]) -> None:
        self._outcomes.update({outcome.key: self._visit(outcome) for outcome in outcomes})
        self.redraw()
