"""Gathers a hand-off from a pi session."""

from ctxwatch.agents.fields import keep_latest, text_of
from ctxwatch.agents.records import records, text_in
from ctxwatch.agents.tools import note_use, objects_in
from ctxwatch.ledger.handoff import Handoff


def read_handoff(path: str) -> Handoff:
    note = Handoff()
    arguments: dict[str, object] = {}  # by tool call id
    for line in records(path):
        match line.get("message") or line:
            case {"type": "session", "cwd": str(cwd)}:
                note.cwd = cwd
            case {"type": "session_info", "name": str(name)}:
                note.title = name
            case {"role": "user", "content": content}:
                note.prompted(text_in(content))
            case {"role": "assistant", "content": content}:
                note.said(text_in(content))
                for block in objects_in(content):
                    if block.get("type") == "toolCall":
                        keep_latest(arguments, text_of(block.get("id")), block.get("arguments"))
            case {"role": "toolResult", "toolCallId": str(key), "toolName": tool, **result}:
                output, failed = text_in(result.get("content")), bool(result.get("isError"))
                note_use(note, tool, arguments.pop(key, None), output, failed)
            case {"role": "bashExecution", "command": str(command), "exitCode": int(code), **result}:
                if not result.get("excludeFromContext"):
                    note.ended(command, code != 0, text_of(result.get("output")))
    return note
