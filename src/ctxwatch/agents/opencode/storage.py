"""Reads a session from the JSON files that OpenCode kept before its database, as if they were its tables."""

import errno
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress

from msgspec import Struct, field

from ctxwatch.agents.fields import counted, text_of
from ctxwatch.agents.opencode.database import (
    FIRST,
    Database,
    Generation,
    Listing,
    Place,
    Row,
    kind_of,
    opened,
)
from ctxwatch.agents.opencode.files import is_stored_session, messages_folder, names_in
from ctxwatch.agents.opencode.rows import Message, Part, Times, decode
from ctxwatch.agents.tail import MAX_LINE_BYTES
from ctxwatch.safe_text import valid_unicode
from ctxwatch.system.files import read_small


class _Session(Struct):
    id: str
    parent_id: object = field(default=None, name="parentID")
    directory: object = None
    title: object = None
    version: object = None
    time: Times = Times()


class StoredSession:
    """One session's file, with those of its messages and their parts. It has the methods of a `Database`."""

    generations = (FIRST,)

    def __init__(self, path: str) -> None:
        if (session := decode(read_small(path, MAX_LINE_BYTES), _Session)) is None:
            raise OSError(errno.EINVAL, "not a whole OpenCode session", path)
        self._session = session
        self._messages = messages_folder(path)

    def sessions(self, generation: Generation, only: Collection[str] | None = None) -> list[Listing]:
        session, last = self._session, max(names_in(self._messages), default="")
        texts = map(text_of, (session.parent_id, session.directory, session.title, session.version))
        parent_id, directory, title, version = texts
        created = counted(session.time.created)
        return [Listing(session.id, parent_id, directory, title, version, created, valid_unicode(last))]

    def ends(self) -> dict[str, Place]:
        return {}

    def sessions_added_to(self, ends: Mapping[str, Place]) -> set[str] | None:
        return None

    def rows(self, generation: Generation, session: str, after: Place) -> Iterator[Row]:
        """Yield the messages in the order of their ids, which grow with time."""
        storage = os.path.dirname(os.path.dirname(self._messages))
        for name in names_in(self._messages):
            if (place := (0, valid_unicode(name))) > after:
                data, folder = _bytes_of(self._messages, name), os.path.join(storage, "part", name)
                stored = [_bytes_of(folder, part) for part in names_in(folder)]
                message, parts = decode(data, Message), [decode(encoded, Part) for encoded in stored]
                created = counted(message.time.created) if message else 0
                size = len(data) + sum(map(len, stored))
                yield Row(place, kind_of(message), created, message, list(filter(None, parts)), size)


Tables = Database | StoredSession


def tables_at(path: str) -> AbstractContextManager[Tables]:
    """Open a source of either kind. Raises `OSError`."""
    return nullcontext(StoredSession(path)) if is_stored_session(*os.path.split(path)) else opened(path)


def _bytes_of(folder: str, name: str) -> bytes:
    """Read a record. One that cannot be read comes back empty, and so counts as damaged."""
    with suppress(OSError):
        return read_small(os.path.join(folder, f"{name}.json"), MAX_LINE_BYTES)
    return b""
