"""The replay screen: the monitor on a recorded session, with the controls of a player."""

from dataclasses import replace

from textual.binding import Binding

from ctxwatch.monitor.replay_feed import Replay
from ctxwatch.monitor.text.screen import playback_line
from ctxwatch.render.lines import Lines
from ctxwatch.settings.settings import Settings
from ctxwatch.widgets.base_app import BaseApp
from ctxwatch.widgets.handoff import COPY
from ctxwatch.widgets.monitor import MUTE, OPEN, Monitor
from ctxwatch.widgets.page import BACK


class Player(Monitor, inherit_bindings=False):
    """The monitor on a recorded session, with keys to pause, seek and change speed."""

    SHARED = [
        Binding("space", "control('toggle')", "pause", tooltip="Pause or play"),
        Binding(
            "plus,equals_sign", "control('change_speed', True)", "speed", key_display="+/-", tooltip="Faster"
        ),
        Binding("minus", "control('change_speed', False)", show=False, tooltip="Slower"),
        Binding("right,l", "control('seek', 1)", "seek", key_display="←/→", tooltip="On by a twentieth"),
        Binding("left,h", "control('seek', -1)", show=False, tooltip="Back by a twentieth"),
        Binding("full_stop", "control('step', 1)", "step", key_display=",/.", tooltip="On one call"),
        Binding("comma", "control('step', -1)", show=False, tooltip="Back one call"),
        Binding("end", "control('seek', 20)", show=False, tooltip="To the end"),
        Binding("home", "control('seek', -20)", show=False, tooltip="To the start"),
        replace(MUTE, show=False),
    ]
    BINDINGS = [BACK, *SHARED, OPEN, COPY]
    TICK_SECONDS = 0.2

    def __init__(self, replay: Replay, settings: Settings) -> None:
        super().__init__(replay, settings)
        self._replay = replay

    def bottom_lines(self, width: int) -> Lines:
        replay = self._replay
        return [playback_line(replay.is_playing, replay.speed, replay.position, replay.progress, width)]

    def action_control(self, name: str, *arguments: int) -> None:
        getattr(self._replay, name)(*arguments)
        self.poll_now()


class ReplayApp(BaseApp):
    """The app that opens on a replay."""

    def __init__(self, replay: Replay, settings: Settings) -> None:
        super().__init__(settings)
        self._replay = replay

    def get_default_screen(self) -> Player:
        return Player(self._replay, self.settings)
