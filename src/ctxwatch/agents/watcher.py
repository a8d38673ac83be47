"""Watches folders and databases for changes. That only makes updates quicker: the engine also polls."""

import asyncio
import logging
import os
from collections.abc import Callable, Sequence

from watchfiles import Change, awatch

_RETRY_SECONDS = 2.0
_SLOWEST_RETRY_SECONDS = 120.0
_GATHER_MS = 75  # the watcher also wakes this often while nothing changes
_RECHECK_MS = 2_000
_LOG = "-wal"  # a database's changes go to this file beside it

logging.getLogger("watchfiles").addHandler(logging.NullHandler())


async def watch(paths: Sequence[str], changed: Callable[[set[str]], None], stop: asyncio.Event) -> None:
    """Report changes until `stop` is set, through folders that come and go and a watcher that fails."""
    delay = _RETRY_SECONDS
    while not stop.is_set():
        try:
            await _watch_while_unchanged(paths, changed, stop)
            delay = _RETRY_SECONDS
        except Exception:  # noqa: BLE001 - out of inotify watches, a name that is not UTF-8, and so on
            delay = min(delay * 2, _SLOWEST_RETRY_SECONDS)
        await asyncio.sleep(delay)


async def _watch_while_unchanged(
    paths: Sequence[str], changed: Callable[[set[str]], None], stop: asyncio.Event
) -> None:
    """Report changes until a watched path appears, goes or is replaced.

    A watch on a folder that is deleted and made again goes silent, so it has to be set anew.
    """
    present = _inodes(paths)
    if not present:
        return
    changes = awatch(
        *present,
        watch_filter=None,
        debounce=_GATHER_MS,
        step=_GATHER_MS,
        stop_event=stop,
        rust_timeout=_RECHECK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    unwatched = set(present)  # whatever happened there before the watches were set raised no event
    async for batch in changes:
        if batch or unwatched:
            changed({path.removesuffix(_LOG) for path in unwatched.union(path for _, path in batch)})
            unwatched = set()
        if _inodes(paths) != present or any((Change.deleted, path) in batch for path in present):
            await changes.aclose()


def _inodes(paths: Sequence[str]) -> dict[str, int]:
    logs = [path + _LOG for path in paths]
    return {path: os.stat(path).st_ino for path in [*paths, *logs] if os.path.exists(path)}
