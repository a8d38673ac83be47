"""Runs each full-screen app until it exits, and returns its exit status.

The apps combine several commands, so no command can import them: `cli.py` hands these functions to the
commands that need one. Textual is slow to import, and is loaded only when an app is run.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctxwatch.agents.catalog import Catalog
    from ctxwatch.engine.feed import Feed
    from ctxwatch.history.logic.periods import Period
    from ctxwatch.monitor.replay_feed import Replay
    from ctxwatch.past.grouping import Grouping
    from ctxwatch.past.lookup import Filters
    from ctxwatch.settings.settings import Settings
    from ctxwatch.store.store import Store


def open_monitor(feed: Feed, settings: Settings) -> int:
    from ctxwatch.widgets.app import MonitorApp

    app = MonitorApp(feed, settings)
    app.run()
    return app.return_code or 0


def open_player(replay: Replay, settings: Settings) -> int:
    from ctxwatch.widgets.replay import ReplayApp

    app = ReplayApp(replay, settings)
    app.run()
    return app.return_code or 0


def open_browser(
    catalog: Catalog, store: Store, settings: Settings, filters: Filters, period: Period | None, by: Grouping
) -> int:
    from ctxwatch.widgets.history.browser import HistoryApp
    from ctxwatch.widgets.history.browser_query import BrowserQuery

    app = HistoryApp(BrowserQuery(catalog, store, settings, filters), period, by)
    app.run()
    if app.browser.refusal:
        raise app.browser.refusal
    return app.return_code or 0


APP_OF_COMMAND = {
    "monitor": open_monitor,
    "demo": open_monitor,
    "replay": open_player,
    "history": open_browser,
}
