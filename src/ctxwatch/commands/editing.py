"""Shows a change to a client's settings, asks whether to make it, and reports the result."""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import assert_never

from msgspec import UNSET

from ctxwatch.clients import editor
from ctxwatch.clients.change import Change, Keys
from ctxwatch.clients.editor import Intent, Wanted, WorkOut
from ctxwatch.clients.journal import Journal, Purpose
from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.clients.syntax import Syntax
from ctxwatch.errors import UserError
from ctxwatch.safe_text import clean
from ctxwatch.system.files import tilde
from ctxwatch.system.folders import journal_folder

UNTOUCHED = "Nothing was changed."


def open_journal() -> Journal:
    return Journal(journal_folder())


def recorded_as(purpose: str, wanted: Wanted) -> Intent:
    return Intent(wanted, dict.fromkeys(wanted, Purpose(purpose)))


def offer(file: SettingsFile, work_out: WorkOut, agreed: bool) -> bool:
    """Make the change if the user agrees, and return whether they did. Raises `SettingsError`."""
    shown = preview(file, work_out)
    return consents(agreed, "this change") and carry_out(file, work_out, shown, agreed)


def preview(file: SettingsFile, work_out: WorkOut) -> list[Change]:
    """Print what would change in the file, and return that. Raises `SettingsError`."""
    edit = editor.plan(file, work_out)
    _show(file, edit.changes)
    if edit.after is None:
        print("The file goes too, since ctxwatch created it and it holds nothing else.")
    return edit.changes


def carry_out(file: SettingsFile, work_out: WorkOut, shown: Sequence[Change], agreed: bool) -> bool:
    """Write what was `shown`, asking again if it has become another change. Return False on a no."""
    while not (outcome := editor.write(file, work_out, open_journal(), shown)).is_made:
        print(clean(f"{file.name} has been saved meanwhile, so the change is now this."))
        _show(file, shown := outcome.changes)
        if not consents(agreed, "this change"):
            return False
    if not outcome.changes:
        print(clean(f"{file.name} has been saved meanwhile, and nothing is left to change in it."))
    elif not os.path.exists(file.path):
        print(clean(f"Done. {file.name} is removed."))
    elif outcome.backup:
        print(clean(f"Done. The file as it was: {tilde(outcome.backup)}"))
    else:
        print(clean(f"Done: {file.name}"))
    return True


def _show(file: SettingsFile, changes: Iterable[Change]) -> None:
    """Print changes under the tables that hold them. Of a list, only the items that come or go are shown."""
    by_place = defaultdict[Keys, list[str]](list)
    for change in changes:
        before, after = change.before, change.after
        if change.added or (isinstance(before, list) and isinstance(after, list)):
            before = before or []
            by_place[change.keys] += [f"- {_as_json(item)}" for item in before if item not in after]
            by_place[change.keys] += [f"+ {_as_json(item)}" for item in after if item not in before]
            continue
        label = _label(change.keys[-1], file.syntax)
        sides = (("-", before), ("+", after))
        by_place[change.keys[:-1]] += [
            f"{sign} {label} {_as_json(value)}" for sign, value in sides if value is not UNSET
        ]
    for place, lines in by_place.items():
        print(clean(f"In {file.name}, under {' > '.join(place)}:" if place else f"In {file.name}:"))
        print(*(f"  {clean(line)}" for line in lines), sep="\n")


def consents(agreed: bool, what: str) -> bool:
    """Ask whether to make the change that was shown, unless the user has `agreed` with `--yes`."""
    if agreed or _ask(what):
        return True
    print(UNTOUCHED)
    return False


def _label(key: str, syntax: Syntax) -> str:
    match syntax:
        case "toml":
            return f"{key} ="
        case "json" | "jsonc":
            return f'"{key}":'
        case _:
            assert_never(syntax)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _ask(what: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise UserError(f"there is no terminal to ask at, so add --yes to make {what}. {UNTOUCHED}")
    try:
        return input(f"Make {what}? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False
