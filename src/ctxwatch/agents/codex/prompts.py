"""Tells what a person typed from the text that Codex itself sends as a user message."""

import re

from ctxwatch.ledger.call import Opener

_HEARTBEAT = "<heartbeat>"
_SENDERS: dict[str, Opener] = {  # by how a text starts; "" is a note that begins no turn
    "<subagent_notification": "notification",
    "<hook_prompt": "hook",
    "<codex_delegation>": "agent",
    _HEARTBEAT: "wakeup",
    "<turn_aborted": "",
}
_REQUEST_HEADING = re.compile(r"## My request(?: for Codex)?:")


def sender_of(text: str) -> Opener:
    """Return the kind of turn that a text begins, which is "prompt" if a person typed it."""
    text = text.lstrip()
    return next((sender for start, sender in _SENDERS.items() if text.startswith(start)), "prompt")


def words_in(text: str) -> str:
    """Return a prompt without the notes that an editor puts before it, or a heartbeat's instructions."""
    if text.lstrip().startswith(_HEARTBEAT):
        return _inside("instructions", text)
    return _REQUEST_HEADING.split(text)[-1].strip()


def said_in(reply: str) -> str:
    """Return a reply without the envelope in which it answers a heartbeat."""
    before, found, envelope = reply.rpartition(_HEARTBEAT)
    if not found or not envelope.rstrip().endswith("</heartbeat>"):
        return reply
    return f"{before.strip()}\n\n{_inside('message', envelope)}".strip()


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
