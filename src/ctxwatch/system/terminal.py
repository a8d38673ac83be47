"""The escape sequence with which a terminal shows a desktop notification."""

import os

from ctxwatch.text import clean

_LONGEST = 240
_NAMING_VARIABLES = ("TERM", "TERM_PROGRAM", "LC_TERMINAL")
_READ_OSC_777 = ("foot", "rxvt", "konsole", "vte")


def own_name() -> str:
    """All that the environment calls this terminal."""
    versioned = [name for name in ("KONSOLE_VERSION", "VTE_VERSION") if name in os.environ]
    return " ".join([*(os.environ.get(name, "") for name in _NAMING_VARIABLES), *versioned])


def notification(terminal: str, text: str) -> str:
    """Over ssh most terminals go unnamed. They get iTerm2's sequence, which others read or ignore."""
    body, name = clean(text)[:_LONGEST], terminal.lower()
    if name.startswith(("linux", "dumb")):  # these would print it
        return ""
    if "kitty" in name:
        return f"\x1b]99;;ctxwatch: {body}\x1b\\"
    if any(known in name for known in _READ_OSC_777):
        return f"\x1b]777;notify;ctxwatch;{body.replace(';', ',')}\x1b\\"
    return f"\x1b]9;ctxwatch: {body}\a"  # the prefix also keeps it from starting with a subcommand's number
