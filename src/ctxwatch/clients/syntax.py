"""Parses the JSON, JSONC and TOML of clients' settings files."""

import json
import re
from typing import Any, Literal, NoReturn, assert_never

Syntax = Literal["json", "jsonc", "toml"]  # JSONC is JSON with comments and trailing commas
SettingsTable = dict[str, Any]

BYTE_ORDER_MARK = "\ufeff"
# Strings are matched first, so that nothing inside one is touched.
_STRING = r'("(?:[^"\\]|\\.?)*+"?)'
_COMMENT = rf"(?s){_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)"
_TRAILING_COMMA = rf"(?s){_STRING}|,(?=\s*+[]}}])"


def parse(text: str, syntax: Syntax) -> SettingsTable:
    """Return the keys that the text sets, or raise `ValueError` with the line and the cause."""
    text = text.removeprefix(BYTE_ORDER_MARK)
    try:
        match syntax:
            case "json":
                return _parse_json(text)
            case "jsonc":
                return _parse_json(blank_trailing_commas(blank_comments(text)))
            case "toml":
                return _parse_toml(text)
            case _:
                assert_never(syntax)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def blank_comments(text: str) -> str:
    """Replace each comment with spaces, so that everything else keeps its line and its offset."""
    return re.sub(_COMMENT, lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def blank_trailing_commas(text: str) -> str:
    """Replace each trailing comma with a space, in text that has no comments."""
    return re.sub(_TRAILING_COMMA, lambda found: found[1] or " ", text)


def _parse_json(text: str) -> SettingsTable:
    def refuse(constant: str) -> NoReturn:
        raise json.JSONDecodeError(f"{constant} is not a number", text, text.find(constant))

    try:
        values = json.loads(text if text.strip() else "{}", parse_constant=refuse)
    except json.JSONDecodeError as error:
        is_comment = text.startswith(("//", "/*"), error.pos)
        cause = "its client allows no comments" if is_comment else error.msg
        raise ValueError(f"line {error.lineno}: not valid JSON in UTF-8 ({cause})") from None
    if not isinstance(values, dict):
        raise ValueError("line 1: not a JSON object")
    return values


def _parse_toml(text: str) -> SettingsTable:
    import tomllib  # slow to import, and Claude Code's status line never needs it

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}")
        raise ValueError(f"not valid TOML in UTF-8: {cause}") from None
