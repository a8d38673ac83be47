"""Replaces a client's settings file atomically, and keeps a backup of the old file beside it."""

import glob
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.system.drafts import written_privately


def replace_text(path: str, before: str, after: str) -> str | None:
    """Replace a file's text, following any symlink. Return the backup's path, or None for a new file.

    Raises `OSError`.
    """
    target = os.path.realpath(path)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if not os.path.exists(target):
        _write(target, after, None)
        return None
    original, stamp = os.stat(target), time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    names = (f"{path}.ctxwatch-{stamp}-{number:02}.bak" for number in count(1))
    backup = next(name for name in names if not os.path.lexists(name))
    _write(backup, before, original)
    _write(target, after, original)
    return backup


def backups(file: SettingsFile) -> Iterator[tuple[float, SettingsTable]]:
    """Yield the time of each of ctxwatch's changes and what the file held before it, latest first."""
    for path in sorted(glob.glob(f"{glob.escape(file.path)}.ctxwatch-*.bak"), reverse=True):
        with suppress(SettingsError, OSError):
            yield os.path.getmtime(path), SettingsFile(path, file.syntax).load()


def _write(path: str, text: str, original: os.stat_result | None) -> None:
    with written_privately(path) as draft:
        draft.write(text.encode(errors="surrogateescape"))
        if original and hasattr(os, "fchown"):  # Windows has neither owners nor modes of this kind
            with suppress(PermissionError):
                os.fchown(draft.fileno(), original.st_uid, original.st_gid)
            os.fchmod(draft.fileno(), stat.S_IMODE(original.st_mode))
