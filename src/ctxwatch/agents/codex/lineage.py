"""Reads the lines that a forked Codex session inherits. Its transcript only points to its parent's."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from ctxwatch.agents.codex.files import FOLDERS, PREFIX, home_of
from ctxwatch.agents.records import whole_lines
from ctxwatch.agents.repair import repaired

_MOST_ANCESTORS = 64


class _Base(Struct):
    thread_id: str
    end_ordinal_exclusive: int


class _Meta(Struct):
    history_base: _Base | None = None


class _Opening(Struct):
    payload: _Meta
    ordinal: int = 0
    timestamp: str = ""


class _Numbered(Struct):
    ordinal: int | None = None


def inherited_lines(path: str) -> Iterator[bytes]:
    """Yield the lines that come before a rollout's own, oldest first, as far back as the files are there."""
    for ancestor, first, end in reversed(_ancestors(path)):
        with suppress(OSError):
            ordinal = first - 1
            for line in whole_lines(ancestor):
                with suppress(ValueError, RecursionError):
                    ordinal = msgspec.json.decode(line, type=_Numbered).ordinal or ordinal + 1
                if ordinal >= end:
                    break
                yield line


def _ancestors(path: str) -> list[tuple[str, int, int]]:
    """List the rollouts behind this one, nearest first, each with the range of its inherited lines."""
    found: list[tuple[str, int, int]] = []
    seen, opening = {path}, _opening_of(path)
    while opening and (base := opening.payload.history_base) and len(found) < _MOST_ANCESTORS:
        # A thread can have several rollouts. The one meant is the latest that had begun by then.
        earlier = [
            (theirs.timestamp, other, theirs)
            for other in _rollouts_of(base.thread_id, path)
            if other not in seen and (theirs := _opening_of(other))
            if theirs.ordinal < base.end_ordinal_exclusive and theirs.timestamp <= opening.timestamp
        ]
        if not earlier:
            break
        _, ancestor, opening = max(earlier, key=lambda entry: entry[:2])
        found.append((ancestor, opening.ordinal, base.end_ordinal_exclusive))
        seen.add(ancestor)
    return found


def _rollouts_of(thread: str, near: str) -> set[str]:
    folder, name = os.path.dirname(near), f"{PREFIX}*{glob.escape(thread.replace(os.sep, ''))}*.jsonl*"
    trees = [os.path.join(home, tree) for tree in FOLDERS] if (home := home_of(folder)) else []
    patterns = [os.path.join(glob.escape(tree), "**", name) for tree in trees]
    patterns.append(os.path.join(glob.escape(folder), name))
    paths = (path for pattern in patterns if thread for path in glob.glob(pattern, recursive=True))
    return {path for path in paths if path.endswith((".jsonl", ".jsonl.zst"))}


def _opening_of(path: str) -> _Opening | None:
    with suppress(OSError, ValueError, RecursionError):
        return msgspec.json.decode(repaired(next(whole_lines(path), b"")), type=_Opening)
    return None
