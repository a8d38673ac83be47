"""Checks whether the guard's hooks are installed and would work, for `guard` and `doctor`."""

import os
import sys

from msgspec.structs import replace

from ctxwatch.clients import hooks
from ctxwatch.clients.claude import managed_paths
from ctxwatch.clients.settings_file import SettingsError
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.clients.versions import release
from ctxwatch.commands.installation import claude_files
from ctxwatch.commands.options import Options
from ctxwatch.errors import UserError
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import GuardState
from ctxwatch.store.guard_log import GuardLog
from ctxwatch.system.files import tilde
from ctxwatch.system.folders import settings_path, state_folder

_FIRST_WITH_HOOKS = "0.3"
_TURN_ON_AGAIN = "run `ctxwatch guard --on`"


def guard_state(settings: Settings) -> GuardState:
    """Say whether the guard would act in a client started in this folder."""
    files, fault = claude_files(), GuardLog(state_folder()).last_fault()
    state = GuardState(tilde(settings_path()), settings.delivery.runs_command)
    state = replace(state, fault_at=fault.at, fault=fault.reason) if fault else state
    try:
        files[-1].load()
    except SettingsError as error:
        return replace(state, problem=f"{error}, so the client ignores that file")
    values = {file.name: file.read() for file in files}
    programs = {
        event: program for found in values.values() for event, program in hooks.programs(found).items()
    }
    if not programs:
        return state
    problems = [f"it is switched off by {switch}"] if (switch := _switched_off_by(values)) else []
    problems += [
        f"its {event} hook is missing: {_TURN_ON_AGAIN}" for event in hooks.EVENTS if event not in programs
    ]
    own = {event for found in values.values() for event in hooks.written_by_user(found)}
    problems += [
        f"{problem}: {f'mend your own {event} hook' if event in own else _TURN_ON_AGAIN}"
        for program, event in sorted({program: event for event, program in programs.items()}.items())
        if (problem := _problem_with(program))
    ]
    try:
        GuardLog(state_folder()).check_writable()
    except OSError as error:
        problems.append(f"it cannot write to {tilde(state_folder())}: {error.strerror}")
    return replace(state, is_on=True, problem=next(iter(problems), None))


def settings_for_checkup(options: Options) -> Settings:
    """Load the settings without `--as`. If they are broken, the error adds that the guard cannot act."""
    try:
        return replace(options.settings(), as_model=None)
    except UserError as error:
        if any(hooks.programs(file.read()) for file in claude_files()):
            raise UserError(f"{error}. Until that is mended, the guard does nothing") from None
        raise


def _switched_off_by(values: dict[str, SettingsTable]) -> str | None:
    managed = {name: values[name] for name in map(tilde, managed_paths()) if name in values}
    return hooks.switched_off_by(values, managed) or (
        "CTXWATCH_GUARD" if hooks.is_exempt(os.environ) else None
    )


def _problem_with(program: str) -> str | None:
    if not os.path.isabs(program):
        return "it does nothing wherever the client's PATH lacks ctxwatch"
    if not os.access(program, os.X_OK):
        return f"{tilde(program)} is gone"
    if os.path.realpath(program).removesuffix(".exe") == os.path.realpath(sys.argv[0]).removesuffix(".exe"):
        return None
    import subprocess  # slow to import, and seldom needed

    try:
        version = subprocess.run(
            [program, "--version"], input="", capture_output=True, text=True, timeout=10
        ).stdout
    except (OSError, ValueError, subprocess.TimeoutExpired):
        version = ""
    if version.startswith("ctxwatch ") and release(version.split()[1]) >= release(_FIRST_WITH_HOOKS):
        return None
    return f"{tilde(program)} does not run, or is too old to have the guard"
