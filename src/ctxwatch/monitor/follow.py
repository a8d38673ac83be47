"""Polls the engine for snapshots: once a second, and at once when a transcript changes."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from ctxwatch.agents.watcher import watch
from ctxwatch.engine.feed import Feed
from ctxwatch.snapshot import Snapshot

_WATCH_AFTER_SECONDS = 0.2  # setting the watches takes a while on a large history, so a snapshot goes first


class Follower:
    """Turns a feed into an asynchronous stream of snapshots, and watches its files for changes."""

    def __init__(self, feed: Feed, tick_seconds: float = 1.0) -> None:
        self._tick = tick_seconds
        self._feed = feed
        self._stale, self._stopping = asyncio.Event(), asyncio.Event()

    def poll_now(self) -> None:
        self._stale.set()

    def stop(self) -> None:
        self._stopping.set()
        self._stale.set()

    async def snapshots(self) -> AsyncIterator[Snapshot]:
        """Yield a snapshot after each poll, until `stop`. The polls run off the event loop."""
        watching = None
        try:
            while not self._stopping.is_set():
                self._stale.clear()
                yield (snapshot := await asyncio.to_thread(self._feed.poll))
                watching = watching or asyncio.create_task(self._watch())
                if not snapshot.loading:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._tick - time.time() % self._tick):
                            await self._stale.wait()
        finally:
            self._stopping.set()
            if watching:
                watching.cancel()

    async def _watch(self) -> None:
        await asyncio.sleep(_WATCH_AFTER_SECONDS)
        catalog = self._feed.engine.catalog
        await watch([*catalog.folders, *catalog.files], self._files_changed, self._stopping)

    def _files_changed(self, paths: set[str]) -> None:
        self._feed.engine.hint(paths)
        self.poll_now()
