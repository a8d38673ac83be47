"""Which repository a working directory belongs to."""

import os
import re
from functools import lru_cache

from ctxwatch.system.files import read_small

_WORKTREE = re.compile(r"[/\\](?:\.claude[/\\]|\.)worktrees[/\\].*")
_LINKED = re.compile(r"(?:[/\\]\.git)?[/\\]worktrees[/\\][^/\\]+$")


@lru_cache(maxsize=1024)
def repository_of(cwd: str) -> str:
    """Empty if neither the path nor the disk shows one. A home folder under git does not count."""
    folder = outside = _WORKTREE.sub("", cwd)
    home = os.path.expanduser("~")
    while os.path.isabs(folder) and folder not in (home, os.path.dirname(folder)):
        if os.path.exists(marker := os.path.join(folder, ".git")):
            return _linked_repository(marker) or folder
        folder = os.path.dirname(folder)
    return outside if outside != cwd else ""


def _linked_repository(marker: str) -> str | None:
    """In a worktree, `.git` is a file that points into the repository's own."""
    try:
        target = os.fsdecode(read_small(marker)).removeprefix("gitdir:").strip()
    except OSError:
        return None
    repository, is_worktree = _LINKED.subn(
        "", os.path.normpath(os.path.join(os.path.dirname(marker), target))
    )
    if not is_worktree:
        return None
    return os.path.dirname(repository) if os.path.basename(repository) == ".bare" else repository
