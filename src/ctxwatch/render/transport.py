"""The replay's position and controls."""

from rich.text import Text

from ctxwatch.render.figures import local_time
from ctxwatch.render.lines import ACCENT, FRAME, MUTED


def transport_line(playing: bool, speed: float, at: float, progress: float, width: int) -> Text:
    state = Text.assemble((" ▶ " if playing else " ‖ ", f"bold {ACCENT}"), f"{speed:g}× ".ljust(6))
    state.append(local_time(at, "%b %d %H:%M:%S "), MUTED)
    room = max(0, width - state.cell_len - 1)
    done = round(progress * room)
    return Text.assemble(state, ("━" * done, ACCENT), ("─" * (room - done), FRAME))
