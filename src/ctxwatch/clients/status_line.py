"""Puts ctxwatch's command into Claude Code's `statusLine` setting, and works out how to take it out.

A "line" here is the value of that setting: a table with a command and a few options.
"""

import os
import re
from collections.abc import Sequence

from ctxwatch.clients.quoting import beside_words, program_word
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.system.folders import is_ctxwatch
from ctxwatch.system.processes import split_words

KEY = "statusLine"

_REFRESH = "refreshInterval"
_REFRESH_SECONDS = 5  # keeps the countdown moving while a session is idle
_WORD = r"""(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\;|&])++"""
_COMMAND = re.compile(
    rf"(?P<variables>\s*(?:\w+={_WORD}\s+)*)(?P<program>{_WORD})\s+statusline\b(?P<rest>.*)", re.S
)
_FLAGS = re.compile(r"""(?: +(?:'[^']*'|"'"|[\w@%+=:,./-])++)* *""")  # nothing that a shell would act on


def line_in(settings: SettingsTable) -> SettingsTable:
    """Return the status line that a file's keys set. It is empty unless it has a command."""
    match settings.get(KEY):
        case {"command": str(command)} if command.strip():
            return dict(settings[KEY])
    return {}


def with_ctxwatch(line: SettingsTable, program: str) -> SettingsTable:
    """Return the line changed to run `program`. The user's own command is kept, after `--beside`."""
    command = line.get("command", "")
    if ours := _ctxwatch_command(command):
        command = f"{ours['variables']}{program_word(program)} statusline{ours['rest']}"
    elif not mentions_ctxwatch(line):
        command = f"{program_word(program)} statusline" + (
            f" {beside_words(program, command)}" if command else ""
        )
    return {**line, "type": "command", "command": command, _REFRESH: line.get(_REFRESH, _REFRESH_SECONDS)}


def before_setup(line: SettingsTable, earlier: Sequence[SettingsTable]) -> SettingsTable:
    """Work out what a line was before any `setup` that the journal cannot take back, such as 0.2.0's.

    `earlier` has the line as it was before each of ctxwatch's changes, latest first. A line that none of them
    explains is the user's own, unless it is to the letter what `setup` writes.
    """
    for index, old in enumerate(earlier):
        if old == line:
            continue
        was_undone = _is_set_up(old) and line in earlier[index + 1 :]
        if was_undone or not _is_made_from(old, line):
            break
        line = _with_old_command(old, line)
    beside = command_beside(line) if line else ""
    if (
        line.get(_REFRESH) == _REFRESH_SECONDS
        and _is_set_up(line)
        and _is_made_from(_line_with(beside), line)
    ):
        return {**line, "command": beside} if beside else {}
    return line


def before_flags(line: SettingsTable, old: SettingsTable) -> SettingsTable:
    """Return the line as it was in `old`, if `setup` made it from that and only flags were added since."""
    ours = _ctxwatch_command(line.get("command", ""))
    if not ours or ours["variables"] or not _has_setups_form(line) or mentions_ctxwatch(old):
        return line
    is_ours = _FLAGS.fullmatch(ours["rest"]) and command_beside(line) == old.get("command", "")
    return _with_old_command(old, line) if is_ours else line


def program_of(line: SettingsTable) -> str | None:
    """Return the ctxwatch program that the line starts, as the shell would expand it."""
    ours = _ctxwatch_command(line.get("command", ""))
    return _program(ours) if ours else None


def mentions_ctxwatch(line: SettingsTable) -> bool:
    """Tell whether the line runs ctxwatch in any way, such as `uvx ctxwatch statusline`."""
    return re.search(r"\bctxwatch(?i:\.exe)?['\"]?\s+statusline\b", line.get("command", "")) is not None


def command_beside(line: SettingsTable) -> str:
    """Return the user's own command, which follows `--beside` in the line, or "" if there is none."""
    found = re.search(r"(?s)\s--beside(?P<escaped>-escaped)?[\s=](?P<rest>.*)", line["command"])
    if not found or not (words := _words(found["rest"])):
        return ""
    if not found["escaped"]:
        return words[0]
    from urllib.parse import unquote  # slow to import, and only Windows needs it

    return unquote(words[0])


def _ctxwatch_command(command: str) -> re.Match[str] | None:
    """Split a command that starts `ctxwatch statusline`, from wherever ctxwatch is."""
    parts = _COMMAND.fullmatch(command)
    return parts if parts and is_ctxwatch(_program(parts)) else None


def _program(parts: re.Match[str]) -> str:
    return os.path.expanduser(os.path.expandvars("".join(_words(parts["program"]))))


def _has_setups_form(line: SettingsTable) -> bool:
    """Tell whether the line starts ctxwatch by an absolute path, as `setup` writes it."""
    ours = _ctxwatch_command(line.get("command", ""))
    return ours is not None and re.match(r"'*/|[A-Za-z]:/", ours["program"]) is not None


def _is_set_up(line: SettingsTable) -> bool:
    return _has_setups_form(line) and _REFRESH in line


def _is_made_from(old: SettingsTable, line: SettingsTable) -> bool:
    """Tell whether `setup` would turn `old` into a line with this command."""
    if _REFRESH not in line or (_REFRESH not in old and line[_REFRESH] != _REFRESH_SECONDS):
        return False
    program = program_of(line) if _has_setups_form(line) else None
    return bool(with_ctxwatch(old, program or "/ctxwatch")["command"] == line["command"])


def _with_old_command(old: SettingsTable, line: SettingsTable) -> SettingsTable:
    """Give a line its old command. Its other keys stay, apart from the one that `setup` added."""
    kept = {key: value for key, value in line.items() if key != _REFRESH or key in old}
    return kept | {"command": old["command"]} if old else {}


def _line_with(command: str) -> SettingsTable:
    return {"command": command} if command else {}


def _words(text: str) -> list[str]:
    try:
        return split_words(text)
    except ValueError:
        return []
