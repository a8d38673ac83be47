"""A lock between processes. It is SQLite's, which works on every system and ends with its process."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from ctxwatch.system.drafts import make_private_folder

WAIT_SECONDS = 20.0


@contextmanager
def locked(path: str) -> Iterator[None]:
    """Hold the lock that `path` names, or raise `TimeoutError` if another process does not let go of it.

    Where no lock can be made, as in a read-only folder, the block runs without one.
    """
    with ExitStack() as held:
        try:
            make_private_folder(os.path.dirname(path))
            database = held.enter_context(closing(sqlite3.connect(path, timeout=WAIT_SECONDS)))
            database.execute("PRAGMA journal_mode = OFF")  # so that it needs no room on the disk
            database.execute("BEGIN EXCLUSIVE")
        except (OSError, sqlite3.Error) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise TimeoutError from None
        yield
