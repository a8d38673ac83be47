"""Reads a transcript's lines as plain dictionaries, skipping damaged lines, and extracts their text."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import msgspec

from ctxwatch.agents.compressed import decompressed
from ctxwatch.agents.repair import repaired, split_at_crash
from ctxwatch.system.files import open_regular

OPENING_BYTES, ENDING_BYTES = 8 << 20, 64 << 20
_LONGEST_LINE = 8 << 20
_decode = msgspec.json.Decoder(dict[str, Any]).decode


def records(path: str) -> Iterator[dict[str, Any]]:
    """Yield a transcript's lines, skipping damaged ones and the middle of a huge file. Raises `OSError`."""
    if path.endswith(".zst"):
        yield from records_in(whole_lines(path))
        return
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        yield from records_in(_lines(file, OPENING_BYTES))
        if file.tell() < size - ENDING_BYTES:
            file.seek(size - ENDING_BYTES)
        yield from records_in(_lines(file, size))


def whole_lines(path: str) -> Iterator[bytes]:
    """Yield all of a transcript's lines, undecoded. A very long one comes in pieces. Raises `OSError`."""
    with decompressed(path) if path.endswith(".zst") else open_regular(path) as file:
        yield from _lines(file, math.inf)


def _lines(file: BinaryIO, stop: float) -> Iterator[bytes]:
    while file.tell() < stop and (line := file.readline(_LONGEST_LINE)):
        yield line


def records_in(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """Yield the lines that can be read."""
    for line in lines:
        try:
            yield _decode(line)
        except (ValueError, RecursionError):
            with suppress(ValueError, RecursionError):
                yield _decode(repaired(split_at_crash(line)[1]))


def text_in(content: object) -> str:
    """Return the text of a message or a result, which is either a string or a list of blocks."""
    if isinstance(content, list):
        texts = (block.get("text") if isinstance(block, dict) else block for block in content)
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def decoded(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def unwrapped(prompt: str) -> str:
    """Remove the tags that Claude Code puts around a paste, which a note then carries to any agent."""
    parts = re.split(r"</?pasted_content\b[^<>\n]*>", prompt) if "pasted_content" in prompt else [prompt]
    return "\n\n".join(part.strip("\r\n") for part in parts).strip()
