"""Reading the JSON settings of pi, OpenCode and Gemini CLI, which may have comments in them."""

import json
import re
from typing import Any

from ctxwatch.ledger.call import MAX_TOKENS
from ctxwatch.ledger.setting import Setting
from ctxwatch.system.files import read_small, tilde

_STRING = r'("(?:[^"\\]|\\.?)*+"?)'  # matched first, so that nothing inside one is touched
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|$)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*+[]}}])")


def read(path: str) -> dict[str, Any]:
    """A file that is missing or broken sets nothing."""
    try:
        text = read_small(path).decode("utf-8-sig", "replace")
        return table(json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))))
    except (OSError, ValueError, RecursionError):
        return {}


def table(values: object, *keys: str) -> dict[str, Any]:
    """The object at the end of a path of keys, or an empty one."""
    for key in keys:
        values = values.get(key) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def tokens(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= MAX_TOKENS else None


def setting(path: str, within: tuple[str, ...], key: str, value: float | dict[str, int]) -> Setting:
    nested: object = {key: value}
    for outer in reversed(within):
        nested = {outer: nested}
    return Setting(tilde(path), key, value, json.dumps(nested)[1:-1], within=within)
