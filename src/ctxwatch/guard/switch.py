"""`ctxwatch guard --on` and `--off`: add the guard's hooks to Claude Code's settings, or remove them."""

from ctxwatch.clients import editor, hooks
from ctxwatch.clients.editor import Intent
from ctxwatch.clients.settings_file import SettingsError
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.commands.editing import UNTOUCHED, offer, open_journal, recorded_as
from ctxwatch.commands.guard_state import guard_state
from ctxwatch.commands.installation import claude_files, own_program
from ctxwatch.commands.output import print_lines, terminal_width
from ctxwatch.errors import UserError
from ctxwatch.guard.text.page import before_turning_on
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Settings


def turn_on(settings: Settings, agreed: bool) -> bool:
    """Add the hooks if the user agrees, and return whether they are there."""
    file = claude_files()[-1]

    def work_out(values: SettingsTable) -> Intent:
        return recorded_as(hooks.PURPOSE, hooks.to_add(values, own_program()))

    try:
        if not editor.plan(file, work_out).changes:
            print(f"The guard is already on in {clean(file.name)}.")
        else:
            print_lines(before_turning_on(settings, terminal_width(most=80)))
            if not offer(file, work_out, agreed):
                return False
            print("The guard is on, in open sessions too. `ctxwatch guard --off` takes it out again.")
    except SettingsError as error:
        raise UserError(f"{error}. {UNTOUCHED}") from None
    if problem := guard_state(settings).problem:
        print(f"But it will not act here: {clean(problem)}.")
    return True


def turn_off(agreed: bool) -> bool:
    """Take the hooks out if the user agrees, and return whether they are gone."""
    file = claude_files()[-1]

    def work_out(values: SettingsTable) -> Intent:
        entries = open_journal().entries(hooks.PURPOSE, file)
        return Intent(hooks.to_remove(values, [entry.change for entry in entries]), undoes=entries)

    try:
        changes = editor.plan(file, work_out).changes
        if changes and not offer(file, work_out, agreed):
            return False
    except SettingsError as error:
        raise UserError(f"{error}. {UNTOUCHED}") from None
    if events := " and ".join(hooks.written_by_user(file.read())):
        print(f"A command of your own still runs the guard, and stays: {events} in {clean(file.name)}.")
    elif not changes:
        print(f"The guard is already off in {clean(file.name)}.")
    return True
