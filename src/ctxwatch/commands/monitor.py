"""`ctxwatch [PATH...]`"""

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.once import is_headless, print_snapshot
from ctxwatch.commands.options import Options, open_store
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.settings.settings import Settings


def run(options: Options) -> int:
    settings = options.settings()
    engine = Engine(Catalog.of(options.paths, settings.folders), settings, open_store(settings))
    status = show(Feed(engine, settings.at), settings, options)
    engine.save()
    return status


def show(feed: Feed, settings: Settings, options: Options) -> int:
    if is_headless(options):
        return print_snapshot(feed, options)
    from ctxwatch.widgets.app import MonitorApp

    app = MonitorApp(feed, settings)
    app.run()
    return app.return_code or 0
