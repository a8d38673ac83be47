"""Replaces or removes a client's settings file in one step, unless another program has saved it meanwhile."""

import os
import stat
from contextlib import suppress

from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.system.drafts import make_private_folder, written_privately
from ctxwatch.system.folders import backups_folder


class SavedMeanwhileError(Exception):
    """The file no longer has the text from which its new text was made."""


def replace_text(file: SettingsFile, before: str, after: str) -> None:
    """Replace a file's text, following any symlink. Raises `OSError` and `SavedMeanwhileError`."""
    target = os.path.realpath(file.path)
    os.makedirs(os.path.dirname(target), exist_ok=True)

    def write(drafted_in: str | None) -> None:
        with written_privately(target, drafted_in) as draft:
            draft.write(after.encode(errors="surrogateescape"))
            _copy_access(target, draft.fileno())
            draft.flush()
            os.fsync(draft.fileno())  # the slow step, so that next to no time passes after the check
            if file.text() != before:
                raise SavedMeanwhileError

    try:
        make_private_folder(backups_folder())
        write(backups_folder())  # where a kill leaves no copy beside the settings
    except OSError:  # such as that folder being on another file system
        write(None)


def remove_file(file: SettingsFile, before: str, folders: list[str]) -> None:
    """Remove a file, following any symlink, and those of `folders` that this leaves empty."""
    if file.text() != before:
        raise SavedMeanwhileError
    os.unlink(os.path.realpath(file.path))
    with suppress(OSError):
        for folder in folders:
            os.rmdir(folder)


def _copy_access(path: str, descriptor: int) -> None:
    if os.path.exists(path) and hasattr(os, "fchmod") and hasattr(os, "fchown"):  # not on Windows
        original = os.stat(path)
        with suppress(PermissionError):
            os.fchown(descriptor, original.st_uid, original.st_gid)
        os.fchmod(descriptor, stat.S_IMODE(original.st_mode))
