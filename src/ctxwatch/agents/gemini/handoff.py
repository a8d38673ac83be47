"""Gathers a hand-off from a Gemini CLI session."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from ctxwatch.agents.fields import objects_in, text_in, text_of
from ctxwatch.agents.gemini import chats
from ctxwatch.agents.notes.notebook import Notebook
from ctxwatch.agents.notes.tools import note_call, note_use
from ctxwatch.agents.records import records
from ctxwatch.ledger.handoff import Handoff

_WRAPPING = re.compile(r"</?untrusted_context>\n?|^Output: |^Process Group PGID: .*", re.MULTILINE)


def read_handoff(path: str) -> Handoff:
    notes = Notebook(chats.project_root(path))
    messages: dict[str, dict[str, Any]] = {}  # each is written several times, and the last is the fullest
    for line in _lines(path):
        record = changes if isinstance(changes := line.get("$set"), dict) else line
        notes.title = text_of(record.get("summary")) or notes.title
        if (rewound := text_of(line.get("$rewindTo"))) and rewound in messages:
            messages = dict(list(messages.items())[: list(messages).index(rewound)])
        for message in [record] if "type" in record else objects_in(record.get("messages")):
            key = text_of(message.get("id"))
            messages[key] = messages.get(key, {}) | message
    _take(notes, list(messages.values()))
    return notes.handoff()


def _take(notes: Notebook, messages: list[dict[str, Any]]) -> None:
    prompts: set[str] = set()
    is_copying = False  # after a summary, the client writes the turns that it keeps again
    for message, following in zip(messages, [*messages[1:], {}], strict=False):
        if message.get("type") == "user" and chats.follows_a_summary(following.get("content")):
            notes.compacted(text_in(message.get("content")))
            is_copying = True
        elif message.get("type") == "user":
            prompt = chats.typed(message.get("displayContent") or message.get("content"))
            if not (is_copying and prompt in prompts):
                notes.prompted(prompt)
            prompts |= {prompt, chats.typed(message.get("content"))}
        elif message.get("type") == "gemini" and message.get("model"):
            is_copying = False
            notes.dialogue.said(text_in(message.get("content")))
            for tool in objects_in(message.get("toolCalls")):
                note_call(notes, tool.get("name"), tool.get("args"))
                if tool.get("status") in ("success", "error"):
                    output = chats.output_of(tool.get("result"))
                    failed = chats.has_failed(tool.get("name"), tool["status"], output)
                    note_use(notes, tool.get("name"), tool.get("args"), _WRAPPING.sub("", output), failed)


def _lines(path: str) -> Iterable[dict[str, Any]]:
    if not chats.is_document(path):
        return records(path)
    try:
        return [msgspec.json.decode(chats.document(path), type=dict[str, Any])]
    except (ValueError, RecursionError):
        raise chats.damaged() from None
