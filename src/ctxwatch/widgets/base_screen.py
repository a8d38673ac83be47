"""The base class of every screen."""

from typing import TypeVar

from textual import events
from textual.message import Message
from textual.screen import Screen

T = TypeVar("T")


class BaseScreen(Screen[T]):
    """A screen that ignores a resize event unless it has the terminal's present size.

    Textual's screen posts each resize to itself again, so two sizes in its queue would alternate for ever.
    """

    def check_message_enabled(self, message: Message) -> bool:
        is_outdated = isinstance(message, events.Resize) and message.size != self.app.size
        return not is_outdated and super().check_message_enabled(message)
