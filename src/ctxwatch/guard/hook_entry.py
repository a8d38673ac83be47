"""`ctxwatch guard --hook`, for the client to run. On any fault it prints nothing, and the work goes on."""

import os
import time

from ctxwatch.commands.quick_start import import_msgspec, read_input
from ctxwatch.guard.headroom import has_headroom

_MAX_INPUT_BYTES = 64 << 20  # the input holds the output of every tool in the batch
_SLOW_SECONDS = 2  # a hook that is ended sooner has not timed out: its user pressed Esc


def run() -> int:
    began_at = time.monotonic()
    try:
        client_input = read_input(_MAX_INPUT_BYTES)
        path = client_input.get("transcript_path")
        if client_input.get("hook_event_name") != "PostToolBatch" or not (
            isinstance(path, str) and has_headroom(path)
        ):
            import_msgspec()
            from ctxwatch.guard.hook import check

            check(client_input, os.environ, began_at)
    except SystemExit:  # the client has ended the hook
        if time.monotonic() - began_at > _SLOW_SECONDS:
            _note_fault("a hook took too long, and the client ended it")
        raise
    except Exception as error:  # noqa: BLE001 - the guard must never be what breaks someone's work
        _note_fault(str(error) or type(error).__name__)
    return 0


def _note_fault(reason: str) -> None:
    try:
        from ctxwatch.store.guard_log import GuardLog
        from ctxwatch.system.folders import state_folder

        GuardLog(state_folder()).note_fault(reason)
    except Exception:  # noqa: BLE001 - the fault can be that nothing can be written or imported
        pass
