"""How the commands that look back open the books."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.options import open_store
from ctxwatch.commands.progress import progress_meter
from ctxwatch.commands.warnings import warn_if_unsaved
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.books import Books, Focus
from ctxwatch.engine.recall import Recall
from ctxwatch.past.lookup import by_id
from ctxwatch.past.sessions import PastSession
from ctxwatch.settings.settings import Settings


@contextmanager
def synced(paths: tuple[str, ...], settings: Settings) -> Iterator[Recall]:
    """With paths, it covers what is there now and leaves the history alone."""
    catalog = Catalog.of(paths, settings.folders)
    with open_store(settings, with_history=not paths) as store:
        recall = Recall(Books(catalog, store, settings.at), settings)
        with progress_meter() as progress:
            recall.sync(progress)
        yield recall
        warn_if_unsaved(store)


def sessions_with(ids: tuple[str, ...], recall: Recall) -> list[PastSession]:
    sessions = recall.past(Selection()).sessions
    return list({(one := by_id(sessions, typed)).heading.key: one for typed in ids}.values())


def focus_on(ids: tuple[str, ...], settings: Settings) -> Focus:
    with synced((), replace(settings, at=None)) as recall:
        return recall.books.focus([session.heading.key for session in sessions_with(ids, recall)])
