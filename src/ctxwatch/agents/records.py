"""Reads a transcript's lines as plain dictionaries, skipping damaged lines."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import Any, BinaryIO

import msgspec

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
    opened: AbstractContextManager[BinaryIO]
    if path.endswith(".zst"):
        from ctxwatch.agents.compressed import decompressed

        opened = decompressed(path)
    else:
        opened = open_regular(path)
    with opened as file:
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
