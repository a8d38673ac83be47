"""Finds a Codex transcript's session id, title and Codex home (such as `~/.codex`), given its path."""

import os
from functools import lru_cache

from ctxwatch.agents.fields import text_of
from ctxwatch.ledger.call import LABEL_LENGTH

NAME = "codex"
PREFIX = "rollout-"
FOLDERS = ("sessions", "archived_sessions")
_UUID_LENGTH = 36


def session_in(name: str) -> str:
    """Return the session id in a rollout's name.

    A thread's later rollouts have an underscore and an id of their own after the thread's.
    """
    return name.removesuffix(".zst").removesuffix(".jsonl").partition("_")[0][-_UUID_LENGTH:]


@lru_cache(maxsize=64)
def home_of(folder: str) -> str | None:
    homes = [(folder + os.sep).rpartition(f"{os.sep}{name}{os.sep}")[0] for name in FOLDERS]
    return max(homes, key=len) or None


def given_title(rollout: str, session: str) -> str:
    if not (home := home_of(rollout.rpartition(os.sep)[0])):
        return ""
    index = f"{home}{os.sep}session_index.jsonl"
    try:
        found = os.stat(index)
        return _titles(index, found.st_size, found.st_mtime_ns).get(session, "")
    except OSError:
        return ""


@lru_cache(maxsize=4)
def _titles(index: str, *_: int) -> dict[str, str]:
    """Read the index of titles by session id. The last name given to a thread stands."""
    from ctxwatch.agents.records import records

    named = ((text_of(line.get("id")), text_of(line.get("thread_name")).strip()) for line in records(index))
    return {session: title[:LABEL_LENGTH] for session, title in named if title}
