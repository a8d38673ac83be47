"""Copies text to this machine's clipboard, if the user sits at this machine, and checks that it is there.

pyperclip runs in a child process, because the tools that it calls can hang or print over the screen, and
because on Linux the tool that holds the text has to outlive this terminal.
"""

import os
import subprocess
import sys
import time
from collections.abc import Mapping

from ctxwatch.errors import UserError
from ctxwatch.system.processes import end_with_children
from ctxwatch.system.terminals import tmux

_SSH_VARIABLES = ("SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY")
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY")
_TIMEOUT_SECONDS = 5
_PAUSES_SECONDS = (0, 0.05, 0.2)  # xclip can return before it holds the text


def copy_locally(text: str) -> bool:
    """Return whether the text is now on the user's clipboard. Over ssh, nothing is tried."""
    import psutil  # not needed for the first frame

    try:
        terminal = _terminal_environment()
        if any(terminal.get(name) for name in _SSH_VARIABLES):
            return False
        environment = {name: value for name, value in os.environ.items() if name not in _DISPLAY_VARIABLES}
        environment |= {name: terminal[name] for name in _DISPLAY_VARIABLES if name in terminal}
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],  # -P keeps the working directory off the module path
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environment | {"LC_ALL": "en_US.UTF-8"},  # pbcopy takes its encoding from the locale
            start_new_session=True,
        ) as copier:
            try:
                copier.communicate(text.encode(), _TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                end_with_children(copier.pid)
    except (OSError, psutil.Error, UserError):
        return False
    return copier.returncode == 0


def _terminal_environment() -> Mapping[str, str]:
    """Return the environment of the user's terminal. A tmux pane's own is that of whoever first opened it."""
    import psutil  # not needed for the first frame

    client = tmux.client_pid() if tmux.is_inside() else None
    return psutil.Process(client).environ() if client else os.environ


def _copy_and_check(text: str) -> bool:
    """pyperclip does not notice when its tool fails, so the text is read back."""
    import pyperclip

    pyperclip.copy(text)
    for pause in _PAUSES_SECONDS:
        time.sleep(pause)
        if pyperclip.paste().splitlines() == text.splitlines():
            return True
    return False


if __name__ == "__main__":
    sys.exit(0 if _copy_and_check(sys.stdin.buffer.read().decode()) else 1)
