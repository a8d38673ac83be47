"""Reads the JSON that Claude Code sends on stdin to its status line and its hooks."""

import json
import sys

MAX_INPUT_BYTES = 1 << 20


def read_input(most_bytes: int = MAX_INPUT_BYTES) -> dict[str, object]:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    try:
        given = json.loads(sys.stdin.buffer.read(most_bytes).decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return {}
    return given if isinstance(given, dict) else {}
