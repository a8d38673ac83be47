"""`ctxwatch`: opens the monitor on the live sessions, or prints one snapshot of them."""

from collections.abc import Callable

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.options import Options, open_store
from ctxwatch.commands.warnings import warn_if_unsaved
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.monitor.once import is_headless, print_snapshot
from ctxwatch.settings.settings import Settings
from ctxwatch.store.store import Store

OpenMonitor = Callable[[Feed, Settings], int]


def run(options: Options, open_monitor: OpenMonitor) -> int:
    settings = options.settings()
    with open_store(settings, with_history=not options.paths, is_frequent=options.line) as store:
        feed = Feed(open_engine(options, settings, store), settings.at)
        try:
            if is_headless(options) or settings.at or not store.history.keeps_ledgers:
                return show(feed, settings, options, open_monitor)
            from ctxwatch.monitor.catch_up import catching_up

            with catching_up():
                return show(feed, settings, options, open_monitor)
        finally:
            feed.engine.save()
            warn_if_unsaved(store)


def open_engine(options: Options, settings: Settings, store: Store) -> Engine:
    if not options.ids:
        return Engine(Catalog.of(options.paths, settings.folders), settings, store)
    from ctxwatch.commands.reading import bundle_of  # slow to import, and tmux runs --line every few seconds

    return Engine.on(bundle_of(options.ids, settings), settings, store)


def show(feed: Feed, settings: Settings, options: Options, open_monitor: OpenMonitor) -> int:
    return print_snapshot(feed, options) if is_headless(options) else open_monitor(feed, settings)
