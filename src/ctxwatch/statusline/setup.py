"""`ctxwatch setup`: installs Claude Code's status line, keeping any that the user has, or undoes that."""

import shlex
from collections.abc import Sequence
from functools import partial

from msgspec import UNSET

from ctxwatch.clients import editor, status_line
from ctxwatch.clients.backups import backups
from ctxwatch.clients.editor import Intent
from ctxwatch.clients.journal import JournalEntry
from ctxwatch.clients.quoting import is_for_windows
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.clients.status_line import line_in
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.commands.editing import UNTOUCHED, offer, open_journal, recorded_as
from ctxwatch.commands.installation import claude_files, own_program, status_line_problem
from ctxwatch.commands.options import Options
from ctxwatch.errors import UserError
from ctxwatch.safe_text import clean

_PURPOSE = "setup"
_KEYS = (status_line.KEY,)


def run(options: Options) -> int:
    try:
        agreed = (_undo if options.undo else _install)(claude_files()[-1], options.yes)
    except SettingsError as error:
        raise UserError(f"{error}. {UNTOUCHED}") from None
    return 0 if agreed else 1


def _install(file: SettingsFile, agreed: bool) -> bool:
    program, line = own_program(), line_in(file.load())
    if (wanted := status_line.with_ctxwatch(line, program)) == line:
        print(f"The status line is already set up in {clean(file.name)}.")
    else:
        if status_line.command_beside(wanted):
            print("Your own status line stays, on the row below ctxwatch's.")
        if not offer(file, partial(_setting_up, program), agreed):
            return False
        print("`ctxwatch setup --undo` takes it out again.")
    if problem := status_line_problem():
        print(f"In this folder it will not show: {clean(problem)}.")
    if not is_for_windows(program):
        print(
            "\nFor tmux, add these to ~/.tmux.conf:\n",
            *(f"  {line}" for line in _tmux_lines(program)),
            sep="\n",
        )
    return True


def _setting_up(program: str, settings: SettingsTable) -> Intent:
    return recorded_as(_PURPOSE, {_KEYS: status_line.with_ctxwatch(line_in(settings), program)})


def _undo(file: SettingsFile, agreed: bool) -> bool:
    settings = file.load()
    if _undoing(file, settings).wanted:
        return offer(file, partial(_undoing, file), agreed)
    if not line_in(settings):
        print(f"There is nothing to undo: {clean(file.name)} has no status line.")
        return True
    why = (
        "has been changed since setup, and is left as it is"
        if editor.plan_undo(settings, open_journal().entries(_PURPOSE, file)).left
        else "is not one that setup wrote"
    )
    print(f"There is nothing to undo: the status line in {clean(file.name)} {why}.")
    return True


def _undoing(file: SettingsFile, settings: SettingsTable) -> Intent:
    entries = open_journal().entries(_PURPOSE, file)
    current, journalled = settings.get(status_line.KEY, UNSET), editor.plan_undo(settings, entries)
    restored = journalled.wanted.get(_KEYS, current)
    if line := line_in({status_line.KEY: restored}):
        restored = _before_setup(line, settings, () if journalled.wanted else entries, file) or UNSET
    return Intent({}) if restored == current else Intent({_KEYS: restored}, undoes=entries)


def _before_setup(
    line: SettingsTable, settings: SettingsTable, edited_since: Sequence[JournalEntry], file: SettingsFile
) -> SettingsTable:
    """Work out what `line` was before a `setup` that the journal cannot simply take back.

    The evidence is the journal's entries for a line that the user has `edited_since`, or else the file's
    backups, which are all that release 0.2.0 left.
    """
    saved = [backup.values for backup in backups(file)]
    recorded = [line_in({status_line.KEY: entry.change.before}) for entry in edited_since]
    if (found := status_line.before_setup(line, recorded or list(map(line_in, saved)))) != line:
        return found
    if recorded:
        return status_line.before_flags(line, recorded[-1])
    # Other commands leave backups too, but theirs differ in other keys.
    if saved and saved[0] | {status_line.KEY: line} == settings:
        return status_line.before_flags(line, line_in(saved[0]))
    return line


def _tmux_lines(program: str) -> list[str]:
    run = shlex.quote(program)
    in_format = run.replace("#", "##").replace("%", "%%")
    return [
        f"bind-key W split-window -h -l 60 {shlex.quote(f'{run} || read -r reply')}",
        f"bind-key P display-popup -EE -w 90% -h 90% {shlex.quote(run)}",
        "set -g status-interval 10",
        "set -g status-right-length 70",
        f"set -g status-right {shlex.quote(f'#({in_format} --once --line 2>&1)')}",
    ]
