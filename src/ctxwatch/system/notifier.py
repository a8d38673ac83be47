"""Runs the command that the user has set for alerts, with the alert's text as its last argument."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL, Popen, TimeoutExpired

from ctxwatch.system.processes import end_after, end_with_children

TIMEOUT_SECONDS = 30
_FAILS_WITHIN_SECONDS = 1


async def run_alert_command(command: Sequence[str], text: str) -> str | None:
    """Run the alert command, and return what went wrong, if anything.

    The text is one argument, and no shell sees it.
    """
    import asyncio  # slow to import, and a hook has no use for it

    try:
        process = await asyncio.create_subprocess_exec(
            *_arguments(command, text), stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
        )
    except OSError as error:
        return error.strerror
    try:
        status = await asyncio.wait_for(process.wait(), TIMEOUT_SECONDS)
    except TimeoutError:
        return f"still running after {TIMEOUT_SECONDS} seconds"
    finally:
        if process.returncode is None:
            end_with_children(process.pid)
            await process.wait()
    return f"exit status {status}" if status else None


def start_alert_command(command: Sequence[str], text: str) -> str | None:
    """Start the command for a hook, which cannot wait for it. Return what went wrong at once, if anything."""
    try:
        process = _detached(_arguments(command, text))
        status = process.wait(_FAILS_WITHIN_SECONDS)
    except OSError as error:
        return error.strerror
    except TimeoutExpired:
        # The hook exits now, so another process keeps the time. -P keeps the working directory off its path.
        left = TIMEOUT_SECONDS - _FAILS_WITHIN_SECONDS
        with suppress(OSError):
            _detached([sys.executable, "-P", "-m", __name__, str(process.pid), str(left)])
        return None
    return f"exit status {status}" if status else None


def _detached(arguments: list[str]) -> Popen[bytes]:
    return Popen(arguments, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def _arguments(command: Sequence[str], text: str) -> list[str]:
    argument = f"ctxwatch: {text}"  # a title that starts with "-" must not read as an option
    if os.path.basename(command[0]) == "tmux":
        argument = argument.replace("#", "##").replace("%", "%%")
    elif (
        command[0].lower().endswith((".bat", ".cmd"))
    ):  # Windows runs these through cmd, whatever the quoting
        argument = re.sub(r'["!&|<>^\r\n]', " ", argument).replace("%", " percent")
    return [*command, argument]


if __name__ == "__main__":
    end_after(int(sys.argv[1]), float(sys.argv[2]))
