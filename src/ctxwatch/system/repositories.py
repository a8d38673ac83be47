"""Which repository a working directory belongs to, and where that was cloned from."""

import os
import re
from functools import lru_cache

from ctxwatch.ledger.projects import remote_name
from ctxwatch.system.files import read_small

_WORKTREE = re.compile(r"[/\\](?:\.claude[/\\]|\.)worktrees[/\\].*")
_LINKED = re.compile(r"(?:[/\\]\.git)?[/\\]worktrees[/\\][^/\\]+$")
_REMOTE = r'^\s*\[remote "([^"]*)"\](?:[^\[]|(?<=[^\n])\[)*?^\s*url\s*=\s*"?([^"\r\n]*?)"?\s*$'


@lru_cache(maxsize=1024)
def repository_of(cwd: str) -> str:
    """Return a working directory's repository, or "" if neither the path nor the disk shows one.

    A home folder under git does not count.
    """
    folder = outside = _WORKTREE.sub("", cwd)
    home = os.path.expanduser("~")
    while os.path.isabs(folder) and folder not in (home, os.path.dirname(folder)):
        if os.path.exists(marker := os.path.join(folder, ".git")):
            return _linked_repository(marker) or folder
        folder = os.path.dirname(folder)
    return outside if outside != cwd else ""


@lru_cache(maxsize=1024)
def remote_of(repository: str) -> str:
    """Name a repository's `origin`, or else its first remote. Return "" if it has none, or has gone."""
    marker = os.path.join(repository, ".git")
    try:
        folder = (
            _git_folder(marker) if os.path.isfile(marker) else marker if os.path.isdir(marker) else repository
        )
        config = os.fsdecode(read_small(os.path.join(folder, "config"))) if repository else ""
    except (OSError, ValueError):
        return ""
    urls = dict(reversed(re.findall(_REMOTE, config, re.IGNORECASE | re.MULTILINE))) if config else {}
    url = urls.get("origin") or next(reversed(urls.values()), "")
    return remote_name(os.path.normpath(os.path.join(repository, url)) if url.startswith(".") else url)


def _git_folder(marker: str) -> str:
    """Follow the `.git` file of a worktree or a submodule to the real folder. Raises `OSError`."""
    target = os.fsdecode(read_small(marker)).removeprefix("gitdir:").strip()
    return os.path.normpath(os.path.join(os.path.dirname(marker), target))


def _linked_repository(marker: str) -> str | None:
    try:
        repository, is_worktree = _LINKED.subn("", _git_folder(marker))
    except OSError:
        return None
    if not is_worktree:
        return None
    return os.path.dirname(repository) if os.path.basename(repository) == ".bare" else repository
