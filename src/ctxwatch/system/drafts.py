"""Writes a file atomically, through a temporary file that only its owner can read."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_PREFIX = ".ctxwatch-"


@contextmanager
def written_privately(path: str, drafted_in: str | None = None) -> Iterator[BinaryIO]:
    """Open a temporary file with mode 0600, which replaces `path` unless the block raises.

    It lies beside `path`, or in the folder `drafted_in`, which must be on the same file system.
    """
    import tempfile  # slow to import, and most commands write no file

    descriptor, draft = tempfile.mkstemp(dir=drafted_in or os.path.dirname(path), prefix=_PREFIX)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        with suppress(FileNotFoundError):
            os.unlink(draft)
        raise


def drafts_in(folder: str) -> list[str]:
    """List the temporary files in a folder. A process that is killed leaves its own behind."""
    return sorted(glob.glob(os.path.join(glob.escape(folder), _PREFIX + "[a-z0-9_]" * 8)))


def make_private_folder(folder: str) -> None:
    """Make a folder, and any that are missing above it, for their owner alone."""
    if not os.path.lexists(parent := os.path.dirname(folder)) and parent != folder:
        make_private_folder(parent)
    os.makedirs(folder, mode=0o700, exist_ok=True)
