"""Reads a transcript that its client has compressed with Zstandard. Import it late: few users need it."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import zstandard

from ctxwatch.system.files import open_regular

_BUFFER_BYTES = 256 << 10


@contextmanager
def decompressed(path: str, offset: int = 0) -> Iterator[BinaryIO]:
    """Open a compressed file as plain bytes from `offset` on. The stream cannot seek. Raises `OSError`."""
    try:
        with open_regular(path) as file:
            stream: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            stream.seek(offset)
            yield io.BufferedReader(stream, _BUFFER_BYTES)
    except zstandard.ZstdError as error:
        raise OSError(errno.EINVAL, f"damaged ({error})", path) from None
