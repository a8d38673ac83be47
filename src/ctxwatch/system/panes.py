"""Finds the tmux pane in which a session runs: by pid for Claude Code, else by open files and folder."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import psutil
from msgspec import Struct

from ctxwatch.system import tmux

_NO_MATCH, _POSSIBLE, _CERTAIN = 0, 1, 2


class SessionProcess(Struct, frozen=True):
    """What is known about a session's process, from which its tmux pane can be found."""

    pid: int | None
    program: str
    cwd: str
    transcript: str
    active_at: float


class _Pane(Struct):
    """A tmux pane, and every process that runs in it."""

    id: str
    processes: list[psutil.Process]


def panes_of(sessions: Sequence[SessionProcess]) -> list[list[str]]:
    """List, for each session, the panes that could be its own. Raises `UserError` if tmux cannot be asked."""
    children = defaultdict(list)
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            children[process.ppid()].append(process)
    by_pid = {process.pid: process for family in children.values() for process in family}
    panes = []
    for pid, pane in tmux.panes().items():
        processes = [by_pid[pid]] if pid in by_pid else []
        for process in processes:
            processes += children[process.pid]
        panes.append(_Pane(pane, processes))
    claimed = {session.pid for session in sessions}
    free = [pane for pane in panes if claimed.isdisjoint(process.pid for process in pane.processes)]
    return [_likeliest_panes(session, panes if session.pid else free) for session in sessions]


def _likeliest_panes(session: SessionProcess, panes: list[_Pane]) -> list[str]:
    scores = {pane.id: _match_score(session, pane) for pane in panes}
    return [pane for pane, score in scores.items() if score and score == max(scores.values())]


def _match_score(session: SessionProcess, pane: _Pane) -> int:
    """Score a pane. The session's pid or open transcript is certain, and its program and folder possible."""
    if session.pid:
        return _CERTAIN if any(process.pid == session.pid for process in pane.processes) else _NO_MATCH
    open_transcripts, is_in_folder = set(), False
    for process in pane.processes:
        with suppress(psutil.Error):
            if session.program in map(os.path.basename, process.cmdline()[:2]):  # the first may be `node`
                open_transcripts |= {
                    file.path for file in process.open_files() if file.path.endswith(".jsonl")
                }
                is_old_enough = process.create_time() <= session.active_at + 2
                is_in_folder |= is_old_enough and process.cwd() == os.path.realpath(session.cwd)
    if open_transcripts:
        return _CERTAIN if os.path.realpath(session.transcript) in open_transcripts else _NO_MATCH
    return _POSSIBLE if is_in_folder else _NO_MATCH
