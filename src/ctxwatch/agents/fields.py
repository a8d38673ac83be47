"""Reads counts, times and text from transcript fields, whose types cannot be trusted."""

import re
import zlib
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta

from ctxwatch.ledger.call import MAX_TOKENS, plausible_time

T = TypeVar("T")

_KEPT_USES = 128
_IMAGE_CHARACTERS = 4_000  # an image takes about 1,500 tokens, whatever its size on disk
_SIZE_BY_FIRST_BYTE = bytes([0] * 0xC0 + [2] * 0x20 + [3] * 0x10 + [4] * 0x10)
# What a client adds to a result, and changes every time: timings, process numbers and overflow files.
# Each choice begins with a fixed character, which lets a search skip ahead.
_VARYING = (
    r"Chunk ID\b.*|Wall time\b.*|Process Group PGID\b.*|Background PIDs\b.*"
    r'|Full output(?: saved to)?: \S+|"(?:chunk_id|wall_time_seconds|duration_seconds)": ?[^,}]*'
)
_SIGNS_OF_VARYING = ("Wall time", "PGID", "Full output", '_seconds"')  # far quicker to search for

Count = Annotated[int, Meta(le=MAX_TOKENS)] | Annotated[float, Meta(le=MAX_TOKENS, multiple_of=1)] | None
"""A count of tokens as it was written. Read it with `counted`."""


def counted(count: float | None) -> int:
    """Return a count, with zero for a negative one, which a client that subtracts twice can write."""
    return int(count) if count and count > 0 else 0


def prompt_size(whole: float | None, read: int, written: int = 0) -> int:
    """Return the size of a prompt whose count should include its cached tokens.

    A count below the cache reads has left them out, as some providers do.
    """
    return counted(whole) + read + written if whole and whole < read else counted(whole)


def type_of(json: bytes | msgspec.Raw) -> object:
    """Return the `type` of an object that failed to decode, to tell damage from a kind that we ignore."""
    return msgspec.json.decode(json, type=dict[str, object]).get("type")


def length_of(content: object) -> int:
    """Count the characters that the model saw of some text, or of blocks however nested."""
    if isinstance(content, str):
        return len(content)
    length, parts = 0, [content]
    for part in parts:
        match part:
            case str():
                length += len(part)
            case list():
                parts += part
            case {"type": "image" | "input_image" | "document"}:
                length += _IMAGE_CHARACTERS
            case dict():
                parts.append(part.get("text") or part.get("content"))
    return length


def weighted_length(text: str) -> int:
    """Count text in Latin characters, of which 2.5 make a token. The size in UTF-8 tells the scripts apart.

    A character of two bytes, as in Cyrillic, is about half a token. One of three, as in Chinese, Japanese
    and Korean, is about one, and an emoji is about two.
    """
    if text.isascii():
        return len(text)
    sizes = text.encode(errors="replace").translate(_SIZE_BY_FIRST_BYTE)
    return len(text) + (sizes.count(2) + 6 * sizes.count(3) + 16 * sizes.count(4)) // 4


def result_checksum(text: str) -> int:
    """Return a checksum that is equal for two results of a tool if they say the same."""
    if any(sign in text for sign in _SIGNS_OF_VARYING):
        text = re.sub(_VARYING, "", text)
    return zlib.crc32(text.encode(errors="replace"))


def keep_latest(memo: dict[str, T], key: str, value: T, most: int = _KEPT_USES) -> None:
    """Add an entry to a dictionary of bounded size.

    Past `most` entries the oldest goes, since the line that would remove it may never come.
    """
    memo[key] = value
    if len(memo) > most:
        del memo[next(iter(memo))]


def text_of(value: object) -> str:
    """Return a string as it is, and "" for any other value, so that an odd label cannot lose its line."""
    return value if isinstance(value, str) else ""


def count_of(value: object) -> int | None:
    """Return a count of tokens that no figure depends on, or None for any other value."""
    if isinstance(value, int | float) and 0 <= value <= MAX_TOKENS and value % 1 == 0:
        return int(value)
    return None


def time_of(value: object) -> float | None:
    """Return a time that was written in seconds or as ISO text, or None for any other value."""
    try:
        return plausible_time(datetime.fromisoformat(value).timestamp() if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        return None


def text_in(content: object) -> str:
    """Return the text of a message or a result, which is either a string or a list of blocks."""
    if isinstance(content, list):
        texts = (block.get("text") if isinstance(block, dict) else block for block in content)
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def decoded(text: str | bytes) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def objects_in(listed: object) -> list[dict[str, Any]]:
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def blocks_in(content: object, kind: str) -> list[dict[str, Any]]:
    return [block for block in objects_in(content) if block.get("type") == kind]


def first_of(arguments: object, keys: tuple[str, ...]) -> str:
    if isinstance(arguments, dict):
        for key in keys:
            if text := text_of(arguments.get(key)):
                return text
    return ""


def unwrapped(prompt: str) -> str:
    """Remove the tags that Claude Code puts around a paste, which a note then carries to any agent."""
    parts = re.split(r"</?pasted_content\b[^<>\n]*>", prompt) if "pasted_content" in prompt else [prompt]
    return "\n\n".join(part.strip("\r\n") for part in parts).strip()
