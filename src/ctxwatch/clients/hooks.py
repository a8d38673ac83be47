"""Adds the guard's hooks to Claude Code's settings, removes them, and formats the hooks' answers."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from msgspec import UNSET

from ctxwatch.clients.change import Added, Change, Keys
from ctxwatch.clients.settings_file import table
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.system.folders import is_ctxwatch
from ctxwatch.system.processes import split_words

PROMPT, TOOLS = EVENTS = ("UserPromptSubmit", "PostToolBatch")
TIMEOUT_SECONDS = 5
PURPOSE = "guard"  # under which the journal records the hooks
_KEY = "hooks"
_PLUGINS_ONLY = "strictPluginOnlyCustomization"

Presence = Literal["keyboard", "headless", "unknown"]


def presence(environment: Mapping[str, str]) -> Presence:
    """Tell whether a person could resend a blocked prompt. Only the terminal is known to give it back."""
    entry = environment.get("CLAUDE_CODE_ENTRYPOINT", "")
    is_headless = entry.startswith("sdk-") or entry in ("mcp", "claude-code-github-action")
    return "keyboard" if entry == "cli" else "headless" if is_headless else "unknown"


def answer(event: str, message: str) -> str:
    """Return the output that blocks a prompt or stops the agent. Any other form is shown to the model."""
    is_prompt = event == PROMPT
    return json.dumps(
        {"decision": "block", "reason": message}
        if is_prompt
        else {"continue": False, "systemMessage": message}
    )


def programs(settings: SettingsTable) -> dict[str, str]:
    """Return, by event, the program that the guard's hook starts."""
    found = {
        event: [_program(hook) for group in _groups(settings, event) for hook in _hooks(group)]
        for event in EVENTS
    }
    return {event: next(filter(None, names)) for event, names in found.items() if any(names)}


def written_by_user(settings: SettingsTable) -> list[str]:
    """List the events on which the user's own command runs the guard. Such hooks are never edited."""
    return [
        event
        for event in EVENTS
        if any(
            _program(hook) and not _is_ours(hook)
            for group in _groups(settings, event)
            for hook in _hooks(group)
        )
    ]


def to_add(settings: SettingsTable, program: str) -> dict[Keys, object]:
    """Return the keys that put the guard beside the hooks that are there. Raises `ValueError`."""
    hook = {"type": "command", "command": _command(program), "timeout": TIMEOUT_SECONDS}
    wanted: dict[Keys, object] = {}
    for event in EVENTS:
        if not isinstance(table(settings, _KEY).get(event, []), list):
            raise ValueError(f'"{event}" is not a list')
        if programs(settings).get(event) != program and event not in written_by_user(settings):
            wanted[_KEY, event] = Added([{_KEY: [hook]}], to=_without_ours(_groups(settings, event)))
    return wanted


def to_remove(settings: SettingsTable, made: Sequence[Change]) -> dict[Keys, object]:
    """Return the keys that take the guard out. `made` has the journal's changes, latest first."""
    first = {change.keys: change for change in made}
    wanted: dict[Keys, object] = {}
    for event in EVENTS:
        if (kept := _without_ours(_groups(settings, event))) == _groups(settings, event):
            continue
        was_there = (_KEY, event) in first and first[_KEY, event].before is not UNSET
        wanted[_KEY, event] = kept or ([] if was_there else UNSET)
    is_emptied = wanted and all(wanted.get((_KEY, event)) is UNSET for event in table(settings, _KEY))
    is_ours = not made or any(change.new_tables for change in made)
    return {(_KEY,): UNSET} if is_emptied and is_ours else wanted


def switched_off_by(files: Mapping[str, SettingsTable], managed: Mapping[str, SettingsTable]) -> str | None:
    """Name the setting that keeps the guard from acting, if any.

    `files` are by name, strongest first, and `managed` are those of them that an administrator set.
    """
    if switch := (
        _switch("allowManagedHooksOnly", managed) or _left_to_plugins(managed) or all_disabled_by(files)
    ):
        return switch
    name = next((name for name, values in files.items() if "CTXWATCH_GUARD" in table(values, "env")), None)
    return f"env.CTXWATCH_GUARD in {name}" if name and is_exempt(table(files[name], "env")) else None


def all_disabled_by(files: Mapping[str, SettingsTable]) -> str | None:
    """Name the setting that turns off every hook and the status line too, if any."""
    return _switch("disableAllHooks", files)


def is_exempt(environment: Mapping[str, object]) -> bool:
    return str(environment.get("CTXWATCH_GUARD", "")).strip().lower() in ("off", "0", "false", "no")


def _switch(key: str, files: Mapping[str, SettingsTable]) -> str | None:
    """Name a switch and its file, if the strongest file that sets it turns it on."""
    name = next((name for name, values in files.items() if isinstance(values.get(key), bool)), None)
    return f"{key} in {name}" if name and files[name][key] else None


def _left_to_plugins(managed: Mapping[str, SettingsTable]) -> str | None:
    """Name the policy that lets only plugins add hooks. Its lists add up, and `true` stands for all."""
    for name, values in managed.items():
        if (locked := values.get(_PLUGINS_ONLY)) is False:
            break
        if _KEY in locked if isinstance(locked, list) else locked is not None:
            return f"{_PLUGINS_ONLY} in {name}"
    return None


def _groups(settings: SettingsTable, event: str) -> list[Any]:
    groups = table(settings, _KEY).get(event)
    return groups if isinstance(groups, list) else []


def _hooks(group: object) -> list[Any]:
    hooks = group.get(_KEY) if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _without_ours(groups: list[Any]) -> list[Any]:
    """Drop the guard's hooks, and a group only if it held nothing else."""
    kept = []
    for group in groups:
        others = [hook for hook in _hooks(group) if not _is_ours(hook)]
        if len(others) == len(_hooks(group)):
            kept.append(group)
        elif others:
            kept.append({**group, _KEY: others})
    return kept


def _command(program: str) -> str:
    """Return the hook's command, which always exits 0. Status 2, as from an older ctxwatch, blocks a prompt.

    Windows PowerShell has no `||` and no /dev/null. The client shows no stderr of a hook that exits 0.
    """
    from ctxwatch.clients.quoting import is_for_windows, program_word  # the status line never needs it

    ending = "; exit 0" if is_for_windows(program) else " 2>/dev/null || true"
    return f"{program_word(program)} guard --hook{ending}"


def _is_ours(hook: Any) -> bool:
    """Tell whether a hook's command is to the letter what `to_add` writes."""
    program = _program(hook)
    return os.path.isabs(program) and bool(hook["command"] == _command(program))


def _program(hook: object) -> str:
    """Return the ctxwatch that a hook runs as the guard, or "" if it is another hook."""
    command = hook.get("command") if isinstance(hook, dict) else None
    try:
        words = split_words(command) if isinstance(command, str) else []
    except ValueError:
        return ""
    for index, word in enumerate(words):
        if is_ctxwatch(word) and " ".join(words[index + 1 : index + 3]).rstrip(";") == "guard --hook":
            return os.path.expanduser(word)
    return ""
