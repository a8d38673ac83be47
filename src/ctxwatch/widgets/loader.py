"""Runs slow work in a thread, and reports its progress on the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
READING = "Reading transcripts"

Advance = Callable[[str, float], None]
"""A callback that takes the current task and the share of it that is done. It may raise to cancel."""

_REDRAW_SECONDS = 0.1


async def load(work: Callable[[Advance], T], show: Advance = lambda *_: None) -> T:
    """Run `work` in a thread, and call `show` with its progress on the event loop.

    If cancelled, the work ends when it next reports progress.

    Its thread is a daemon, unlike those of Textual's workers, so that quitting never waits for a long read.
    """
    result, latest, is_wanted = Future[T](), None, True

    def advance(task: str, share: float) -> None:
        nonlocal latest
        if not is_wanted:
            raise asyncio.CancelledError
        latest = task, share

    def run() -> None:
        try:
            result.set_result(work(advance))
        except BaseException as error:  # noqa: BLE001 - it is raised again in the caller
            result.set_exception(error)

    result.set_running_or_notify_cancel()
    Thread(target=run, daemon=True).start()
    waiting = asyncio.wrap_future(result)
    try:
        while not (await asyncio.wait([waiting], timeout=_REDRAW_SECONDS))[0]:
            if latest:
                show(*latest)
        return waiting.result()
    finally:
        is_wanted = False
        waiting.cancel()
