"""Formats every command's `--json`: times as ISO strings, and text that is safe for a terminal."""

import re
from datetime import UTC, datetime

import msgspec
from msgspec.structs import asdict

SCHEMA = 1

_RAW_CONTROL = re.compile("[\x7f-\x9f]")  # JSON allows these unescaped, but a terminal would obey them


def dump(value: object, indent: int = 2) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=indent).decode()
    return _RAW_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def with_times(value: msgspec.Struct, *fields: str) -> dict[str, object]:
    return asdict(value) | {field: iso_time(getattr(value, field)) for field in fields}


def iso_time(at: float | None) -> str | None:
    if at is None or not 0 <= at < 2**34:
        return None
    return (
        datetime.fromtimestamp(at, UTC)
        .isoformat(timespec="milliseconds")
        .replace(".000", "")
        .replace("+00:00", "Z")
    )
