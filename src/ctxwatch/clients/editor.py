"""Changes keys in a client's settings file, and takes such changes back. All else in the file stays.

A change is recorded in the journal before the file is replaced, and is removed only after it is undone.
So a killed process can leave a spare entry, which is harmless, but never an unrecorded change.

A command gives a function that works out its `Intent` from the file's values. That is called once to show the
change, and again under a lock to write it, so nothing that was saved in between is lost.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import assert_never

from msgspec import Struct

from ctxwatch.clients import json_text
from ctxwatch.clients.backups import back_up, backups, prune
from ctxwatch.clients.change import Change, Keys, change_to, is_taken_back, reversal, substance, with_value
from ctxwatch.clients.journal import Journal, JournalEntry, Purpose
from ctxwatch.clients.originals import forget_original, original_of, remember
from ctxwatch.clients.replacing import SavedMeanwhileError, remove_file, replace_text
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.clients.syntax import BYTE_ORDER_MARK, SettingsTable, Syntax
from ctxwatch.system.folders import state_folder
from ctxwatch.system.locks import locked

Wanted = Mapping[Keys, object]  # the new value of each key; `UNSET` removes it, and `Added` extends it


_ATTEMPTS = 5


class Intent(Struct, frozen=True):
    """What a command wants of a file: values that are recorded under their `purposes`, or else an undo."""

    wanted: Wanted
    purposes: Mapping[Keys, Purpose] = {}
    undoes: Sequence[JournalEntry] = ()


WorkOut = Callable[[SettingsTable], Intent]  # it may raise `ValueError`


class Edit(Struct, frozen=True):
    """A file's text before and after some changes."""

    intent: Intent
    before: str
    after: str | None  # None removes the file
    changes: list[Change]


class EditResult(Struct, frozen=True):
    """The edit that a file needed when its turn came, and whether that was made."""

    changes: list[Change]
    is_made: bool
    backup: str | None = None


class Undo(Struct, frozen=True):
    """A planned undo: the values to write to reverse some changes, and the keys that must be left alone."""

    wanted: dict[Keys, object]
    left: list[Keys]  # the keys that someone else has changed since


def plan(file: SettingsFile, work_out: WorkOut) -> Edit:
    """Work out an edit, or raise `SettingsError` with the reason why the file cannot take it."""
    text = before = file.text()
    values, changes = file.parse(text), []
    try:
        intent = work_out(values)
        for keys, value in intent.wanted.items():
            change = change_to(values, keys, value)
            if change.after != change.before:
                changes.append(change)
                text = _edited(text, file.syntax, keys, change.after)
                values = with_value(values, keys, change.after)
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{file.name}: {error}") from None
    if changes and os.path.exists(file.path) and not os.access(file.path, os.W_OK):
        raise SettingsError(f"{file.name} is read-only")
    if file.parse(text) != values:
        raise SettingsError(f"{file.name} cannot be edited without changing other keys")
    after = _as_it_was(file, before, text, changes) if changes and intent.undoes else text
    return Edit(intent, before, after, changes)


def write(file: SettingsFile, work_out: WorkOut, journal: Journal, shown: Sequence[Change]) -> EditResult:
    """Work the edit out on the file as it is now, and make it unless it does more than what was `shown`."""
    try:
        with locked(os.path.join(state_folder(), "settings.lock")):
            for _ in range(_ATTEMPTS):
                edit = plan(file, work_out)
                if not substance(edit.changes) <= substance(shown):
                    return EditResult(edit.changes, is_made=False)
                with suppress(SavedMeanwhileError):
                    backup = _save(file, edit, journal) if edit.changes else None
                    journal.remove(edit.intent.undoes)
                    if not journal.entries(file=file):
                        forget_original(file)
                    return EditResult(edit.changes, is_made=True, backup=backup)
    except TimeoutError:
        raise SettingsError(f"cannot write {file.name}: another ctxwatch is changing settings") from None
    raise SettingsError(f"cannot write {file.name}: another program keeps saving it")


def plan_undo(values: SettingsTable, entries: Sequence[JournalEntry]) -> Undo:
    """Work out how to take back a file's entries, which come latest first."""
    wanted, settled = dict[Keys, object](), set[Keys]()
    for change in (entry.change for entry in entries):
        if restored := reversal(values, change):
            keys, value = restored
            wanted = {inner: kept for inner, kept in wanted.items() if inner[: len(keys)] != keys}
            values, wanted[keys] = with_value(values, keys, value), value
        if is_taken_back(values, change):
            settled.add(change.keys)
    changed = dict.fromkeys(entry.change.keys for entry in entries)
    return Undo(wanted, [keys for keys in changed if keys not in settled])


def _save(file: SettingsFile, edit: Edit, journal: Journal) -> str | None:
    """Record the edit, back the file up and replace it, or do none of it. Return any backup's path."""
    backup, purposes, original = None, edit.intent.purposes, original_of(file, edit.before)
    with ExitStack() as on_failure:
        try:
            if purposes:
                entries = journal.record(file, [(purposes[change.keys], change) for change in edit.changes])
                on_failure.callback(journal.remove, entries)
            if os.path.exists(file.path):
                backup = back_up(file, edit.before)
                on_failure.callback(os.unlink, backup)
        except OSError as error:
            if purposes:  # taking a change back must work without a state folder
                raise SettingsError(
                    f"cannot record the change in {state_folder()}: {error.strerror}"
                ) from None
        try:
            if edit.after is None:
                remove_file(file, edit.before, original.missing_folders)
            else:
                replace_text(file, edit.before, edit.after)
        except OSError as error:
            raise SettingsError(f"cannot write {file.name}: {error.strerror}") from None
        except (KeyboardInterrupt, SystemExit):
            on_failure.pop_all()  # the file may have been replaced already
            raise
        on_failure.pop_all()
    if edit.after is not None:
        remember(file, original, edit.after)
    prune(file)
    return backup


def _as_it_was(file: SettingsFile, before: str, undone: str, changes: Sequence[Change]) -> str | None:
    """Return the text in which an undo ends, or None if there was no file before ctxwatch's changes.

    It is the original's or a backup's very bytes, if the file is that plus only what is undone.
    """
    values, original = file.parse(undone), original_of(file, before)
    if file.parse(original.text or "") == values:
        return original.text
    pairs = zip(before, undone, strict=False)
    cut = next((index for index, (old, new) in enumerate(pairs) if old != new), len(undone))
    # In TOML, release 0.3.0 could put a blank line after its key.
    tidied = undone[:cut] + re.sub(r"\A\r?\n", "", undone[cut:])
    for backup in backups(file):
        if backup.values == values:
            redone = backup.text
            for change in reversed(changes):
                redone = _edited(redone, file.syntax, change.keys, change.before)
            if redone == before or (backup.is_beside and backup.text == tidied):
                return backup.text
    return undone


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
