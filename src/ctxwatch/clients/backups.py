"""Keeps the last few versions of a client's settings file, privately, in the state folder.

Settings can hold keys, and a copy beside them would get past a dotfile repository's `.gitignore`.
Releases up to 0.3.0 put theirs there. Those are read, and never deleted.
"""

import glob
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.system.drafts import drafts_in, make_private_folder, written_privately
from ctxwatch.system.folders import backups_folder

KEPT = 5


class Backup(Struct, frozen=True):
    """What a settings file held before one of ctxwatch's changes."""

    at: float
    text: str
    values: SettingsTable
    is_beside: bool  # it lies beside the file, where an earlier release put it


def backups(file: SettingsFile) -> Iterator[Backup]:
    """Yield the backups that can be read, latest first."""
    beside = _beside(file)
    for path in _kept(file) + beside:
        with suppress(SettingsError, OSError):
            text = SettingsFile(path, file.syntax).text()
            yield Backup(os.path.getmtime(path), text, file.parse(text), path in beside)


def back_up(file: SettingsFile, text: str) -> str:
    """Keep a file's text, and return the backup's path. Raises `OSError`."""
    number = max((int(os.path.basename(path).removesuffix(".bak")) for path in _kept(file)), default=0) + 1
    make_private_folder(folder_of(file))
    path = os.path.join(folder_of(file), f"{number:06}.bak")
    with written_privately(path, backups_folder()) as draft:
        draft.write(text.encode(errors="surrogateescape"))
    return path


def prune(file: SettingsFile) -> None:
    """Remove all but the latest backups, and the drafts of killed commands. Call it under the lock."""
    for path in _kept(file)[KEPT:] + drafts_in(backups_folder()):
        with suppress(OSError):
            os.unlink(path)


def copies_beside(file: SettingsFile) -> list[str]:
    """List the backups and drafts that were left in the client's folder, or where a link there leads."""
    return _beside(file) + drafts_in(os.path.dirname(os.path.realpath(file.path)))


def folder_of(file: SettingsFile) -> str:
    name = f"{os.path.basename(file.path)}-{zlib.crc32(os.fsencode(file.path)):08x}"
    return os.path.join(backups_folder(), name)


def _kept(file: SettingsFile) -> list[str]:
    pattern = os.path.join(glob.escape(folder_of(file)), "[0-9]" * 6 + ".bak")
    return sorted(glob.glob(pattern), reverse=True)


def _beside(file: SettingsFile) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(file.path)}.ctxwatch-*.bak"), reverse=True)
