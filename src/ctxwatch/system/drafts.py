"""Writing a file all at once."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO


@contextmanager
def written_privately(path: str) -> Iterator[BinaryIO]:
    """Open a draft with mode 0600, which takes the place of `path` only if the block ends well."""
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
