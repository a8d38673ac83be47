"""Stores every session in the history while the monitor runs, from a child process at the lowest priority."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from ctxwatch.commands.options import load_settings
from ctxwatch.commands.reading import synced

_FIRST_AFTER_SECONDS = 1  # so that the monitor's first frame is drawn first
_EVERY_SECONDS = 1_800
_LOWEST_PRIORITY = 19


@contextmanager
def catching_up() -> Iterator[None]:
    """Update the history in a child process every half hour, for as long as the block runs."""
    stopping, children = Event(), list[subprocess.Popen[bytes]]()

    def repeat() -> None:
        pause, quiet = _FIRST_AFTER_SECONDS, subprocess.DEVNULL
        while not stopping.wait(pause):
            # -P keeps the working directory, which may be untrusted, off the module path.
            command = [sys.executable, "-P", "-m", __name__]
            children[:] = [subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)]
            if not stopping.is_set():
                children[0].wait()
            pause = _EVERY_SECONDS

    Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        for child in children:
            child.kill()  # each write is a transaction, so nothing is lost
            child.wait()


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(_LOWEST_PRIORITY)
    with synced((), load_settings()):
        pass
