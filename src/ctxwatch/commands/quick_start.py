"""Helps the status line and the hooks read Claude Code's JSON on stdin, and cache small JSON files.

They run every few seconds and mostly need nothing more, so this module imports almost nothing.
"""

import json
import os
import sys

MAX_INPUT_BYTES = 1 << 20


def save_json(path: str, value: object) -> None:
    """Replace the file in one step. A failure only costs time later."""
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(json.dumps(value).encode())
        os.replace(draft, path)
    except OSError:
        pass


def stamp_of(path: str) -> list[int] | None:
    """Return a file's last change in nanoseconds and its size, or None if it is not there."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [max(found.st_ctime_ns, found.st_mtime_ns), found.st_size]


def read_input(most_bytes: int = MAX_INPUT_BYTES) -> dict[str, object]:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    try:
        client_input = json.loads(sys.stdin.buffer.read(most_bytes).decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return client_input if isinstance(client_input, dict) else {}


def import_msgspec() -> None:
    """Import msgspec without `typing_extensions`, which it uses only if that is installed.

    From Python 3.11 on that package adds nothing, and importing it takes a tenth of a hook's time.
    """
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]  # this makes its import fail
        try:
            import msgspec  # noqa: F401
        finally:
            del sys.modules["typing_extensions"]
