"""The `why` screen: the findings about a bill, a chart of its parts, and a tree that breaks it down."""

from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text
from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Tree

from ctxwatch.errors import UserError
from ctxwatch.history.text.frame import progress_lines
from ctxwatch.render.lines import MUTED, Lines, wrap
from ctxwatch.safe_text import clean
from ctxwatch.why.logic.why import Why
from ctxwatch.why.text import icicle
from ctxwatch.why.text.common import PARTS, no_bill, title_line
from ctxwatch.why.text.findings import findings_page, findings_that_fit
from ctxwatch.why.text.outline import Row
from ctxwatch.widgets.base_screen import BaseScreen
from ctxwatch.widgets.line_view import LineView
from ctxwatch.widgets.loader import READING, Advance, load
from ctxwatch.widgets.outline import Outline
from ctxwatch.widgets.page import BACK, FittedFooter, Page
from ctxwatch.widgets.session_query import SessionQuery

_NOTE_LINES = 2
_TALL_FROM = 30


class FindingsPage(Page):
    """A page with every finding, since the `why` screen shows only those that fit."""

    BINDINGS = [Binding("f,enter", "app.pop_screen", show=False)]

    def __init__(self, why: Why, covered: Sequence[str]) -> None:
        super().__init__()
        self._why, self._covered = why, covered

    def redraw(self) -> None:
        width = max(16, self.app.size.width - self.MARGINS)
        self.top.show([Text.assemble(" ", title_line(self._why, self._covered, width)), Text()])
        self.body.show(findings_page(self._why, width))


class WhyScreen(BaseScreen[None]):
    """The screen that explains what a session or a group cost. The work is done off the event loop."""

    BINDINGS = [
        BACK,
        Binding("w", "app.pop_screen", show=False),
        Binding("f", "findings", "findings", tooltip="Read every finding, and the notes"),
    ]

    def __init__(
        self,
        find: Callable[[Advance], Why],
        session: Callable[[str], SessionQuery],
        covered: Sequence[str] = (),
    ) -> None:
        """`find` works out the bill, and `session` opens a session by key for a replay. Both may be slow."""
        super().__init__()
        self.why: Why | None = None
        self._find, self._session, self._covered = find, session, covered
        self._waiting: Callable[[int], Lines] = partial(progress_lines, READING, 0.0)
        self._blocks: list[icicle.Block] = []
        self._row: Row | None = None
        self._top, self._icicle, self._note = LineView(id="top"), LineView(id="icicle"), LineView(id="note")

    @classmethod
    def of_session(cls, key: str, session: Callable[[str], SessionQuery]) -> "WhyScreen":
        return cls(lambda _: session(key).why(), session)

    def compose(self) -> ComposeResult:
        yield from (self._top, self._icicle, self._note, FittedFooter())

    def on_mount(self) -> None:
        self.run_worker(self._read())

    async def _read(self) -> None:
        try:
            why = await load(self._find, lambda *done: self._wait(partial(progress_lines, *done)))
        except UserError as error:
            self._wait(partial(wrap, f"Cannot open it: {clean(str(error))}"))
            return
        if not why.whole.cost_usd:
            self._wait(partial(wrap, no_bill(why)))
            return
        self.why = why
        self._draw()
        taken = sum(len(view.lines) for view in (self._top, self._icicle, self._note)) + 1
        tree = Outline(why, self.app.size.height - taken)
        await self.mount(tree, before=self._note)
        tree.focus(scroll_visible=False)
        tree.cursor_line = 1
        self.refresh_bindings()

    def _wait(self, lines: Callable[[int], Lines]) -> None:
        self._waiting = lines
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        why, row, (width, height) = self.why, self._row, self.app.size
        width = max(16, width - 2)
        if why is None:
            self._top.show(self._waiting(width))
            return
        gap = [Text()] if height >= _TALL_FROM else []
        caption = [Text(f"{PARTS}, at a glance", MUTED)] if gap else []
        findings = findings_that_fit(why, width, height // 2 - 4, "f")
        self._top.show([title_line(why, self._covered, width), *gap, *findings, *gap, *caption])
        self._blocks = icicle.blocks_of(why.parts, width, 3 if gap else 2)
        selected = row.path if row and not row.is_fold else ()
        self._icicle.show(icicle.icicle(self._blocks, why.whole.cost_usd or 1, selected, width) + gap)
        note = wrap(Text(row.note if row else "", MUTED), width)
        self._note.show([*note, Text(), Text()][:_NOTE_LINES])

    @on(Tree.NodeHighlighted)
    def _explain(self, event: Tree.NodeHighlighted[Row]) -> None:
        self._row = event.node.data
        self._draw()

    @on(Outline.TurnChosen)
    @work(exclusive=True, group="replay")
    async def _replay(self, event: Outline.TurnChosen) -> None:
        try:
            session = await load(lambda _: self._session(event.turn.key))
            from ctxwatch.widgets.replay import Player  # loads the whole monitor

            player = Player(await load(lambda _: session.replay(event.turn.replied_at)), session.settings)
        except UserError as error:
            self.notify(f"Cannot replay it: {clean(str(error))}", severity="warning", markup=False)
        else:
            if self.is_active:
                self.app.push_screen(player)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._top:
            self.action_findings()
        at = event.get_content_offset(self._icicle)
        if at is not None and (block := icicle.block_at(self._blocks, *at)):
            self.query_one(Outline).go_to(block.path)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "findings" or self.why is not None

    def action_findings(self) -> None:
        if self.why:
            self.app.push_screen(FindingsPage(self.why, self._covered))
