"""What the path of a Claude Code file says about it."""

import os

COMPACTION_RECORD = "calls.jsonl.record"
SUBAGENT_PREFIX = "agent-"
_SUBAGENTS = f"{os.sep}subagents{os.sep}"


def session_folder(folder: str) -> str | None:
    """`<project>/<session>`, for any folder at or below `<project>/<session>/subagents`."""
    above, found, _ = (folder + os.sep).rpartition(_SUBAGENTS)
    return above if found else None


def stem(name: str) -> str:
    return name.removesuffix(".jsonl")


def is_uuid(name: str) -> bool:
    return [len(part) for part in name.split("-")] == [8, 4, 4, 4, 12]
