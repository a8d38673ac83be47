"""The monitor: polls the feed off the event loop, and hands each snapshot to the screen in view."""

import asyncio
import signal
import time
from contextlib import suppress

from textual.app import App
from textual.binding import Binding

from ctxwatch.agents.watcher import watch
from ctxwatch.engine.feed import Feed
from ctxwatch.errors import UserError
from ctxwatch.render.lines import Lines
from ctxwatch.render.overview import key_hints
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Snapshot
from ctxwatch.system.tmux import go_to_pane, is_in_popup
from ctxwatch.text import clean
from ctxwatch.widgets import themes
from ctxwatch.widgets.alarm import Alarm
from ctxwatch.widgets.details import Details
from ctxwatch.widgets.help import Help
from ctxwatch.widgets.overview import Overview
from ctxwatch.widgets.page import Hints, Page
from ctxwatch.widgets.seating import Seating


class MonitorApp(App[None]):
    TITLE = "ctxwatch"
    CSS_PATH = "ctxwatch.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("q,ctrl+c", "quit", priority=True),
        Binding("tab", "move(1)", priority=True),
        Binding("shift+tab", "move(-1)", priority=True),
        Binding("right,l", "move(1)"),
        Binding("left,h", "move(-1)"),
        *(Binding(str(number), f"jump({number})") for number in range(1, 10)),
        Binding("m", "mute"),
        Binding("g", "go_to_pane"),
        Binding("question_mark", "help"),
    ]
    TICK_SECONDS = 1.0

    def __init__(self, feed: Feed, settings: Settings) -> None:
        super().__init__()
        self.snapshot: Snapshot | None = None
        self.seating = Seating()
        self._feed = feed
        self._alarm = Alarm(self, settings)
        self._stale = asyncio.Event()
        self._stopping = asyncio.Event()
        self.ansi_theme_dark, self.ansi_theme_light = themes.DARK, themes.LIGHT
        for theme in themes.THEMES:
            self.register_theme(theme)
        self.theme = themes.THEME_NAMES[settings.theme]

    def get_default_screen(self) -> Overview:
        return Overview(self)

    def on_mount(self) -> None:
        for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(ending, self.exit)
        self.run_worker(self._follow())

    def on_unmount(self) -> None:
        self._stopping.set()

    async def _follow(self) -> None:
        await self._poll()
        # Setting the watches takes a while on a large history, so the first frame goes ahead of it.
        self.set_timer(0.2, self._start_watching)
        while True:
            if not (self.snapshot and self.snapshot.loading):
                with suppress(TimeoutError):
                    async with asyncio.timeout(self.TICK_SECONDS - time.time() % self.TICK_SECONDS):
                        await self._stale.wait()
            await self._poll()

    def _start_watching(self) -> None:
        catalog = self._feed.engine.catalog
        self.run_worker(watch([*catalog.folders, *catalog.files], self._files_changed, self._stopping))

    def _files_changed(self, paths: set[str]) -> None:
        self._feed.engine.hint(paths)
        self.poll_now()

    def poll_now(self) -> None:
        self._stale.set()

    async def _poll(self) -> None:
        self._stale.clear()
        self.snapshot = await asyncio.to_thread(self._feed.poll)
        self.seating.update(self.snapshot)
        self._alarm.check(self.snapshot, self.seating.muted)
        self.redraw()

    def redraw(self) -> None:
        if self.screen_stack and isinstance(self.screen, Page):
            self.screen.redraw()

    def footer(self, hints: Hints, width: int, aside: str = "") -> Lines:
        return [key_hints(hints, width, aside)]

    def set_floor(self, path: str, floor: int | None) -> None:
        self._feed.engine.set_floor(path, floor)
        self.poll_now()

    def action_move(self, by: int) -> None:
        self.seating.move(by)
        self.redraw()

    def action_jump(self, number: int) -> None:
        self.seating.jump(number)
        self.redraw()

    def action_mute(self) -> None:
        self.seating.toggle_mute()
        self.redraw()

    def action_details(self) -> None:
        if self.seating.selected:
            self.seating.settle()
            self.push_screen(Details(self))

    def action_help(self) -> None:
        self.push_screen(Help(self, replaying=False))

    async def action_go_to_pane(self) -> None:
        seat = self.seating.selected
        if seat is None:
            return
        try:
            if seat.session.pid is None:
                raise UserError(
                    f"No running {seat.session.dialect.product} process has claimed this session."
                )
            await asyncio.to_thread(go_to_pane, seat.session.pid)
            if is_in_popup():  # which would hide the pane
                self.exit()
        except UserError as error:
            self.notify(f"Cannot go to its pane. {clean(str(error))}", severity="warning", markup=False)
