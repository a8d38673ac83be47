"""Gathers a hand-off from a pi session."""

from ctxwatch.agents.fields import blocks_in, keep_latest, text_in, text_of
from ctxwatch.agents.notes.notebook import Notebook
from ctxwatch.agents.notes.tools import note_call, note_use
from ctxwatch.agents.records import records
from ctxwatch.ledger.handoff import Handoff


def read_handoff(path: str) -> Handoff:
    notes = Notebook()
    arguments: dict[str, object] = {}  # by tool call id
    for line in records(path):
        match line.get("message") or line:
            case {"type": "session", "cwd": str(cwd)}:
                notes.cwd = cwd
            case {"type": "session_info", "name": str(name)}:
                notes.title = name
            case {"type": "compaction", "summary": str(summary)}:
                notes.compacted(summary)
            case {"role": "user", "content": content}:
                if parent := text_of(line.get("parentId")):
                    notes.dialogue.branch_from(parent)
                notes.prompted(text_in(content))
            case {"role": "assistant", "content": content}:
                _reply(notes, content, arguments)
            case {"role": "toolResult", "toolCallId": str(key), "toolName": tool, **result}:
                output, failed = text_in(result.get("content")), bool(result.get("isError"))
                note_use(notes, tool, arguments.pop(key, None), output, failed)
            case {"role": "bashExecution", "command": str(command), "exitCode": int(code), **result}:
                if not result.get("excludeFromContext"):
                    notes.ran(command, code, text_of(result.get("output")))
    return notes.handoff()


def _reply(notes: Notebook, content: object, arguments: dict[str, object]) -> None:
    notes.dialogue.said(text_in(content))
    for block in blocks_in(content, "toolCall"):
        keep_latest(arguments, text_of(block.get("id")), block.get("arguments"))
        note_call(notes, block.get("name"), block.get("arguments"))
