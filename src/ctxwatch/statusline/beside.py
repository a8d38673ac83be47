"""`ctxwatch statusline --beside COMMAND`: prints ctxwatch's line, then the user's own status line."""

import io
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from ctxwatch.commands.quick_start import MAX_INPUT_BYTES

TIMEOUT_SECONDS = 3  # the client shows nothing until we exit, and starts again every five seconds


def split(words: list[str]) -> tuple[list[str], list[str]]:
    """Return the commands given with `--beside`, and the other arguments.

    This comes before the parser, so that a mistake in ctxwatch's options cannot cost the user their own line.
    """
    commands, others, rest = [], [], iter(words)
    for word in rest:
        if word.startswith("--beside="):
            commands.append(word.partition("=")[2])
        elif word == "--beside" and (command := next(rest, None)) is not None:
            commands.append(command)
        else:
            others.append(word)
    return commands, others


def run(commands: list[str], print_our_line: Callable[[], object]) -> int:
    client_input = sys.stdin.buffer.read(MAX_INPUT_BYTES) if sys.stdin and not sys.stdin.isatty() else b""
    sys.stdin = io.TextIOWrapper(io.BytesIO(client_input))
    print_our_line()
    sys.stdout.flush()
    for command in commands:
        sys.stdout.buffer.write(_output_of(command, client_input))
    return 0


def _output_of(command: str, client_input: bytes) -> bytes:
    """Run the user's command and return its output.

    A failure gives nothing, as in the client, and a hang gives what was printed so far.
    """
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            command, shell=True, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, process_group=0
        )
    except OSError:
        return b""
    with child:
        try:
            output, _ = child.communicate(client_input, TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired as late:
            return late.output or b""
        finally:
            if child.poll() is None:
                with suppress(OSError):
                    os.killpg(child.pid, signal.SIGKILL)
    return b"" if child.returncode else output
