"""The record of ctxwatch's own changes to clients' settings, from which each can be undone.

Each entry is its own file, written atomically. So readers need no lock, and damage costs one entry.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from ctxwatch.clients.change import Change, without_others
from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.ledger.setting import Forecast
from ctxwatch.system.drafts import make_private_folder, written_privately
from ctxwatch.system.files import read_small

FORMAT = 1
_BEGAN = "began"


class Purpose(Struct, frozen=True):
    """The command or lever that asks for a change of settings, and the saving that it expects."""

    name: str
    forecast: Forecast | None = None


class JournalEntry(Struct, frozen=True):
    """One recorded change to a settings file."""

    format: int
    number: int  # above that of every earlier entry, whatever the clock does
    at: float
    purpose: str  # what asked for the change: "setup", or a lever's name
    file: SettingsFile
    change: Change
    forecast: Forecast | None = None


class Journal:
    """The folder that holds a record of each change of settings that can still be undone."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def entries(self, purpose: str | None = None, file: SettingsFile | None = None) -> list[JournalEntry]:
        """List the changes that have not been taken back, latest first."""
        try:
            names = os.listdir(self.folder)
        except OSError:
            return []
        found = [
            entry
            for name in names
            if name.endswith(".json") and (entry := _load(os.path.join(self.folder, name)))
            if purpose in (None, entry.purpose) and file in (None, entry.file)
        ]
        return sorted(found, key=lambda entry: -entry.number)

    def record(self, file: SettingsFile, changes: Iterable[tuple[Purpose, Change]]) -> list[JournalEntry]:
        """Add entries that are on the disk when this returns. Raises `OSError`, having added none."""
        first = max([time.time_ns() // 1_000, *(entry.number + 1 for entry in self.entries()[:1])])
        now = time.time()
        entries = [
            JournalEntry(FORMAT, number, now, purpose.name, file, without_others(change), purpose.forecast)
            for number, (purpose, change) in enumerate(changes, first)
        ]
        self._keep_beginning()
        try:
            for entry in entries:
                with written_privately(self._path(entry)) as draft:
                    # Unlike msgspec's encoder, this one takes the surrogates of a path that is not UTF-8.
                    draft.write(json.dumps(msgspec.to_builtins(entry), indent=2).encode())
        except OSError:
            self.remove(entries)
            raise
        return entries

    def remove(self, entries: Iterable[JournalEntry]) -> None:
        for entry in entries:
            with suppress(OSError):
                self._keep_beginning()
            with suppress(OSError):  # an entry that stays is harmless: its key no longer holds its value
                os.unlink(self._path(entry))

    def began_at(self) -> float:
        """Return the time of the first change known to have been recorded, or now if there was none."""
        with suppress(OSError, ValueError):
            return float(read_small(os.path.join(self.folder, _BEGAN)))
        if entries := self.entries():  # release 0.3.0 did not note it
            return min(entry.at for entry in entries)
        return os.path.getmtime(self.folder) if os.path.isdir(self.folder) else time.time()

    def _keep_beginning(self) -> None:
        if not os.path.exists(path := os.path.join(self.folder, _BEGAN)):
            began_at = self.began_at()
            make_private_folder(self.folder)
            with written_privately(path) as draft:
                draft.write(str(began_at).encode())

    def _path(self, entry: JournalEntry) -> str:
        return os.path.join(self.folder, f"{entry.number}.json")


def _load(path: str) -> JournalEntry | None:
    """Read an entry. A file that is damaged or in a later format gives None, and stays on disk."""
    try:
        entry = msgspec.convert(json.loads(read_small(path)), JournalEntry)
    except (OSError, ValueError, RecursionError):
        return None
    return entry if entry.format == FORMAT and entry.change.keys else None
