"""Runs the user's alert command."""

import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL

TIMEOUT_SECONDS = 30


async def run_alert_command(command: Sequence[str], text: str) -> str | None:
    """Run the alert command, and return what went wrong, if anything.

    The text is one argument, and no shell sees it.
    """
    argument = f"ctxwatch: {text}"  # a title that starts with "-" must not read as an option
    if os.path.basename(command[0]) == "tmux":
        argument = argument.replace("#", "##").replace("%", "%%")
    try:
        process = await asyncio.create_subprocess_exec(
            *command, argument, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        )
    except OSError as error:
        return error.strerror
    try:
        status = await asyncio.wait_for(process.wait(), TIMEOUT_SECONDS)
    except TimeoutError:
        return f"still running after {TIMEOUT_SECONDS} seconds"
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                if sys.platform == "win32":
                    process.kill()
                else:  # with whatever it started
                    os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    return f"exit status {status}" if status else None
