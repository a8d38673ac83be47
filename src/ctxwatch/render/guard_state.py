"""Says whether the guard is on and able to act, for `guard` and `doctor`."""

from rich.text import Text

from ctxwatch.figures import counted, local_time
from ctxwatch.render.lines import DANGER, WARNING
from ctxwatch.render.runs import why_unguarded
from ctxwatch.safe_text import clean, shorten
from ctxwatch.snapshot import GuardState, UnguardedSession

_SESSIONS_NAMED = 3
NO_ALERT_COMMAND = (
    "No alert command is set. To hear of a stop when you are away, set `command` under [alerts]."
)


def state_lines(state: GuardState) -> list[Text]:
    """Say whether the guard is on, and then where it did not act and its last fault, if any."""
    if state.problem:
        lines = [Text(f"Not acting: {clean(state.problem)}.", f"bold {DANGER}")]
    elif state.unguarded:
        sessions = counted(len(state.unguarded), "session")
        lines = [Text(f"On, but {sessions} went unguarded in the last day.", f"bold {DANGER}")]
    elif state.is_on:
        lines = [Text("On.", "bold green")]
    else:
        lines = [Text("Off. `ctxwatch guard --on` turns it on.", "bold")]
    for why in sorted({session.why for session in state.unguarded}):
        lines.append(Text(_unguarded([each for each in state.unguarded if each.why == why]), WARNING))
    if state.is_on and not state.has_alert_command:
        lines.append(Text(NO_ALERT_COMMAND, WARNING))
    if state.fault and state.fault_at:
        lines.append(Text(f"Its last fault, on {local_time(state.fault_at)}: {clean(state.fault)}", WARNING))
    return lines


def _unguarded(sessions: list[UnguardedSession]) -> str:
    """Name the latest of the sessions that are unguarded for one reason, and give the reason."""
    names = [f"{shorten(each.title, 30)} ({each.id[:8]})" for each in sessions[:_SESSIONS_NAMED]]
    more = f" and {len(sessions) - len(names):,} more" if len(sessions) > len(names) else ""
    return f"Unguarded: {', '.join(names)}{more}. {why_unguarded(sessions[0].why)}"
