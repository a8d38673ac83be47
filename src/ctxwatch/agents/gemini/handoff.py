"""Gathers a hand-off from a Gemini CLI session."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from ctxwatch.agents.fields import text_of
from ctxwatch.agents.gemini import chats
from ctxwatch.agents.records import records, text_in
from ctxwatch.agents.tools import note_use, objects_in
from ctxwatch.ledger.handoff import Handoff

_WRAPPING = re.compile(r"</?untrusted_context>\n?|^Output: |^Process Group PGID: .*", re.MULTILINE)


def read_handoff(path: str) -> Handoff:
    note = Handoff(cwd=chats.project_root(path))
    messages: dict[str, dict[str, Any]] = {}  # each is written several times, and the last is the fullest
    for line in _lines(path):
        record = changes if isinstance(changes := line.get("$set"), dict) else line
        note.title = text_of(record.get("summary")) or note.title
        for message in [record] if "type" in record else objects_in(record.get("messages")):
            key = text_of(message.get("id"))
            messages[key] = messages.get(key, {}) | message
    listed = list(messages.values())
    for message, following in zip(listed, [*listed[1:], {}], strict=False):
        if message.get("type") == "user" and not chats.follows_a_summary(following.get("content")):
            note.prompted(chats.typed(message.get("displayContent") or message.get("content")))
        elif message.get("type") == "gemini" and message.get("model"):
            note.said(text_in(message.get("content")))
            for tool in objects_in(message.get("toolCalls")):
                if tool.get("status") in ("success", "error"):
                    output = chats.output_of(tool.get("result"))
                    failed = chats.has_failed(tool.get("name"), tool["status"], output)
                    note_use(note, tool.get("name"), tool.get("args"), _WRAPPING.sub("", output), failed)
    return note


def _lines(path: str) -> Iterable[dict[str, Any]]:
    if not chats.is_document(path):
        return records(path)
    try:
        return [msgspec.json.decode(chats.document(path), type=dict[str, Any])]
    except (ValueError, RecursionError):
        raise chats.damaged() from None
