"""How the commands that look back open the books."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.options import open_store
from ctxwatch.commands.progress import progress_meter
from ctxwatch.commands.warnings import warn_if_unsaved
from ctxwatch.engine.books import Books
from ctxwatch.engine.recall import Recall
from ctxwatch.settings.settings import Settings


@contextmanager
def synced(paths: tuple[str, ...], settings: Settings) -> Iterator[Recall]:
    """With paths, it covers what is there now and leaves the history alone."""
    catalog = Catalog.of(paths, settings.folders)
    with open_store(settings, with_history=not paths) as store:
        recall = Recall(Books(catalog, store, settings.at), settings)
        gc.disable()  # reading makes many objects and no cycles
        try:
            with progress_meter() as progress:
                recall.sync(progress)
        finally:
            gc.enable()
        yield recall
        warn_if_unsaved(store)
