"""The program's entry point, which runs the command that was named.

It imports little, because the status line comes through here every few seconds.
"""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from ctxwatch.commands.quick_start import import_msgspec
from ctxwatch.errors import UserError
from ctxwatch.statusline.saved_line import load_line

USAGE_ERROR = 2
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_ENTRY_POINTS = {  # the module whose `run` carries out each command
    "monitor": "monitor.command",
    "demo": "monitor.demo.command",
    "replay": "monitor.replay",
    "watch": "monitor.watch",
    "guard": "guard.command",
    "why": "why.command",
    "tune": "tune.command",
    "report": "report.command",
    "history": "history.command",
    "forget": "history.forget",
    "handoff": "handoff.command",
    "statusline": "statusline.command",
    "setup": "statusline.setup",
    "doctor": "doctor.command",
    "completion": "commands.completion",
}


def main(arguments: Sequence[str] | None = None) -> int:
    # Start-up makes many objects and no garbage, and at exit there is no point in looking for any.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    words = list(sys.argv[1:] if arguments is None else arguments)
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 - None if it was closed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    for ending in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, ending):
            signal.signal(getattr(signal, ending), _exit_on_signal)
    try:
        status = _run(words)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains at exit
        if _is_closed_pipe(error) or words[:1] == ["statusline"]:
            return 0
        _print_error(error)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _run(words: list[str]) -> int:
    if words[:1] == ["statusline"] and any(word.startswith("--beside") for word in words):
        from ctxwatch.statusline import beside

        theirs, ours = beside.split(words)
        if theirs:
            return beside.run(theirs, lambda: _run(ours))
    if words[:2] == ["guard", "--hook"]:
        from ctxwatch.guard import hook_entry

        return hook_entry.run()
    client_input = None
    if words == ["statusline"]:
        client_input, line = load_line()
        if line is not None:
            print(line)
            return 0
    from importlib import import_module

    import_msgspec()
    try:
        if client_input is not None:
            return int(import_module("ctxwatch.statusline.command").run(client_input=client_input))
        from ctxwatch.commands.arguments import parse

        command, options = parse(words)
        module = import_module(f"ctxwatch.{_ENTRY_POINTS[command]}")
        from ctxwatch.widgets.launch import APP_OF_COMMAND

        gc.freeze()  # modules stay to the end, so the collector need never walk them
        if open_app := APP_OF_COMMAND.get(command):
            return int(module.run(options, open_app))
        return int(module.run(options))
    except UserError as error:
        if words[:1] == ["statusline"]:
            import_module("ctxwatch.statusline.command").print_note(str(error))
            return 0
        _print_error(error)
        return USAGE_ERROR


def _is_closed_pipe(error: OSError) -> bool:
    import errno

    is_windows_form = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return is_windows_form or isinstance(error, BrokenPipeError)


def _print_error(error: Exception) -> None:
    from ctxwatch.safe_text import clean

    print(f"ctxwatch: {clean(str(error))}", file=sys.stderr)


def _exit_on_signal(number: int, _frame: object) -> None:
    """Turn a signal into `SystemExit`, so that workers and temporary folders are cleaned up."""
    raise SystemExit(128 + number)
