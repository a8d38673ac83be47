"""How far a long read has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ctxwatch.render.common.phrases import reading
from ctxwatch.snapshot import Progress

_LONG_READ_BYTES = 50_000_000


@contextmanager
def progress_meter() -> Iterator[Callable[[Progress], None]]:
    """Yield a callback that shows a long read's progress on a terminal, and erase it afterwards."""
    shown = ""

    def show(progress: Progress) -> None:
        nonlocal shown
        if progress.total_bytes >= _LONG_READ_BYTES:
            text = reading(progress)
            if text != shown:
                print(f"\r{text}", end="", file=sys.stderr, flush=True)
                shown = text

    try:
        yield show if sys.stderr.isatty() else lambda _: None
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
