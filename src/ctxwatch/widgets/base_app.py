"""The base class of ctxwatch's Textual apps, and the help page that they share."""

import asyncio
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from textual.app import App, SystemCommand
from textual.binding import ActiveBinding, Binding
from textual.keys import format_key
from textual.screen import Screen

from ctxwatch.monitor.text.help import help_page
from ctxwatch.settings.settings import Settings
from ctxwatch.system.terminal import on_ending, outlast_hang_up
from ctxwatch.widgets import themes
from ctxwatch.widgets.page import Page
from ctxwatch.widgets.pop_up import Palette

_HANG_UP_CHECK_SECONDS = 1


def _keys_by_effect(screen: Screen[object]) -> dict[str, list[ActiveBinding]]:
    """Group a screen's bindings by tooltip, for the help and the palette. Those with none are left out."""
    effects: dict[str, list[ActiveBinding]] = {}
    for key in screen.active_bindings.values():
        if key.tooltip:
            effects.setdefault(key.tooltip, []).append(key)
    return effects


class Help(Page):
    """The page that explains another screen's keys and figures."""

    BINDINGS = [Binding("question_mark,enter", "app.pop_screen", show=False)]

    def __init__(self, about: Screen[object], pain: float) -> None:
        super().__init__()
        self._pain = pain
        self._keys = {
            effect: [format_key(key.binding.key).replace("⏎", "enter") for key in keys]
            for effect, keys in _keys_by_effect(about).items()
        }

    def redraw(self) -> None:
        self.body.show(help_page(self._keys, max(16, self.size.width - self.MARGINS), self._pain))


class BaseApp(App[None], inherit_bindings=False):
    """An app with ctxwatch's theme, help and command palette, which exits on a signal or a hang-up."""

    TITLE = "ctxwatch"
    CSS_PATH = Path(__file__).with_name("ctxwatch.tcss")
    ALLOW_SELECT = False
    AUTO_FOCUS = None
    BINDINGS = [
        Binding("question_mark", "help", "help", tooltip="Help"),
        Binding("ctrl+p", "command_palette", show=False, tooltip="Find a command by name"),
        Binding("q", "quit", "quit", tooltip="Quit"),
        Binding("ctrl+c,ctrl+q", "quit", show=False, priority=True),
    ]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.animation_level = "none"
        self.ansi_theme_dark, self.ansi_theme_light = themes.DARK, themes.LIGHT
        for theme in themes.THEMES:
            self.register_theme(theme)
        self.theme = themes.theme_name(settings.theme)

    def run(self, **options: Any) -> None:
        outlast_hang_up()
        return super().run(**options)

    def on_mount(self) -> None:
        if not self.is_headless:
            loop = asyncio.get_running_loop()
            on_ending(lambda: loop.is_closed() or loop.call_soon_threadsafe(self.exit))
            self.run_worker(self._exit_with_the_terminal())

    async def _exit_with_the_terminal(self) -> None:
        """Exit once the terminal has gone.

        SIGHUP does not always come, and Textual would read the dead terminal in a busy loop.
        """
        while os.isatty(1):
            await asyncio.sleep(_HANG_UP_CHECK_SECONDS)
        self.exit()

    def get_system_commands(self, screen: Screen[object]) -> Iterator[SystemCommand]:
        for effect, keys in _keys_by_effect(screen).items():
            if len({key.binding.action for key in keys}) == 1 and keys[0].binding.action != "command_palette":
                action = partial(self.run_action, keys[0].binding.action, keys[0].node)
                yield SystemCommand(effect, self.get_key_display(keys[0].binding), action)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "pop_screen" or len(self.screen_stack) > 1

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, Palette):
            self.push_screen(Palette())

    def action_help(self) -> None:
        self.push_screen(Help(self.screen, self.settings.alert_levels.pain))
