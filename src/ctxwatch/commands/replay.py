"""`ctxwatch replay FILE`"""

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.once import is_headless, print_snapshot
from ctxwatch.commands.options import Options
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.engine.replay import Replay, moments_of
from ctxwatch.errors import UserError
from ctxwatch.settings.settings import Delivery


def run(options: Options) -> int:
    settings = replace(options.settings(), delivery=Delivery(enabled=False))
    catalog = Catalog.of(options.paths)
    if not catalog.files:
        raise UserError(f"{options.paths[0]}: replay takes one transcript, not a folder")
    engine = Engine(catalog, replace(settings, at=None))
    moments = moments_of(engine)
    if is_headless(options):
        return print_snapshot(Feed(engine, settings.at or moments[-1]), options)
    from ctxwatch.widgets.replay import ReplayApp

    app = ReplayApp(Replay(engine, moments, options.speed, settings.at), settings)
    app.run()
    return app.return_code or 0
