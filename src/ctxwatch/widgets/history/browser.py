"""The history browser, for exploring past spending: `ctxwatch history`, and `h` in the monitor."""

import gc
import os
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from rich.text import Text
from textual import events, on, work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import Screen
from textual.widgets import Input

from ctxwatch.errors import UserError
from ctxwatch.history.logic.browsing import Listing, View, daily
from ctxwatch.history.logic.periods import Period
from ctxwatch.history.text import frame
from ctxwatch.history.text.timeline import timeline
from ctxwatch.past.grouping import BY_TIME, GROUPINGS, Grouping
from ctxwatch.render.groups import Column, GroupTable
from ctxwatch.render.lines import ACCENT, WARNING, Lines, wrap
from ctxwatch.render.phrases import cost_notes, unpriced
from ctxwatch.report.text.spreadsheet import as_csv
from ctxwatch.safe_text import clean
from ctxwatch.system.drafts import written_privately
from ctxwatch.system.files import tilde
from ctxwatch.tune.text.page import headline
from ctxwatch.widgets.base_app import BaseApp
from ctxwatch.widgets.base_screen import BaseScreen
from ctxwatch.widgets.details import WHY
from ctxwatch.widgets.history.browser_query import BrowserQuery, Overview
from ctxwatch.widgets.history.group_list import GroupList, Key
from ctxwatch.widgets.history.pages import BrowserHelp, PastDetails, TunePage
from ctxwatch.widgets.history.pickers import Chip, PeriodPicker, Picker
from ctxwatch.widgets.line_view import LineView
from ctxwatch.widgets.loader import load
from ctxwatch.widgets.page import FittedFooter
from ctxwatch.widgets.why import WhyScreen

_TABS_FROM_COLUMNS = sum(len(f" {by} ") for by in GROUPINGS)
_STYLESHEET = Path(__file__).with_name("history.tcss")
_TITLE = " history "
_TIMES = ("day", "week of", "month", "last day")  # the columns that sort newest first


class Browser(BaseScreen[None]):
    """The screen that lists past spending by group, under a chart of it over time."""

    CSS_PATH = _STYLESHEET
    VERTICAL_BREAKPOINTS = [(0, "short"), (28, "tall")]
    BINDINGS = [
        Key("enter", "open", "open", key_display="enter", tooltip="Open a group's sessions, or a session"),
        Key("enter", "end_typing", "done", key_display="enter"),
        Key("w", "why", "why", tooltip=WHY.tooltip),
        Key("b,right", "regroup(1)", "group", tooltip="Group by the next thing"),
        Key("B,left", "regroup(-1)", show=False, tooltip="Group by the previous thing"),
        Key("p", "pick_period", "period", tooltip="Choose the period"),
        Key("slash", "filter", "filter", tooltip="Filter as you type"),
        Key("escape", "back", "back", tooltip="Clear the filter, or go back"),
        Binding("backspace", "back", show=False),
        Key("r", "replay", "replay", tooltip="Replay the session"),
        Key("s", "sort", "sort", tooltip="Sort by the next column"),
        Key("S", "reverse", show=False, tooltip="Reverse the order"),
        Key("t", "tune", show=False, tooltip="Show what other settings would have saved"),
        Key("e", "export", "export", tooltip="Save the table as CSV"),
        Key("question_mark", "help", "help", tooltip="Help"),
    ]

    def __init__(self, query: BrowserQuery, period: Period | None = None, by: Grouping = "project") -> None:
        """Set up the screen. With no `period`, the query chooses one."""
        super().__init__()
        self.view = View(by)
        self.refusal: UserError | None = None
        self._query, self._period = query, period
        self._overview: Overview | None = None
        self._listing: Listing | None = None
        self._keys: list[str] = []  # of the rows, in order
        self._columns: list[Column] = []
        self._orders: dict[Grouping, tuple[str, bool]] = {}  # a column's title, and whether it descends
        self._usable: list[bool] = []
        self._progress = "Opening the history", 0.0
        self._totals, self._placeholder = LineView(id="totals"), LineView(id="placeholder")
        self._chart, self._note, self._warnings = LineView(id="chart"), LineView(), LineView()
        self._period_chip, self._group_chip = Chip("", "pick_period"), Chip("", "pick_grouping")
        self._tabs = {by: Chip(by, f"group_by('{by}')", "tab") for by in GROUPINGS}
        self._filter = Input(placeholder="type to filter", compact=True, select_on_focus=False)
        self._filter_bar = Horizontal(Chip("/", "filter"), self._filter, id="filter")
        self._table = GroupList()

    def compose(self) -> ComposeResult:
        yield Horizontal(self._totals, self._period_chip)
        yield from (self._chart, self._note, self._filter_bar)
        yield Horizontal(self._group_chip, *self._tabs.values(), id="groupings")
        yield from (self._table, self._placeholder, self._warnings, FittedFooter())

    def on_mount(self) -> None:
        self._draw()
        self.call_after_refresh(self._read)  # the first frame goes ahead of it

    def on_unmount(self) -> None:
        gc.unfreeze()

    def on_resize(self) -> None:
        self._draw(self._selected)

    @work(exclusive=True, group="overview")
    async def _read(self) -> None:
        self._overview = None  # free the old period first, so that two are never in memory at once
        self._show(self.view)
        try:
            self._overview = await load(partial(self._query.overview, self._period), self._show_progress)
        except UserError as error:  # a filter on the command line
            self.refusal = error
            self.app.exit()
            return
        gc.freeze()  # or now and then a key would wait while the collector walks a year of objects
        self._period, self._progress = self._overview.period, ("Adding up", 0.0)
        self._show(self.view)

    def _show_progress(self, task: str, share: float) -> None:
        self._progress = task, share
        self._placeholder.show(self._placeholder_lines())

    @property
    def _selected(self) -> str | None:
        return self._keys[self._table.cursor] if self._keys else None

    @property
    def _width(self) -> int:
        return max(8, self.app.size.width - 2)

    def _show(self, view: View, selected: str | None = None) -> None:
        self.view, self._listing = view, self._overview.spending.listing(view) if self._overview else None
        if self._filter.value != view.typed:
            self._filter.value = view.typed
        self._draw(selected)
        self._refresh_footer()

    def _refresh_footer(self) -> None:
        """Refresh the footer only if it would change, since Textual builds it anew."""
        usable = [self.check_action(action, ()) for action in ("open", "back", "replay")]
        if usable != self._usable:
            self._usable = usable
            self.refresh_bindings()

    def _draw(self, selected: str | None = None) -> None:
        self._draw_table(selected)
        self._draw_chart()
        overview, listing, width = self._overview, self._listing, self._width
        period = f"{self._period.name} ▾" if self._period else ""
        self._period_chip.show(period)
        totals, room = Text(), width - len(_TITLE + period) - 3
        if overview and listing:
            is_part_of_it = self.view.parent or (self.view.typed and self.view.by in BY_TIME)
            days = 0 if is_part_of_it else overview.length
            totals = frame.totals_line(listing.whole, days, self._query.settings.as_model, room)
        self._totals.show([Text.assemble((_TITLE, f"bold reverse {ACCENT}"), " ", totals)])
        self._group_chip.show(f"by {self.view.by} ▾")
        self._group_chip.display = self.app.size.width < _TABS_FROM_COLUMNS
        for by, tab in self._tabs.items():
            tab.display = not self._group_chip.display
            tab.set_class(by == self.view.by, "chosen")
        self._filter_bar.display = bool(self.view.typed) or self.focused is self._filter
        self._table.display, self._placeholder.display = bool(self._keys), not self._keys
        if self._keys and self.focused is None:
            self.set_focus(self._table)
        self._note.show(self._notes())
        self._placeholder.show([] if self._keys else self._placeholder_lines())
        warnings = (
            [*overview.problems[:2], *cost_notes(False, overview.client_priced_models)] if overview else []
        )
        warnings += (
            [unpriced(listing.whole.unpriced_calls)] if listing and listing.whole.unpriced_calls else []
        )
        self._warnings.show([line for text in warnings for line in wrap(Text(text, WARNING), width)])

    def _draw_table(self, selected: str | None) -> None:
        self._keys, self._columns = [], []
        if not (self._overview and self._listing):
            return
        listing, width = self._listing, self.app.size.width - GroupList.MARGINS
        groups = list(listing.groups.values())
        table = GroupTable(self.view.by, groups, listing.whole, width, self._overview.ids)
        self._columns = [column for column in table.columns if column.order]
        column, is_descending = self._order
        assert column.order
        order = list(map(column.order, groups))
        places = sorted(range(len(groups)), key=order.__getitem__, reverse=is_descending)
        keys = list(listing.groups)
        self._keys, table.groups = [keys[at] for at in places], [groups[at] for at in places]
        cursor = self._keys.index(selected) if selected in listing.groups else 0
        self._table.show(table, table.header(column.title, is_descending), cursor)

    @on(GroupList.CursorMoved)
    def _draw_chart(self) -> None:
        overview, listing, height = self._overview, self._listing, min(10, self.app.size.height // 4 - 1)
        if overview and listing and overview.spending.parts and height > 1:
            picked = daily(listing.parts[self._selected]) if self._selected else {}
            self._chart.show(timeline(listing.daily, picked, overview.days, self._width, height))
        else:
            self._chart.show([])

    def _notes(self) -> Lines:
        """Draw the filters and groups that lead to this view, and the change that would save the most.

        That change is the whole period's, so it is hidden inside a group or a filter.
        """
        trail, overview = [*self._query.filters.words, *self.view.trail], self._overview
        lines = [frame.trail_line(trail, bool(self.view.parent), self._width)] if trail else []
        if overview and overview.spending.parts and not self.view.parent and not self._filter_bar.display:
            lines += frame.best_action(headline(overview.tune), self._width)
        return lines

    def _placeholder_lines(self) -> Lines:
        """Draw what stands in for a table with no rows."""
        overview, view = self._overview, self.view
        if overview is None:
            return frame.progress_lines(*self._progress, self._width)
        if view.typed.strip() and (others := overview.spending.listing(replace(view, typed="")).groups):
            costliest = sorted(others.values(), key=lambda group: -(group.cost_usd or 0))
            return frame.no_match(clean(view.typed), [group.name for group in costliest], self._width)
        if overview.period.since or view.parent:
            return [Text(), *wrap("No calls in this period. p chooses another.", self._width)]
        return frame.no_history(overview.searched, self._width)

    @property
    def _order(self) -> tuple[Column, bool]:
        usual = self._columns[0].title if self.view.by in BY_TIME else "cost"
        title, is_descending = self._orders.get(self.view.by, (usual, True))
        by_title = {column.title: column for column in self._columns}
        return (by_title[title], is_descending) if title in by_title else (by_title[usual], True)

    def _sort_by(self, column: Column) -> None:
        """Sort by a column, or reverse the order if the table is already sorted by it."""
        current, is_descending = self._order
        descends = not is_descending if column is current else column.is_number or column.title in _TIMES
        self._orders[self.view.by] = column.title, descends
        self._draw()

    def on_group_list_header_clicked(self, event: GroupList.HeaderClicked) -> None:
        if event.column in self._columns:
            self._sort_by(event.column)

    def on_input_changed(self) -> None:
        if self._filter.value != self.view.typed:
            self._show(replace(self.view, typed=self._filter.value))

    def action_end_typing(self) -> None:
        self.set_focus(None)
        self._show(replace(self.view, typed=self._filter.value), self._selected)

    def on_key(self, event: events.Key) -> None:
        if self.focused is self._filter and event.key in ("up", "down"):
            self._table.action_move(1 if event.key == "down" else -1)

    async def on_click(self, event: events.Click) -> None:
        if event.widget is self._note:
            await self.run_action("back" if self.view.parent else "tune")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        view, is_typing = self.view, self.focused is self._filter
        if action == "end_typing":
            return is_typing
        if is_typing:
            return action in ("back", "group_by", "pick_period", "pick_grouping")
        if action == "back":
            return bool(view.parent or self._filter_bar.display or len(self.app.screen_stack) > 1)
        if action == "export" and not self._query.cache_folder:
            return False
        if action == "replay" and view.by != "session":
            return False
        return action not in ("open", "why", "replay", "sort", "reverse", "tune", "export") or bool(
            self._keys
        )

    def action_open(self) -> None:
        if self._selected and self.view.by == "session":
            self._open_session(self._selected, as_replay=False)
        elif self._selected:
            self._show(View("session", parent=self.view, opened=self._selected))

    def action_replay(self) -> None:
        if self._selected:
            self._open_session(self._selected, as_replay=True)

    @work(exclusive=True, group="session")
    async def _open_session(self, key: str, as_replay: bool) -> None:
        query, asked_from = self._query, self.app.screen
        waiting = self.set_timer(0.5, partial(self.notify, "Reading the session…", timeout=2))
        try:
            if as_replay:
                from ctxwatch.widgets.replay import Player  # loads the whole monitor

                page: Screen[None] = Player(await load(lambda _: query.session(key).replay()), query.settings)
            else:
                snapshot = await load(lambda _: query.session(key).snapshot())
                page = PastDetails(
                    snapshot,
                    partial(self._open_session, key, as_replay=True),
                    partial(self._explain_session, key),
                )
            if self.app.screen is asked_from:
                self.app.push_screen(page)
        except UserError as error:
            self.notify(f"Cannot open it: {clean(str(error))}", severity="warning", markup=False)
        finally:
            waiting.stop()

    def action_why(self) -> None:
        query, overview, listing, row = self._query, self._overview, self._listing, self._selected
        if overview and listing and row:
            names = [*self.view.trail, *([] if self.view.by == "session" else [row]), overview.period.name]
            find = partial(query.why, listing.parts[row], overview.period)
            self.app.push_screen(WhyScreen(find, query.session, names))

    def _explain_session(self, key: str) -> None:
        self.app.push_screen(WhyScreen.of_session(key, self._query.session))

    def action_back(self) -> None:
        view = self.view
        if self._filter_bar.display:
            self.set_focus(None)
            self._show(replace(view, typed=""), self._selected)
        elif view.parent:
            self._show(view.parent, view.opened)
        else:
            self.app.pop_screen()

    def action_group_by(self, by: Grouping | None) -> None:
        if by:
            self._show(replace(self.view, by=by))

    def action_regroup(self, places: int) -> None:
        self.action_group_by(GROUPINGS[(GROUPINGS.index(self.view.by) + places) % len(GROUPINGS)])

    def action_pick_grouping(self) -> None:
        choices: dict[str, Grouping] = {by: by for by in GROUPINGS}
        self.app.push_screen(Picker("Group by", choices, self.view.by), self.action_group_by)

    def action_pick_period(self) -> None:
        picker = PeriodPicker(self._period.name if self._period else "", self._query.now)
        self.app.push_screen(picker, self._change_period)

    def _change_period(self, period: Period | None) -> None:
        if period:
            self._period = period
            self._read()

    def action_filter(self) -> None:
        self._filter_bar.display = True
        self.set_focus(self._filter)
        self._note.show(self._notes())
        self._refresh_footer()

    def action_sort(self) -> None:
        self._sort_by(self._columns[(self._columns.index(self._order[0]) + 1) % len(self._columns)])

    def action_reverse(self) -> None:
        self._sort_by(self._order[0])

    def action_tune(self) -> None:
        if self._overview:
            self.app.push_screen(TunePage(self._overview.tune))

    def action_help(self) -> None:
        self.app.push_screen(BrowserHelp(self.app.screen, self._query.settings.alert_levels.pain))

    def action_export(self) -> None:
        """Save the table as CSV in the cache folder, which is private and which `forget` empties."""
        if not (self._listing and self._query.cache_folder):
            return
        path = os.path.join(self._query.cache_folder, f"by-{self.view.by}.csv")
        try:
            with written_privately(path) as file:
                file.write(as_csv([self._listing.groups[key] for key in self._keys], self.view.by).encode())
        except OSError as error:
            self.notify(clean(f"Cannot save {path}: {error.strerror}"), severity="warning", markup=False)
        else:
            self.notify(clean(f"Saved {tilde(path)}"), markup=False, timeout=10)


class HistoryApp(BaseApp):
    """The app that opens on the history browser."""

    # Textual does not load the stylesheet of an app's first screen.
    CSS_PATH = [BaseApp.CSS_PATH, _STYLESHEET]  # type: ignore[assignment]

    def __init__(self, query: BrowserQuery, period: Period | None = None, by: Grouping = "project") -> None:
        super().__init__(query.settings)
        self.browser = Browser(query, period, by)

    def get_default_screen(self) -> Browser:
        return self.browser
