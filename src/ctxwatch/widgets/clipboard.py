"""Copies text to the clipboard, through the terminal and through tmux."""

import asyncio
from collections.abc import Sequence
from typing import Any

from textual.app import App
from textual.widget import Widget

from ctxwatch.errors import UserError
from ctxwatch.safe_text import clean
from ctxwatch.system import tmux


async def copy(app: App[Any], text: str) -> None:
    """Raises `UserError` if tmux refuses the text. A terminal never says whether it took it."""
    app.copy_to_clipboard(text)
    if tmux.is_inside():
        await asyncio.to_thread(tmux.copy, text)


async def copy_resume_command(
    screen: Widget, words: Sequence[str], remark: str = "", is_running: bool = False
) -> None:
    """Copy the command that resumes a session, and say how that went."""
    try:
        if not words:
            raise UserError("it is still running" if is_running else "no command can safely resume it")
        await copy(screen.app, command := " ".join(words))
    except UserError as error:
        screen.notify(f"Not copied: {clean(str(error)).removesuffix('.')}.", severity="warning", markup=False)
    else:
        screen.notify(f"Copied{remark}:\n{command}", markup=False)
