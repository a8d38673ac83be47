"""Reads the parts of Gemini CLI's transcripts that both the decoder and the hand-off need."""

import errno
import os
import re
from contextlib import suppress

from ctxwatch.agents.fields import objects_in, text_in
from ctxwatch.agents.gemini.files import CHATS
from ctxwatch.agents.repair import repaired
from ctxwatch.agents.tail import MAX_LINE_BYTES
from ctxwatch.system.files import open_regular, read_small

_OPENING_BYTES = 16
_NOT_TYPED = (
    "<session_context>",
    "<hook_context>",
    "This is the Gemini CLI.",
    "System: Please continue.",
    "System: Potential loop detected",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:",
)
_ENDS_A_TURN = re.compile(
    r"(?:Request|Operation|User) cancell?ed|Agent execution stopped|A potential loop was detected"
    r"|The session has reached the maximum number of turns"
)
_FAILED = re.compile(r"\nExit Code: -?[1-9]")  # many times as quick as with ^
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context"


def project_root(path: str) -> str:
    """Read the working directory, which is in a file beside the folder of chats."""
    project, found, _ = path.rpartition(f"{os.sep}{CHATS}{os.sep}")
    with suppress(OSError):
        written = read_small(os.path.join(project, ".project_root")) if found else b""
        return written.decode("utf-8-sig", "replace").strip()
    return ""


def is_document(path: str) -> bool:
    """Tell whether a session is one JSON object, which older clients wrote again at every change."""
    with open_regular(path, buffering=0) as file:
        first_line = file.read(_OPENING_BYTES).partition(b"\n")[0]
    return path.endswith(".json") or repaired(first_line).strip() == b"{"


def document(path: str) -> bytes:
    return repaired(read_small(path, MAX_LINE_BYTES))


def damaged() -> OSError:
    return OSError(errno.EINVAL, "not a whole Gemini CLI session")


def typed(content: object) -> str:
    """Return the text that the user typed, or "" for a message that the client wrote."""
    text = text_in(content).strip()
    return "" if text.startswith(_NOT_TYPED) else text


def ends_a_turn(notice: object) -> bool:
    """Tell whether a notice of the client's says that the turn was cut short, which leaves no other sign."""
    return bool(_ENDS_A_TURN.match(text_in(notice)))


def follows_a_summary(content: object) -> bool:
    """Tell whether this is the reply that the client makes up after a compaction, the only sign of one."""
    return text_in(content).startswith(_AFTER_A_SUMMARY)


def has_failed(tool: object, status: object, output: str) -> bool:
    """Tell whether a tool call failed. A command that exits with an error still has the status "success"."""
    return status == "error" or (tool == "run_shell_command" and bool(_FAILED.search(f"\n{output}")))


def output_of(result: object) -> str:
    texts = []
    for part in objects_in(result):
        match part:
            case {"functionResponse": {"response": {"output": str(text)} | {"error": str(text)}}}:
                texts.append(text)
            case {"text": str(text)}:
                texts.append(text)
    return "\n".join(texts)
