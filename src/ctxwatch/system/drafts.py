"""Writes a file atomically, through a temporary file that only its owner can read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO


@contextmanager
def written_privately(path: str) -> Iterator[BinaryIO]:
    """Open a temporary file with mode 0600, which replaces `path` unless the block raises."""
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".ctxwatch-")
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise
