"""Opens an up-to-date `Query` for the commands on past sessions, and shows progress while it reads."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.options import open_store
from ctxwatch.commands.warnings import warn_if_unsaved
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.index import SessionBundle
from ctxwatch.engine.query import Query
from ctxwatch.engine.sync import ItemsOf
from ctxwatch.past.lookup import by_id
from ctxwatch.past.sessions import PastSession
from ctxwatch.render import phrases
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Progress

_LONG_READ_BYTES = 50_000_000


@contextmanager
def synced(
    paths: tuple[str, ...], settings: Settings, adds: bool = True, items_of: ItemsOf | None = None
) -> Iterator[Query]:
    """Yield a `Query` that is up to date with the sources.

    With `paths`, it covers only those paths and leaves the history alone. Without `adds`, it reads the
    history but adds nothing to it.
    """
    catalog = Catalog.of(paths, settings.folders)
    with open_store(settings, with_history=not paths) as store:
        store.history.keeps_ledgers &= adds
        query = Query(catalog, store, settings)
        with progress_meter() as show:
            query.sync(lambda progress: show(_if_long(progress)), items_of=items_of)
        yield query
        warn_if_unsaved(store)


def sessions_with(ids: tuple[str, ...], query: Query) -> list[PastSession]:
    sessions = query.past(Selection()).sessions
    return list({(session := by_id(sessions, typed)).info.key: session for typed in ids}.values())


def bundle_of(ids: tuple[str, ...], settings: Settings) -> SessionBundle:
    with synced((), replace(settings, at=None)) as query:
        return query.index.bundle([session.info.key for session in sessions_with(ids, query)])


@contextmanager
def progress_meter() -> Iterator[Callable[[str], None]]:
    """Yield a callback that shows one line of progress on a terminal, and erase the line afterwards."""
    shown = ""

    def show(text: str) -> None:
        nonlocal shown
        if text != shown:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)
            shown = text

    try:
        yield show if sys.stderr.isatty() else lambda _: None
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _if_long(progress: Progress) -> str:
    return phrases.reading(progress) if progress.total_bytes >= _LONG_READ_BYTES else ""
