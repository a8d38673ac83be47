"""Finds OpenCode's settings and sessions, which are in SQLite databases or, if older, in JSON files."""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from ctxwatch.agents.agent import Agent, Source
from ctxwatch.agents.cursor import Cursor, Stamp
from ctxwatch.agents.opencode.files import (
    NAME,
    is_stored_session,
    is_usual_database,
    messages_folder,
    names_in,
    own_folder,
)
from ctxwatch.ledger.dialect import Dialect

if TYPE_CHECKING:
    from ctxwatch.clients.opencode import OpenCodeSettings
    from ctxwatch.ledger.handoff import Handoff

_SETTLING_NS = 10**9
_DAY_NS = 86_400 * 10**9


class OpenCode(Agent):
    """The agent for OpenCode, which keeps sessions in databases or, in older versions, in JSON files."""

    dialect = Dialect(
        name=NAME,
        product="OpenCode",
        clear="/new",
        compact="/compact",
        rewind="/undo",
        model="/models",
        fast="",
        output_limit="tool_output.max_bytes",
        resume=("opencode", "--session", "{id}"),
        totals_as_it_goes=True,
    )

    @property
    def cursor(self) -> type[Cursor]:
        from ctxwatch.agents.opencode.cursor import OpenCodeCursor

        return OpenCodeCursor

    @property
    def settings(self) -> "OpenCodeSettings":
        from ctxwatch.clients.opencode import OpenCodeSettings
        from ctxwatch.clients.opencode_files import OpenCodeFiles

        chosen = (os.environ.get(name, "") for name in ("OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG"))
        return OpenCodeSettings(OpenCodeFiles(*(path and os.path.abspath(path) for path in chosen)))

    def default_home(self) -> str:
        return own_folder("XDG_CONFIG_HOME", "~/.config")

    def default_folders(self) -> list[str]:
        """List the databases, one for each release channel, and any sessions from before them.

        Their folder is not searched, because it holds whole worktrees and snapshots.
        """
        folder = own_folder("XDG_DATA_HOME", "~/.local/share")
        chosen = os.environ.get("OPENCODE_DB", "").replace(":memory:", "")
        names = [chosen or "opencode.db"]
        with suppress(OSError):
            names += sorted(filter(is_usual_database, os.listdir(folder)))
        stored = os.path.join(folder, "storage", "session")
        databases = [os.path.join(folder, name) for name in dict.fromkeys(names)]
        return [*databases, stored] if os.path.isdir(stored) else databases

    def source(self, folder: str, name: str) -> Source | None:
        if name.endswith(".jsonl"):
            return None
        if is_stored_session(folder, name):
            return Source(f"{folder}{os.sep}{name}", self, name.removesuffix(".json"))
        is_ours = is_usual_database(name) or name == os.path.basename(os.environ.get("OPENCODE_DB", ""))
        return Source(f"{folder}{os.sep}{name}", self) if is_ours else None

    def stamp(self, path: str, found: os.stat_result) -> Stamp:
        """Stamp a database together with its write-ahead log.

        Writes go to a log beside the database. Reading alone can leave an empty one there.

        A commit is visible only a moment after it is written, so a new stamp changes once more as it settles.
        """
        if is_stored_session(*os.path.split(path)):
            return _stamp_with_messages(path, found)
        size, modified = found.st_size, found.st_mtime_ns
        with suppress(OSError):
            if (log := os.stat(os.path.realpath(path) + "-wal")).st_size:
                size, modified = size + log.st_size, max(modified, log.st_mtime_ns)
        is_settling = abs(time.time_ns() - modified) < _SETTLING_NS
        return Stamp(found.st_ino, size, modified, found.st_ctime_ns + is_settling)

    def recognises(self, opening: bytes) -> bool:
        return opening.startswith(b"SQLite format 3\0")

    def home_of(self, folder: str) -> str | None:
        data = folder.partition(f"{os.sep}storage{os.sep}session{os.sep}")[0]
        return self.default_home() if data in map(os.path.dirname, self.default_folders()) else None

    def read_handoff(self, path: str, session_id: str) -> "Handoff":
        from ctxwatch.agents.opencode.handoff import read_handoff

        return read_handoff(path, session_id)


def _stamp_with_messages(path: str, found: os.stat_result) -> Stamp:
    """Stamp a session's file together with its messages, of which the latest change in place."""
    folder, modified = messages_folder(path), found.st_mtime_ns
    with suppress(OSError):
        modified = max(modified, os.stat(folder).st_mtime_ns)
        if time.time_ns() - modified < _DAY_NS:
            for last in names_in(folder)[-2:]:
                modified = max(modified, os.stat(os.path.join(folder, f"{last}.json")).st_mtime_ns)
    return Stamp(found.st_ino, found.st_size, modified, found.st_ctime_ns)
