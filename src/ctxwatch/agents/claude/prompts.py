"""Tells what a person typed from what the client sends in their place."""

import re
import zlib
from collections.abc import Container

SCHEDULING_TOOLS = frozenset({"CronCreate", "ScheduleWakeup"})
_FROM_THE_CLIENT = (
    "<task-notification",
    "<teammate-message",
    "<local-command-",
    "<bash-std",
    "<system-reminder",
    "<ide_",
    "[Request interrupted",
    "Caveat: The messages below",
    "Stop hook feedback",
)
_PREFACES = r"(?s)(?:\s*<(system-reminder|ide_\w+)>.*?</\1>)+"  # these can stand in front of what was typed
_PLACEHOLDER = 0  # for a scheduled text such as <<autonomous-loop>>, which the client expands to a page


def is_from_the_client(text: str) -> bool:
    if text.lstrip().startswith(("<system-reminder", "<ide_")):
        text = re.sub(_PREFACES, "", text, count=1)
        if not text.strip():
            return True
    return text.lstrip().startswith(_FROM_THE_CLIENT)


def checksum(text: str) -> int:
    return _PLACEHOLDER if text.startswith("<<") else zlib.crc32(text.strip().encode(errors="replace"))


def is_automatic(text: str, scheduled: Container[int]) -> bool:
    """Tell whether it is the client's, or a text that the session scheduled, which a person can type too."""
    is_expanded = _PLACEHOLDER in scheduled and text.startswith("# ") and "loop" in text.partition("\n")[0]
    return is_from_the_client(text) or checksum(text) in scheduled or is_expanded
