"""Tells from a Gemini CLI transcript's folder whether it is a subagent's, and of which session."""

import os

NAME = "gemini"
CHATS = "chats"


def parent_in(folder: str) -> str | None:
    """Return the session whose subagents are in `chats/<its id>`."""
    above, name = os.path.split(folder)
    return name if os.path.basename(above) == CHATS and name.count("-") == 4 else None
