"""The command palette, and base classes for screens that float over another and close with a choice."""

from typing import TypeVar

from textual import on
from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.command import CommandPalette
from textual.message import Message
from textual.widgets import Input, OptionList

from ctxwatch.widgets.base_screen import BaseScreen

T = TypeVar("T")


class PopUp(BaseScreen[T]):
    """A screen that can close only itself.

    Two keys can arrive before it has closed, and Textual's `dismiss` closes whichever screen is on top.
    """

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        return super().dismiss(result) if self.is_active else AwaitComplete()


class Choices(OptionList):
    """A short list, whose page keys go to its ends. Textual's paging fails until a list has been drawn."""

    BINDINGS = [Binding("pageup", "first", show=False), Binding("pagedown", "last", show=False)]


class Palette(CommandPalette, PopUp[None]):
    """The command palette, with the page keys of `Choices`."""

    BINDINGS = [
        Binding("pageup", "command_list('first')", show=False),
        Binding("pagedown", "command_list('last')", show=False),
    ]

    @on(Input.Changed)
    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _ignore_once_closed(self, message: Message) -> None:
        """Keep late keys from Textual's handlers, which would search a list that is being removed."""
        if not self.is_active:
            message.stop().prevent_default()
