"""Copies text to the clipboard, through the terminal and through tmux."""

import asyncio
from typing import Any

from textual.app import App

from ctxwatch.system import tmux


async def copy(app: App[Any], text: str) -> None:
    """Raises `UserError` if tmux refuses the text. A terminal never says whether it took it."""
    app.copy_to_clipboard(text)
    if tmux.is_inside():
        await asyncio.to_thread(tmux.copy, text)
