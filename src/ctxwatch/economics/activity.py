"""Describes in a few words what a working session is doing, which is usually its latest tool call."""

import re

from ctxwatch.economics.runs import has_busy_subagent, is_working
from ctxwatch.ledger.call import Item
from ctxwatch.ledger.ending import UNKNOWN_ENDING, Ending
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Session


def activity_of(session: Session, ending: Ending, now: float) -> str | None:
    """Say what a session is doing, or return None if it is not working."""
    if session.waiting_for or not is_working(session, now):
        return None
    if session.is_busy(now):
        if ending.tool:
            return tool_call(ending.tool, session.cwd)
        return "working" if ending == UNKNOWN_ENDING else "thinking"
    if session.run and has_busy_subagent(session, session.run, now):
        return "its subagents are working"
    return "waiting for its loop to fire"


def command_on_one_line(command: str) -> str:
    joined = " ↵ ".join(filter(None, command.splitlines()))
    return clean(re.sub("[\x1b\x9b]", "␛", joined))  # an escape code must not hide part of it


def within_folder(text: str, cwd: str) -> str:
    """Make text safe to show, and leave the session's own folder out of the first path in it."""
    return clean(text).replace(f"{cwd}/", "", 1) if cwd else clean(text)


def tool_call(tool: Item, cwd: str) -> str:
    if tool.kind == "command":
        return f"Run: {command_on_one_line(tool.label)}"
    name = "Read" if tool.kind == "file" else clean(tool.tool)
    subject = within_folder(tool.subject or tool.label.removeprefix(tool.tool), cwd)
    return f"{name}: {subject}" if subject else name
