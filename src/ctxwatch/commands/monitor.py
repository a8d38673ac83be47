"""`ctxwatch [PATH...]`"""

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.once import is_headless, print_snapshot
from ctxwatch.commands.options import Options, open_store
from ctxwatch.commands.warnings import warn_if_unsaved
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.settings.settings import Settings
from ctxwatch.store.store import Store


def run(options: Options) -> int:
    settings = options.settings()
    with open_store(settings, with_history=not options.paths, is_frequent=options.line) as store:
        feed = Feed(open_engine(options, settings, store), settings.at)
        try:
            if is_headless(options) or settings.at or not store.history.keeps_ledgers:
                return show(feed, settings, options)
            from ctxwatch.commands.catch_up import catching_up

            with catching_up():
                return show(feed, settings, options)
        finally:
            feed.engine.save()
            warn_if_unsaved(store)


def open_engine(options: Options, settings: Settings, store: Store) -> Engine:
    if not options.ids:
        return Engine(Catalog.of(options.paths, settings.folders), settings, store)
    from ctxwatch.commands.reading import subset_of  # slow to import, and tmux runs --line every few seconds

    return Engine.on(subset_of(options.ids, settings), settings, store)


def show(feed: Feed, settings: Settings, options: Options) -> int:
    if is_headless(options):
        return print_snapshot(feed, options)
    from ctxwatch.widgets.app import MonitorApp

    app = MonitorApp(feed, settings)
    app.run()
    return app.return_code or 0
