"""`ctxwatch setup [--undo]`: the status line, installed beside whatever is there."""

import os
import re
import shlex
import sys
from typing import Any

from ctxwatch.agents.registry import AGENTS
from ctxwatch.commands.editing import change_setting, earlier_settings, read_settings
from ctxwatch.commands.options import Options
from ctxwatch.errors import UserError
from ctxwatch.system.files import tilde
from ctxwatch.text import clean

_KEY = "statusLine"
_REFRESH_SECONDS = 5  # keeps the countdown moving while a session is idle
_BESIDE = " --beside "
_WORD = r"""(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\;|&])++"""
_COMMAND = re.compile(
    rf"(?P<variables>\s*(?:\w+={_WORD}\s+)*)(?P<program>{_WORD})\s+statusline\b(?P<rest>.*)", re.S
)

Entry = dict[str, Any]


def run(options: Options) -> int:
    path = _files()[-1]
    if options.undo:
        return _undo(path, options.yes)
    program = _own_program()
    if not _install(path, program, options.yes):
        return 1
    if problem := status_line_problem():
        print(f"In this folder it will not show: {clean(problem)}.")
    print(
        "\nFor tmux, add these to ~/.tmux.conf:\n", *(f"  {line}" for line in _tmux_lines(program)), sep="\n"
    )
    return 0


def _files() -> list[str]:
    """Only Claude Code has a status line."""
    return [path for agent in AGENTS.values() for path in agent.status_line_files(os.getcwd())]


def _install(path: str, program: str, agreed: bool) -> bool:
    entry = _entry(read_settings(path))
    command = entry.get("command", "")
    if ours := _ours(command):
        command = f"{ours['variables']}{shlex.quote(program)} statusline{ours['rest']}"
    elif not _mentions_us(command):
        command = f"{shlex.quote(program)} statusline" + (_BESIDE + shlex.quote(command) if command else "")
    wanted = {**entry, "type": "command", "command": command}
    wanted.setdefault("refreshInterval", _REFRESH_SECONDS)
    if wanted == entry:
        print(f"The status line is already set up in {clean(tilde(path))}.")
        return True
    if _kept(command):
        print("Your own status line stays, on the row below ctxwatch's.")
    if agreed := change_setting(path, _KEY, wanted, agreed):
        print("`ctxwatch setup --undo` takes it out again.")
    return agreed


def _undo(path: str, agreed: bool) -> int:
    entry = _entry(read_settings(path))
    if not _is_installed(entry):
        print(
            f"There is nothing to undo: the status line in {clean(tilde(path))} is not one that setup wrote."
        )
        return 0
    kept = _kept(entry["command"])
    restored = {**entry, "command": kept}
    before = next((old for old in map(_entry, earlier_settings(path)) if not _is_installed(old)), {})
    if before and _kept(before["command"]) == kept and _ours(before["command"]):
        restored["command"] = before["command"]  # the user's own way of calling ctxwatch
    if before.get("command") == restored["command"] and "refreshInterval" not in before:
        restored.pop("refreshInterval", None)
    return 0 if change_setting(path, _KEY, restored if restored["command"] else None, agreed) else 1


def status_line_problem() -> str | None:
    """Why a client started in this folder would not show ctxwatch's line."""
    *stronger, path = _files()
    try:
        entries = [(one, _entry(read_settings(one))) for one in [*stronger, path]]
    except UserError as error:
        return str(error).rpartition(". ")[0]
    source, entry = next((pair for pair in entries if pair[1]), (path, {}))
    command = entry.get("command", "")
    if not (ours := _ours(command)):
        if _mentions_us(command):
            return None
        return (
            "not installed: run `ctxwatch setup`"
            if source == path
            else f"hidden by the one in {tilde(source)}"
        )
    program = _program(ours)
    if not os.path.isabs(program):
        return "it is blank wherever the client's PATH lacks ctxwatch: run `ctxwatch setup`"
    return None if os.access(program, os.X_OK) else f"{tilde(program)} is gone: run `ctxwatch setup`"


def _own_program() -> str:
    """Links are not followed: an installer's link outlives the version that it points to."""
    for path in (os.path.abspath(sys.argv[0]), os.path.join(os.path.dirname(sys.executable), "ctxwatch")):
        if os.path.basename(path) == "ctxwatch" and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise UserError("cannot find the ctxwatch program to point the status line at: install it, and run that")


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


def _entry(settings: dict[str, Any]) -> Entry:
    match settings.get(_KEY):
        case {"command": str(command)} if command.strip():
            return dict(settings[_KEY])
    return {}


def _ours(command: str) -> re.Match[str] | None:
    """The parts of a command that starts `ctxwatch statusline`, from wherever ctxwatch is."""
    parts = _COMMAND.fullmatch(command)
    return parts if parts and os.path.basename(_program(parts)) == "ctxwatch" else None


def _program(parts: re.Match[str]) -> str:
    return os.path.expanduser(os.path.expandvars("".join(_words(parts["program"]))))


def _mentions_us(command: str) -> bool:
    """As in `uvx ctxwatch statusline`, or a pipeline of the user's own: that is theirs to keep."""
    return re.search(r"\bctxwatch['\"]?\s+statusline\b", command) is not None


def _is_installed(entry: Entry) -> bool:
    ours = _ours(entry.get("command", ""))
    return ours is not None and ours["program"].lstrip("'").startswith("/")


def _kept(command: str) -> str:
    """The user's own command, out of one that runs it beside ours."""
    return "".join(_words(command.partition(_BESIDE)[2])[:1])


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []
