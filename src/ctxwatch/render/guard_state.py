"""Says whether the guard is on and able to act, for `guard` and `doctor`."""

from rich.text import Text

from ctxwatch.figures import local_time
from ctxwatch.render.lines import DANGER, WARNING
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import GuardState

NO_ALERT_COMMAND = (
    "No alert command is set. To hear of a stop when you are away, set `command` under [alerts]."
)


def state_lines(state: GuardState) -> list[Text]:
    """Say whether the guard is on, and then its last fault, if any."""
    if state.problem:
        lines = [Text(f"Not acting: {clean(state.problem)}.", f"bold {DANGER}")]
    else:
        lines = [
            Text("On.", "bold green")
            if state.is_on
            else Text("Off. `ctxwatch guard --on` turns it on.", "bold")
        ]
    if state.is_on and not state.has_alert_command:
        lines.append(Text(NO_ALERT_COMMAND, WARNING))
    if state.fault and state.fault_at:
        lines.append(Text(f"Its last fault, on {local_time(state.fault_at)}: {clean(state.fault)}", WARNING))
    return lines
