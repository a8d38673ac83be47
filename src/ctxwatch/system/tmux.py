"""Finds and selects the tmux pane in which a process runs."""

import os
import subprocess

from ctxwatch.errors import UserError
from ctxwatch.system.processes import parent_of

_TIMEOUT_SECONDS = 5


def go_to_pane(pid: int) -> None:
    """Raises `UserError` with the reason if it cannot."""
    if not os.environ.get("TMUX"):
        raise UserError("ctxwatch is not running inside tmux.")
    panes = dict(
        line.split() for line in _tmux("list-panes", "-a", "-F", "#{pane_pid} #{pane_id}").splitlines()
    )
    while pid and str(pid) not in panes:
        pid = parent_of(pid)
    if not pid:
        raise UserError("Its client is not running in a pane of this tmux server.")
    pane = panes[str(pid)]
    if pane == os.environ.get("TMUX_PANE"):
        raise UserError("It runs in this one.")
    _tmux("select-window", "-t", pane, ";", "select-pane", "-t", pane)
    if _tmux("list-clients"):  # the pane may be in another tmux session
        _tmux("switch-client", "-t", pane)


def is_in_popup() -> bool:
    return "TMUX" in os.environ and "TMUX_PANE" not in os.environ


def _tmux(*arguments: str) -> str:
    try:
        done = subprocess.run(
            ["tmux", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"tmux could not be run: {error}") from None
    if done.returncode:
        raise UserError(f"tmux said: {done.stderr.strip()}")
    return done.stdout
