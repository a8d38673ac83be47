"""Tells what a person typed from the text that Claude Code itself sends as a user message."""

import re
import zlib
from collections.abc import Container

from ctxwatch.ledger.call import LABEL_LENGTH, Opener

SCHEDULING_TOOLS = frozenset({"CronCreate", "ScheduleWakeup"})
_HOOK_FEEDBACK = "Stop hook feedback"
_OPENERS: dict[str, Opener] = {
    "<task-notification": "notification",
    "<teammate-message": "agent",
    _HOOK_FEEDBACK: "hook",
}
_FROM_THE_CLIENT = (
    *_OPENERS,
    "<local-command-",
    "<bash-std",
    "<system-reminder",
    "<ide_",
    "[Request interrupted",
    "Caveat: The messages below",
)
_PREFACES = r"(?s)^(?:\s*<(system-reminder|ide_\w+)>.*?</\1>)+"  # these can stand in front of what was typed
_PLACEHOLDER = 0  # for a scheduled text such as <<autonomous-loop>>, which the client expands to a page


def is_from_the_client(text: str) -> bool:
    rest = _without_prefaces(text)
    return rest.startswith(_FROM_THE_CLIENT) if rest else bool(text.strip())


def checksum(text: str) -> int:
    return _PLACEHOLDER if text.startswith("<<") else zlib.crc32(text.strip().encode(errors="replace"))


def is_automatic(text: str, scheduled: Container[int]) -> bool:
    """Tell whether a text is the client's own, or matches a prompt that the session scheduled."""
    is_expanded = _PLACEHOLDER in scheduled and text.startswith("# ") and "loop" in text.partition("\n")[0]
    return is_from_the_client(text) or checksum(text) in scheduled or is_expanded


def ends_a_command(text: str) -> bool:
    """Tell whether the client has dealt with what was typed before, so that the model need not."""
    return _without_prefaces(text).startswith(("<local-command-std", "[Request interrupted"))


def opener_of(text: str) -> Opener:
    """Return the kind of turn that one of the client's own texts begins, if any."""
    text = _without_prefaces(text)
    return next((opener for start, opener in _OPENERS.items() if text.startswith(start)), "")


def words_in(text: str) -> str:
    """Return the start of a message as its sender would know it, without the client's wrapping."""
    text = _without_prefaces(text)
    if text.startswith("<command-"):
        return f"{_inside('command-name', text)} {_inside('command-args', text)}".strip()
    if text.startswith("<task-notification"):
        return _inside("summary", text)
    if text.startswith(("<teammate-message", "<bash-input", "<pasted_content")):
        return text.partition(">")[2].partition("</")[0]
    return text.removeprefix(f"{_HOOK_FEEDBACK}:")


def command_in(text: str) -> str:
    """Name the command or skill in a line. One that a subagent preloads has no slash."""
    return _inside("command-name", text[: 4 * LABEL_LENGTH]).removeprefix("/")


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2][:LABEL_LENGTH].partition("</")[0]


def _without_prefaces(text: str) -> str:
    text = text.lstrip()
    return re.sub(_PREFACES, "", text).lstrip() if text.startswith(("<system-reminder", "<ide_")) else text
