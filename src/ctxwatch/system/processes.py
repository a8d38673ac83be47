"""Tells whether another process is running, ends one, and splits a command into its words.

psutil is imported late, as the status line never needs it.
"""

import os
import signal
import sys
from contextlib import suppress

_CLOCK_SLACK_SECONDS = 60
_BOOT_TIME_SLACK_SECONDS = 2  # Linux gives the boot time in whole seconds


def exists(pid: int) -> bool:
    import psutil

    return psutil.pid_exists(pid)


def is_running(pid: int, started_by: float | None = None, start_ticks: int | None = None) -> bool:
    """Tell whether a process is running.

    A start time exposes a pid that has been reused. On Linux it can be given in ticks since boot.
    """
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        if start_ticks is not None and sys.platform == "linux":
            since_boot = process.create_time() - psutil.boot_time()
            return abs(since_boot - start_ticks / os.sysconf("SC_CLK_TCK")) < _BOOT_TIME_SLACK_SECONDS
        return started_by is None or process.create_time() <= started_by + _CLOCK_SLACK_SECONDS
    except psutil.AccessDenied:
        return True
    except psutil.Error:
        return False


def end_with_children(pid: int) -> None:
    """Kill a process and whatever it started. Outside Windows, it must lead a process group."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            for process in [leader := psutil.Process(pid), *leader.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
    else:
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def end_after(pid: int, seconds: float) -> None:
    """Wait for a process to exit, and end it with its children if it has not in that time."""
    import psutil

    try:
        psutil.Process(pid).wait(seconds)
    except psutil.TimeoutExpired:
        end_with_children(pid)
    except psutil.Error:
        pass


def split_words(command: str) -> list[str]:
    """Split a command at spaces outside quotes, or raise `ValueError`. On Windows a backslash is text."""
    import shlex

    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if sys.platform == "win32":
        words.escape = ""
    return list(words)
