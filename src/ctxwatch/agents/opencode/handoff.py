"""Gathers a hand-off from one of OpenCode's sessions."""

import errno

from ctxwatch.agents.fields import decoded, text_of
from ctxwatch.agents.notes.notebook import Notebook
from ctxwatch.agents.notes.tools import note_call, note_use
from ctxwatch.agents.opencode.database import START
from ctxwatch.agents.opencode.decoder import prompt_in, title_of
from ctxwatch.agents.opencode.rows import Message, Part, text_in_parts
from ctxwatch.agents.opencode.storage import tables_at
from ctxwatch.ledger.handoff import Handoff


def read_handoff(path: str, session_id: str) -> Handoff:
    notes, seen = None, set()
    with tables_at(path) as database:
        for generation in database.generations:
            for listing in (listed for listed in database.sessions(generation) if listed.id == session_id):
                notes = notes or Notebook()
                notes.title, notes.cwd = title_of(listing), listing.directory
                for row in database.rows(generation, session_id, START):
                    if row.message and row.place[1] not in seen:
                        seen.add(row.place[1])
                        if row.kind == "user":
                            notes.prompted(prompt_in(row, row.message))
                        elif row.kind == "assistant":
                            _reply(notes, row.parts)
                        elif row.kind == "compaction" and not row.is_unfinished:
                            notes.compacted(_summary(row.message, row.parts))
    if notes is None:
        raise FileNotFoundError(errno.ENOENT, "the session has been deleted", path)
    return notes.handoff()


def _reply(notes: Notebook, parts: list[Part]) -> None:
    for part in parts:
        state = part.state
        if part.type == "text":
            notes.dialogue.said(text_of(part.text))
        elif part.type == "tool":
            note_call(notes, tool := part.tool or part.name, state.input)
            if state.status in ("completed", "error"):
                code = state.metadata.exit if state.metadata else None
                note_use(
                    notes,
                    tool,
                    state.input,
                    state.text,
                    state.failed,
                    code if isinstance(code, int) else None,
                )


def _summary(message: Message, parts: list[Part]) -> str:
    """Return a compaction's summary, which the first generation keeps in its parts."""
    return text_in_parts(parts) or text_of(decoded(bytes(message.summary).decode(errors="replace")))
