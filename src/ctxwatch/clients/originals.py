"""Remembers what a settings file was before ctxwatch changed it, for as long as no one else saves it.

The undo that takes the last change back can then restore every byte, or remove a file that ctxwatch created,
however many changes were made and in whatever order they were undone.
"""

import json
import os
import zlib
from contextlib import suppress

import msgspec
from msgspec import Struct

from ctxwatch.clients.backups import folder_of
from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.system.drafts import make_private_folder, written_privately
from ctxwatch.system.folders import backups_folder


class Original(Struct, frozen=True):
    """A settings file as its owner left it."""

    text: str | None  # None if there was no file
    missing_folders: list[str] = []  # around a file that was missing, innermost first


class _Record(Struct, frozen=True):
    """An original, and what ctxwatch has since made of it."""

    original: Original
    target: str  # the real path: a file that its owner has moved and linked to is no longer ctxwatch's
    checksum: int  # of the text that ctxwatch wrote last


def original_of(file: SettingsFile, text: str) -> Original:
    """Return the original of a file that now holds `text`. After another program's save, that is `text`."""
    if not os.path.exists(file.path):
        return Original(None, _missing_above(os.path.realpath(file.path)))
    with suppress(OSError, ValueError), open(_path(file), "rb") as kept:
        record = msgspec.convert(json.load(kept), _Record)
        if record == _record(file, record.original, text):
            return record.original
    return Original(text)


def remember(file: SettingsFile, original: Original, written: str) -> None:
    """Keep the original of the text that was just written. Without it, an undo only restores the keys."""
    with suppress(OSError):
        make_private_folder(folder_of(file))
        with written_privately(_path(file), backups_folder()) as draft:
            # Unlike msgspec's encoder, this one takes the surrogates of bytes that are not UTF-8.
            draft.write(json.dumps(msgspec.to_builtins(_record(file, original, written))).encode())


def forget_original(file: SettingsFile) -> None:
    """Remove the original once no change is left to undo, since it can hold the user's keys."""
    with suppress(OSError):
        os.unlink(_path(file))


def _record(file: SettingsFile, original: Original, text: str) -> _Record:
    return _Record(original, os.path.realpath(file.path), zlib.crc32(text.encode(errors="surrogateescape")))


def _missing_above(path: str) -> list[str]:
    folder = os.path.dirname(path)
    return [] if folder == path or os.path.exists(folder) else [folder, *_missing_above(folder)]


def _path(file: SettingsFile) -> str:
    return os.path.join(folder_of(file), "original.json")
