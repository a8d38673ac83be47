"""Finds the ctxwatch program and Claude Code's settings files, and checks the installed status line."""

import os
import sys
import sysconfig

from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients import hooks, status_line
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.clients.status_line import line_in
from ctxwatch.errors import UserError
from ctxwatch.system.files import tilde
from ctxwatch.system.folders import is_ctxwatch


def status_line_problem() -> str | None:
    """Say why a client started in this folder would not show ctxwatch's line."""
    files = claude_files()
    try:
        files[-1].load()  # the client passes over any broken file, but only this one has the line
    except SettingsError as error:
        return str(error)
    values = {file.name: file.read() for file in files}
    lines = {file: line_in(values[file.name]) for file in files}
    if switch := hooks.all_disabled_by(values):
        return f"switched off by {switch}"
    source = next((file for file in files if lines[file]), files[-1])
    if (program := status_line.program_of(lines[source])) is None:
        if status_line.mentions_ctxwatch(lines[source]):
            return None
        if source == files[-1]:
            return "not installed: run `ctxwatch setup`"
        return f"hidden by the one in {source.name}"
    if not os.path.isabs(program):
        return "it is blank wherever the client's PATH lacks ctxwatch: run `ctxwatch setup`"
    return None if os.access(program, os.X_OK) else f"{tilde(program)} is gone: run `ctxwatch setup`"


def claude_files() -> list[SettingsFile]:
    """List the files that can set a status line, the user's own last. Only Claude Code has any."""
    return [
        agent.settings.file(path)
        for agent in AGENTS.values()
        for path in agent.status_line_files(os.getcwd())
    ]


def own_program() -> str:
    """Return the path of the ctxwatch program, with forward slashes, which every shell takes.

    Links are not followed: an installer's link outlives the version that it points to.
    """
    suffix = ".exe" if sys.platform == "win32" else ""  # which pip's launcher leaves out of its own name
    started = os.path.abspath(sys.argv[0])
    folders = os.path.dirname(sys.executable), sysconfig.get_path("scripts")
    for path in started, started + suffix, *(os.path.join(folder, f"ctxwatch{suffix}") for folder in folders):
        if is_ctxwatch(path) and os.path.isfile(path) and os.access(path, os.X_OK):
            return path.replace(os.sep, "/")
    raise UserError("cannot find the ctxwatch program for the client to run: install it, and run that")
