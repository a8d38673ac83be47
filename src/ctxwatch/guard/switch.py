"""`ctxwatch guard --on` and `--off`: add the guard's hooks to Claude Code's settings, or remove them."""

from ctxwatch.clients import hooks
from ctxwatch.clients.settings_file import SettingsError
from ctxwatch.commands.editing import UNTOUCHED, offer_change, offer_undo, open_journal
from ctxwatch.commands.guard_state import guard_state
from ctxwatch.commands.installation import claude_files, own_program
from ctxwatch.commands.output import print_lines, terminal_width
from ctxwatch.errors import UserError
from ctxwatch.guard.text.page import before_turning_on
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Settings

_PURPOSE = "guard"


def turn_on(settings: Settings, agreed: bool) -> bool:
    """Add the hooks if the user agrees, and return whether they are there."""
    file = claude_files()[-1]
    try:
        if not (wanted := hooks.to_add(file.load(), own_program())):
            print(f"The guard is already on in {clean(file.name)}.")
        else:
            print_lines(before_turning_on(settings, terminal_width(most=80)))
            if not offer_change(file, wanted, _PURPOSE, agreed):
                return False
            print("The guard is on, in sessions started from now. `ctxwatch guard --off` takes it out again.")
    except SettingsError as error:
        raise UserError(f"{error}. {UNTOUCHED}") from None
    except ValueError as error:
        raise UserError(f"{file.name}: {error}. {UNTOUCHED}") from None
    if problem := guard_state(settings).problem:
        print(f"But it will not act here: {clean(problem)}.")
    return True


def turn_off(agreed: bool) -> bool:
    """Take the hooks out if the user agrees, and return whether they are gone."""
    file = claude_files()[-1]
    entries = open_journal().entries(_PURPOSE, file)
    try:
        wanted = hooks.to_remove(file.load(), [entry.change for entry in entries])
        if wanted and not offer_undo(file, wanted, entries, agreed):
            return False
    except SettingsError as error:
        raise UserError(f"{error}. {UNTOUCHED}") from None
    if events := " and ".join(hooks.written_by_user(file.read())):
        print(f"A command of your own still runs the guard, and stays: {events} in {clean(file.name)}.")
    elif not wanted:
        print(f"The guard is already off in {clean(file.name)}.")
    return True
