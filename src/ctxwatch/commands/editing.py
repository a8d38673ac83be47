"""Shows a change to a client's settings, asks whether to make it, and says what became of it."""

import json
import sys
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import UNSET

from ctxwatch.clients import editor
from ctxwatch.clients.change import Change
from ctxwatch.clients.editor import Wanted
from ctxwatch.clients.journal import Entry, Journal
from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.errors import UserError
from ctxwatch.system.files import tilde
from ctxwatch.system.folders import journal_folder
from ctxwatch.text import clean

UNTOUCHED = "Nothing was changed."


def open_journal() -> Journal:
    return Journal(journal_folder())


def offer_change(file: SettingsFile, wanted: Wanted, purpose: str, agreed: bool) -> bool:
    """Make the change if the user agrees, and return whether they did. Raises `SettingsError`."""
    return _offer(file, wanted, agreed, partial(editor.apply, file, wanted, open_journal(), purpose))


def offer_undo(file: SettingsFile, wanted: Wanted, entries: Sequence[Entry], agreed: bool) -> bool:
    """Take back the journal's `entries` if the user agrees, and return whether they did."""
    return _offer(file, wanted, agreed, partial(editor.undo, file, wanted, open_journal(), entries))


def _offer(file: SettingsFile, wanted: Wanted, agreed: bool, write: Callable[[], str | None]) -> bool:
    for change in editor.plan(file, wanted).changes:
        _show(file, change)
    if not (agreed or _ask()):
        print(UNTOUCHED)
        return False
    backup = write()  # it reads the file again, since the client may have saved while the question was open
    print(f"Done. The file as it was: {clean(tilde(backup))}" if backup else "Done.")
    return True


def _show(file: SettingsFile, change: Change) -> None:
    *within, key = change.keys
    print(clean(f"In {file.name}, under {' > '.join(within)}:" if within else f"In {file.name}:"))
    for sign, value in (("-", change.before), ("+", change.after)):
        if value is not UNSET:
            spelt = json.dumps(value, ensure_ascii=False, default=str)
            line = f"{key} = {spelt}" if file.syntax == "toml" else f'"{key}": {spelt}'
            print(f"  {sign} {clean(line)}")


def _ask() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise UserError(f"there is no terminal to ask at, so add --yes to make this change. {UNTOUCHED}")
    try:
        return input("Make this change? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
