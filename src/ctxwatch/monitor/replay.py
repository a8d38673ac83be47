"""`ctxwatch replay`: plays a past session through the monitor, or prints it as it stood at one time."""

from collections.abc import Callable

from msgspec.structs import replace

from ctxwatch.commands.options import Options, open_store
from ctxwatch.engine.feed import Feed
from ctxwatch.errors import UserError
from ctxwatch.monitor.command import open_engine
from ctxwatch.monitor.once import is_headless, print_snapshot
from ctxwatch.monitor.replay_feed import Replay, moments_of
from ctxwatch.settings.settings import Delivery, Settings
from ctxwatch.store.store import Store


def run(options: Options, open_player: Callable[[Replay, Settings], int]) -> int:
    settings = replace(options.settings(), delivery=Delivery(enabled=False))
    with open_store(settings, is_frequent=True) if options.ids else Store() as store:
        engine = open_engine(options, replace(settings, at=None), store)
        if engine.catalog.folders:
            raise UserError(f"{options.paths[0]}: replay takes one transcript, not a folder")
        moments = moments_of(engine)
        if is_headless(options):
            return print_snapshot(Feed(engine, settings.at or moments[-1]), options)
        return open_player(Replay(engine, moments, options.speed, settings.at), settings)
