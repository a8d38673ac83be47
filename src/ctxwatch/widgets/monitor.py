"""The monitor's main screen. It polls for snapshots off the event loop, even under another screen."""

import asyncio
import math
import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding

from ctxwatch.economics.alerts import Alert
from ctxwatch.engine.feed import Feed
from ctxwatch.errors import UserError
from ctxwatch.monitor.follow import Follower
from ctxwatch.monitor.text import away, wants
from ctxwatch.monitor.text.banner import KEYS_IN_USE
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.layout import GridRow, entry_below
from ctxwatch.monitor.text.screen import order_note, screen
from ctxwatch.render.lines import Lines
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import LIVE_SECONDS, Day, Outcome, Plan, Session, Snapshot
from ctxwatch.system.terminals import tmux
from ctxwatch.system.terminals.registry import terminal_here
from ctxwatch.widgets.alarm import Alarm
from ctxwatch.widgets.base_screen import BaseScreen
from ctxwatch.widgets.board import Board
from ctxwatch.widgets.clipboard import copy_resume_command
from ctxwatch.widgets.details import WHY, LiveDetails, WhyAsked
from ctxwatch.widgets.handoff import COPY, HandOff
from ctxwatch.widgets.line_view import LineView
from ctxwatch.widgets.page import FittedFooter
from ctxwatch.widgets.pane_visits import LOOK_SECONDS, PaneWatch, pane_of, place_of
from ctxwatch.widgets.session_list import SessionList

if TYPE_CHECKING:
    from ctxwatch.widgets.restarts import Restarts

OPEN = Binding("enter", "details", "details", key_display="enter", tooltip="Open its details")
MUTE = Binding("m", "mute", "mute", tooltip="Mute its banner and alerts until it next restarts")
_NEXT = Binding("n", "next", "next", tooltip="Next session that needs you, then those that are done")
_GO = Binding("g", "go_to_pane", "go", tooltip="Go to the pane that runs it")
_WHERE = Binding("g", "show_place", "where", tooltip="Show its folder, terminal and tty")
_RESTART = Binding("x", "restart", "restart", tooltip="Compact or clear it. You press Enter in its pane")
_IN_FOOTER = (_NEXT, _GO, _WHERE, _RESTART)
_SECOND_DIGIT_SECONDS = 1.0
_PLACE_SECONDS = 15


class Monitor(BaseScreen[None]):
    """The screen of live sessions: a header, the banner and a panel for each."""

    SHARED: ClassVar[list[Binding]] = [  # these work in the details too
        Binding("right,l", "move(1)", show=False, tooltip="Next session"),
        Binding("left", "move(-1)", show=False, tooltip="Previous session"),
        *(
            Binding(str(digit), f"digit({digit})", show=False, tooltip="Jump to the session with that number")
            for digit in range(10)
        ),
        *_IN_FOOTER,
        MUTE,
        Binding("r", "resume", show=False, tooltip="Copy the command that resumes a closed session"),
    ]
    BINDINGS = [
        *_IN_FOOTER,
        OPEN,
        WHY,
        Binding("h", "app.history", "history", tooltip="Browse the history"),
        Binding("j,down", "move_down(1)", "switch", key_display="j/k", tooltip="The session below"),
        Binding("k,up", "move_down(-1)", show=False, tooltip="The session above"),
        Binding("tab", "move(1)", show=False),
        Binding("shift+tab", "move(-1)", show=False),
        COPY,
        Binding("a", "away", "away", tooltip="List the jobs that ended while you were away"),
        Binding("v", "toggle_list", "list", tooltip="Switch between the panels and a plain list"),
        Binding("s", "sort", "sort", tooltip="Sort by urgency, number, dollars avoidable, cost or activity"),
        *(binding for binding in SHARED if binding not in _IN_FOOTER),
        Binding("escape", "close_menu", show=False),
    ]
    TICK_SECONDS = 1.0

    def __init__(self, feed: Feed, settings: Settings) -> None:
        super().__init__()
        self.snapshot: Snapshot | None = None
        self.session_list, self._as_list = SessionList(), False
        self._feed, self._alarm = feed, Alarm(self, settings)
        self._follower = Follower(feed, self.TICK_SECONDS)
        self._board, self._bottom = Board(on_resized=self.redraw), LineView()
        self._grid: Sequence[GridRow] = ()  # as last drawn, so that the keys move through what is seen
        self._pane_watch, self._terminal = PaneWatch(), terminal_here()
        self._is_present = settings.at is None
        self._menu_for: str | None = None  # the key of the session whose restarts are on offer
        self._has_restarted = False
        self._typed, self._typed_at = 0, -math.inf  # a session's number, which may have more digits to come

    def compose(self) -> ComposeResult:
        yield from (self._board, self._bottom, FittedFooter())

    def on_mount(self) -> None:
        for rack in self.query("ToastRack"):  # the last child is painted over the others
            self.move_child(rack, after=-1)
        self.run_worker(self._follow())
        if isinstance(self._terminal, tmux.Tmux):
            self.set_interval(LOOK_SECONDS, lambda: self.run_worker(self._notice_visits(), group="visits"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Offer only the keys that can work here."""
        offered = {
            "go_to_pane": self._terminal is not None,
            "show_place": self._terminal is None,
            "restart": self._is_present,
        }
        return offered.get(action, True)

    @cached_property
    def _advice_keys(self) -> str:
        """The keys that advice can name: `c`, `g` and `x`, as far as they work on this screen."""
        bindings = Binding.make_bindings(self.BINDINGS)
        named = (key for key in bindings if key.action in (COPY.action, _GO.action, _RESTART.action))
        return "".join(key.key for key in named if self.check_action(key.action, ()))

    @cached_property
    def _restarts(self) -> "Restarts":
        from ctxwatch.widgets.restarts import Restarts  # not needed for the first frame

        return Restarts(self, self._feed, self._terminal)

    def on_unmount(self) -> None:
        self._follower.stop()

    async def _follow(self) -> None:
        async for snapshot in self._follower.snapshots():
            if self.snapshot is None:  # only now, so the first frame need not wait
                self.call_after_refresh(self._recall_outcomes)
            self.snapshot = snapshot
            self.session_list.update(snapshot, hold=not self.is_active)
            if self._has_restarted:
                self._restarts.report_notes()
            self.redraw()
            # A session that is kept only for its outcome comes after start-up, and its alerts would be stale.
            silent = {each.key for each in snapshot.outcomes if snapshot.at - each.at > LIVE_SECONDS}
            self._alarm.check(snapshot, silent.union(self.session_list.muted), self._is_in_view)

    def _recall_outcomes(self) -> None:
        self._feed.engine.recall_outcomes()
        self.poll_now()

    def _is_in_view(self, alert: Alert) -> bool:
        """Tell whether the screen already shows what an alert is about."""
        if alert.kind == "rate":  # no screen shows the limit that was passed
            return False
        entries = self.session_list.entries
        entry = next((entry for entry in entries if entry.session.key == alert.event.subject), None)
        if self._open_details():
            return entry is not None and entry.selected
        if not self.is_active:
            return False
        return isinstance(alert.about, Plan | Day) or (entry is not None and self._board.shows(entry.number))

    def _open_details(self) -> LiveDetails | None:
        page = self.app.screen
        return page if isinstance(page, LiveDetails) and page.monitor is self else None

    def notify(self, message: str, **options: Any) -> None:
        self.app.clear_notifications()  # toasts that piled up would take the sessions' rows
        super().notify(message, **options)

    def poll_now(self) -> None:
        self._follower.poll_now()

    def redraw(self) -> None:
        if not (self.snapshot and self.app.screen_stack):
            return
        if details := self._open_details():
            details.redraw()
        elif self.app.screen is self:
            width, height = self._board.size
            self.session_list.fit(width, height)
            self._bottom.show(self.bottom_lines(width))
            if width and height:
                keys = KEYS_IN_USE if self.menu_entry() else self._advice_keys
                drawn = screen(self.session_list.entries, self.snapshot, width, height, self._as_list, keys)
                self._grid = drawn.grid
                self._board.show(drawn.rows)

    def on_screen_resume(self) -> None:
        self._feed.engine.pinned = self._menu_for = None
        self.redraw()

    def bottom_lines(self, width: int) -> Lines:
        if entry := self.menu_entry():
            return self._restarts.menu_lines(entry, width)
        notes = self._restarts.note_lines(width) if self._has_restarted else []
        return [*notes, *order_note(self.session_list.order)]

    def menu_entry(self) -> SessionEntry | None:
        """Return the session whose menu of restarts is open. The menu closes once another is selected."""
        entry = self.session_list.selected
        if not entry or entry.session.key != self._menu_for:
            self._menu_for = None
        return entry if self._menu_for else None

    def set_floor(self, key: str, floor: int | None) -> None:
        self._feed.engine.set_floor(key, floor)
        self.poll_now()

    def _visit(self, session: Session, is_glance: bool = False) -> None:
        """Record that the user has seen what a session wants.

        A blocked session stays stalled, so a glance at its details or its pane does not count.
        """
        if session.want and not session.want.is_seen and not (is_glance and session.waiting_for):
            self._feed.engine.visits.note(session.key, session.want.visit)
            self.poll_now()

    async def _notice_visits(self) -> None:
        if not (self.snapshot and any(entry.unseen_want for entry in self.session_list.entries)):
            self._pane_watch.forget()
            return
        for session in await self._pane_watch.visited(self.snapshot.sessions):
            self._visit(session, is_glance=True)

    def action_move(self, by: int) -> None:
        self.session_list.move(by)
        self.redraw()

    def action_move_down(self, by: int) -> None:
        selected = self.session_list.selected
        if selected and (entry := entry_below(self._grid, selected.number, by)):
            self.action_jump(entry.number)

    def on_mouse_scroll_down(self) -> None:
        self.action_move_down(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move_down(-1)

    def action_click(self, number: int, is_panel: bool) -> None:
        if is_panel and (entry := self.session_list.selected) and entry.number == number:
            self.action_details()
        else:
            self.action_jump(number)

    def action_jump(self, number: int) -> None:
        self.session_list.jump(number)
        self.redraw()

    async def action_digit(self, digit: int) -> None:
        """Choose from the menu, or else jump to that session. A quick second digit can extend the number."""
        if entry := self.menu_entry():
            await self._restart(entry, digit)
            return
        longer, now = 10 * self._typed + digit, time.monotonic()
        exists = any(entry.number == longer for entry in self.session_list.entries)
        self._typed = longer if exists and now - self._typed_at < _SECOND_DIGIT_SECONDS else digit
        self._typed_at = now
        self.action_jump(self._typed)

    def action_next(self) -> None:
        if not self.session_list.next_in_need():
            self.notify("No session needs you.", timeout=2)
        self.redraw()

    def action_toggle_list(self) -> None:
        self._as_list = not self._as_list
        self.redraw()

    def action_sort(self) -> None:
        self.session_list.next_order()
        self.redraw()

    def action_mute(self) -> None:
        self.session_list.toggle_mute()
        self.redraw()

    def action_details(self) -> None:
        if self.snapshot and (entry := self.session_list.selected):
            self.session_list.jump(entry.number)
            self._feed.engine.pinned = entry.session.key
            self._visit(entry.session, is_glance=True)
            self.app.push_screen(LiveDetails(self, entry, self.snapshot))

    def action_why(self) -> None:
        if entry := self.session_list.selected:
            self.post_message(WhyAsked(entry.session.key))

    def action_hand_off(self) -> None:
        if self.snapshot and (entry := self.session_list.selected):
            # Just after a clear, the work to hand over is in the session before.
            cleared = entry.session.follows if not entry.session.calls else None
            earlier = (session for session in self.snapshot.sessions if session.key == cleared)
            self.app.push_screen(HandOff(next(earlier, entry.session)))

    async def action_go_to_pane(self) -> None:
        if not (self.snapshot and self._terminal and (entry := self.session_list.selected)):
            return
        self.session_list.jump(entry.number)
        session, sessions = entry.session, self.snapshot.sessions
        try:
            pane = await asyncio.to_thread(pane_of, self._terminal, session, sessions)
            await asyncio.to_thread(self._terminal.focus, pane.id)
        except UserError as error:
            message = f"Cannot go to its pane. {clean(str(error))}"
            if session.status != "closed":
                message += f" Look in {await asyncio.to_thread(place_of, session, sessions)}."
            if session.resume:
                message += " r copies the command that resumes it."
            self.notify(message, severity="warning", timeout=_PLACE_SECONDS, markup=False)
        else:
            self._arrive_at(session)

    def _arrive_at(self, session: Session) -> None:
        self._visit(session)
        if tmux.is_in_popup():  # which would hide the pane
            self.app.exit()

    async def action_show_place(self) -> None:
        if self.snapshot and (entry := self.session_list.selected):
            place = await asyncio.to_thread(place_of, entry.session, self.snapshot.sessions)
            verb = "It is closed, and ran" if entry.session.status == "closed" else "It runs"
            self.notify(f"{verb} in {place}.", timeout=_PLACE_SECONDS, markup=False)

    def action_restart(self) -> None:
        if self.menu_entry():
            self.action_close_menu()
        elif entry := self.session_list.selected:
            if entry.session.status == "closed":
                self.notify("It is closed. c copies its hand-off note, for a new session.")
            elif not entry.session.calls:
                self.notify("It has made no call yet, so there is nothing to restart.")
            else:
                self.app.clear_notifications()
                self._menu_for = entry.session.key
                self.action_jump(entry.number)

    def action_close_menu(self) -> None:
        self._menu_for = None
        self.redraw()

    async def _restart(self, entry: SessionEntry, key: int) -> None:
        self.action_close_menu()
        self._has_restarted = True
        if await self._restarts.choose(entry, key):
            self._arrive_at(entry.session)
        self.redraw()

    async def action_resume(self) -> None:
        if entry := self.session_list.selected:
            session = entry.session
            price = "".join(f"{price.capitalize()}." for price in wants.price_of_coming_back(session)[:1])
            is_running = session.status in ("busy", "waiting") or session.pid is not None
            await copy_resume_command(self, session.resume, price, is_running)

    def action_away(self) -> None:
        from ctxwatch.widgets.away import AwayList  # not needed for the first frame

        if not (self.snapshot and (outcomes := self.snapshot.outcomes)):
            is_read = self.snapshot and not self.snapshot.loading
            self.notify("No session has ended in the last day." if is_read else "Still reading.", timeout=2)
            return
        listed = away.to_report(outcomes) if any(outcome.is_news for outcome in outcomes) else outcomes
        self._feed.engine.visits.note_list(self.snapshot.at)
        self.poll_now()
        self.app.push_screen(AwayList({outcome.key: outcome for outcome in listed}, self._visit_outcome))

    def _visit_outcome(self, outcome: Outcome) -> Outcome:
        if not (outcome.want and outcome.needs_visit):
            return outcome
        self._feed.engine.visits.note(outcome.key, outcome.want.visit)
        self.poll_now()
        return replace(outcome, want=replace(outcome.want, is_seen=True))

    def note_key(self) -> None:
        """Record that the user is here."""
        if self.snapshot:
            self._feed.engine.visits.note_key(self.snapshot.at)
