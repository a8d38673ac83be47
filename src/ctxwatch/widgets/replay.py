"""The monitor, with the controls of a player."""

from textual.binding import Binding

from ctxwatch.engine.replay import Replay
from ctxwatch.render.lines import Lines
from ctxwatch.render.transport import transport_line
from ctxwatch.settings.settings import Settings
from ctxwatch.widgets.app import MonitorApp
from ctxwatch.widgets.help import Help
from ctxwatch.widgets.page import Hints

_HINTS: Hints = [(0, "space", "pause"), (1, "+/-", "speed"), (2, ",/.", "step"), (1, "←/→", "seek")]
_FOR_SEVERAL_SESSIONS = ("switch", "sort", "mute", "go to pane", "next")


class ReplayApp(MonitorApp):
    BINDINGS = [
        Binding("space", "toggle_playing"),
        Binding("plus,equals_sign", "change_speed(True)"),
        Binding("minus", "change_speed(False)"),
        Binding("full_stop", "step(1)"),
        Binding("comma", "step(-1)"),
        Binding("right,l", "seek(1)"),
        Binding("left,h", "seek(-1)"),
        Binding("end", "seek(20)"),
        Binding("home", "seek(-20)"),
    ]
    TICK_SECONDS = 0.2

    def __init__(self, replay: Replay, settings: Settings) -> None:
        super().__init__(replay, settings)
        self._replay = replay

    def footer(self, hints: Hints, width: int, aside: str = "") -> Lines:
        replay = self._replay
        others = [
            (rank * 3, key, effect) for rank, key, effect in hints if effect not in _FOR_SEVERAL_SESSIONS
        ]
        transport = transport_line(replay.is_playing, replay.speed, replay.position, replay.progress, width)
        return [transport, *super().footer([*_HINTS, *others], width)]

    def action_toggle_playing(self) -> None:
        self._replay.toggle()
        self.poll_now()

    def action_change_speed(self, faster: bool) -> None:
        self._replay.change_speed(faster)
        self.poll_now()

    def action_step(self, calls: int) -> None:
        self._replay.step(calls)
        self.poll_now()

    def action_seek(self, twentieths: int) -> None:
        self._replay.seek(twentieths)
        self.poll_now()

    def action_help(self) -> None:
        self.push_screen(Help(self, replaying=True))
