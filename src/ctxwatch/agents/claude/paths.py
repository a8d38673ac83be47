"""Tells from a path whether a file is a Claude Code transcript, and which session it belongs to."""

import os

NAME = "claude"
COMPACTION_RECORD = "calls.jsonl.record"
SUBAGENT_PREFIX = "agent-"
_SUBAGENTS = f"{os.sep}subagents{os.sep}"
_COWORK = "local-agent-mode-sessions"
IN_OTHER_APPS = (
    f"~/Library/Application Support/Claude/{_COWORK}",
    "~/Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig/projects",
)


def is_transcript(folder: str, name: str) -> bool:
    """Tell whether a file is a transcript.

    Cowork keeps an audit log that repeats the calls, and the user's own files, beside its transcripts.
    """
    if name == "audit.jsonl" or (
        _COWORK in folder and f"{os.sep}.claude{os.sep}projects{os.sep}" not in folder
    ):
        return False
    return name.endswith(".jsonl") or name == COMPACTION_RECORD


def session_folder(folder: str) -> str | None:
    """Return `<project>/<session>`, for any folder at or below `<project>/<session>/subagents`."""
    above, found, _ = (folder + os.sep).rpartition(_SUBAGENTS)
    return above if found else None


def stem(name: str) -> str:
    return name.removesuffix(".jsonl")


def is_uuid(name: str) -> bool:
    return [len(part) for part in name.split("-")] == [8, 4, 4, 4, 12]
