"""Changes keys in a client's settings file, and takes such changes back. All else in the file stays.

A change is recorded in the journal before the file is replaced, and is removed only after it is undone.
So a killed process can leave a spare entry, which is harmless, but never an unrecorded change.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import assert_never

from msgspec import Struct

from ctxwatch.clients import json_text
from ctxwatch.clients.backups import replace_text
from ctxwatch.clients.change import Added, Change, Keys, change_to, is_taken_back, reversal, with_value
from ctxwatch.clients.journal import Journal, JournalEntry, Purpose
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.clients.syntax import BYTE_ORDER_MARK, Syntax

Wanted = Mapping[Keys, object]  # the new value of each key; `UNSET` removes it, and `Added` extends it


class Edit(Struct, frozen=True):
    """A planned edit: a file's text before and after some changes. Nothing has been written."""

    before: str
    after: str
    changes: list[Change]


class Undo(Struct, frozen=True):
    """A planned undo: the values to write to reverse some changes, and the keys that must be left alone."""

    wanted: dict[Keys, object]
    left: list[Keys]  # the keys that someone else has changed since


def plan(file: SettingsFile, wanted: Wanted) -> Edit:
    """Work out an edit, or raise `SettingsError` with the reason why the file cannot take it."""
    text = before = file.text()
    values, changes = file.parse(text), []
    if os.path.exists(file.path) and not os.access(file.path, os.W_OK):
        raise SettingsError(f"{file.name} is read-only")
    try:
        for keys, value in wanted.items():
            change = change_to(values, keys, value)
            if change.added or not isinstance(value, Added):
                changes.append(change)
                text = _edited(text, file.syntax, keys, change.after)
                values = with_value(values, keys, change.after)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{file.name}: {error}") from None
    if file.parse(text) != values:
        raise SettingsError(f"{file.name} cannot be edited without changing other keys")
    return Edit(before, text, changes)


def apply(
    file: SettingsFile, wanted: Wanted, journal: Journal, purposes: Mapping[Keys, Purpose]
) -> str | None:
    """Make the changes and record them. Return the backup's path, if there was a file to back up."""
    edit = plan(file, wanted)
    try:
        entries = journal.record(file, [(purposes[change.keys], change) for change in edit.changes])
    except OSError as error:
        raise SettingsError(f"cannot record the change in {journal.folder}: {error.strerror}") from None
    try:
        return _save(file, edit)
    except SettingsError:
        journal.remove(entries)
        raise


def plan_undo(file: SettingsFile, entries: Sequence[JournalEntry]) -> Undo:
    """Work out how to take back a file's entries, which come latest first."""
    values, wanted, settled = file.load(), dict[Keys, object](), set[Keys]()
    for change in (entry.change for entry in entries):
        if restored := reversal(values, change):
            keys, value = restored
            wanted = {inner: kept for inner, kept in wanted.items() if inner[: len(keys)] != keys}
            values, wanted[keys] = with_value(values, keys, value), value
        if is_taken_back(values, change):
            settled.add(change.keys)
    changed = dict.fromkeys(entry.change.keys for entry in entries)
    return Undo(wanted, [keys for keys in changed if keys not in settled])


def undo(file: SettingsFile, wanted: Wanted, journal: Journal, entries: Sequence[JournalEntry]) -> str | None:
    """Write the values that reverse `entries`, and remove the entries. Return any backup's path."""
    backup = _save(file, plan(file, wanted)) if wanted else None
    journal.remove(entries)
    return backup


def _save(file: SettingsFile, edit: Edit) -> str | None:
    try:
        return replace_text(file.path, edit.before, edit.after)
    except OSError as error:
        raise SettingsError(f"cannot write {file.name}: {error.strerror}") from None


def _edited(text: str, syntax: Syntax, keys: Keys, value: object) -> str:
    body = text.removeprefix(BYTE_ORDER_MARK)
    match syntax:
        case "json" | "jsonc":
            edited = json_text.with_value(body, keys, value)
        case "toml":
            from ctxwatch.clients import toml_text  # tomlkit is slow to import

            edited = toml_text.with_value(body, keys, value)
        case _:
            assert_never(syntax)
    if body.count("\r\n") == body.count("\n") > 0:
        edited = re.sub(r"(?<!\r)\n", "\r\n", edited)
    return text.removesuffix(body) + edited
