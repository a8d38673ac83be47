"""The monitor's app. It opens the history browser and `why` for the monitor's screen.

That screen cannot open them itself, because they import it.
"""

from functools import partial
from typing import cast

from textual import events

from ctxwatch.engine.feed import Feed
from ctxwatch.settings.settings import Settings
from ctxwatch.widgets.base_app import BaseApp
from ctxwatch.widgets.details import WhyAsked
from ctxwatch.widgets.monitor import Monitor


class MonitorApp(BaseApp):
    """The app that opens on the monitor."""

    def __init__(self, feed: Feed, settings: Settings) -> None:
        super().__init__(settings)
        self._feed = feed

    def get_default_screen(self) -> Monitor:
        return Monitor(self._feed, self.settings)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseDown) and self.screen_stack:
            cast(Monitor, self.screen_stack[0]).note_key()
        await super().on_event(event)

    def action_history(self) -> None:
        # Slow to import, and not needed for the first frame.
        from ctxwatch.widgets.history.browser import Browser
        from ctxwatch.widgets.history.browser_query import BrowserQuery

        self.push_screen(Browser(BrowserQuery.beside(self._feed.engine, self.settings)))

    def on_why_asked(self, event: WhyAsked) -> None:
        from ctxwatch.widgets.session_query import SessionQuery
        from ctxwatch.widgets.why import WhyScreen

        self.push_screen(
            WhyScreen.of_session(event.key, partial(SessionQuery.beside, self._feed.engine, self.settings))
        )
