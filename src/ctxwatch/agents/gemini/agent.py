"""Finds Gemini CLI's transcripts, subagents and settings."""

import os
from typing import TYPE_CHECKING

from ctxwatch.agents.agent import Agent, Root, Source
from ctxwatch.agents.cursor import Cursor
from ctxwatch.agents.gemini.files import CHATS, NAME, parent_in
from ctxwatch.ledger.dialect import Dialect

if TYPE_CHECKING:
    from ctxwatch.clients.gemini import GeminiSettings
    from ctxwatch.ledger.handoff import Handoff

_SHORT_ID = 8
_SANDBOXED = ".cache"  # under the macOS sandbox the sessions move in here, and the settings stay


class Gemini(Agent):
    """The agent for Gemini CLI, which keeps a file for each session and subagent."""

    dialect = Dialect(
        name=NAME,
        product="Gemini CLI",
        clear="/clear",
        compact="/compress",
        rewind="/rewind",
        model="/model",
        fast="",
        output_limit="tools.truncateToolOutputThreshold",
        resume=("gemini", "--resume", "{id}"),
    )

    @property
    def cursor(self) -> type[Cursor]:
        from ctxwatch.agents.gemini.decoder import GeminiDecoder

        return GeminiDecoder

    @property
    def settings(self) -> "GeminiSettings":
        from ctxwatch.clients.gemini import GeminiSettings

        return GeminiSettings()

    def default_folders(self) -> list[str]:
        home = os.path.expanduser(os.environ.get("GEMINI_CLI_HOME") or "~")
        return [os.path.join(home, ".gemini", "tmp"), os.path.join(home, _SANDBOXED, ".gemini", "tmp")]

    def source(self, folder: str, name: str) -> Source | None:
        if name.startswith("session-2") and name.endswith((".jsonl", ".json")):
            return Source(f"{folder}{os.sep}{name}", self, _short_id(name))
        if CHATS in folder and name.endswith(".jsonl") and (parent := parent_in(folder)):
            return Source(f"{folder}{os.sep}{name}", self, parent)
        return None

    def neighbours(self, path: str) -> list[Root]:
        """List the folders of a session's subagents.

        They are named by the session's whole id, while its own file's name has only the start of that.
        """
        chats, name = os.path.split(path)
        try:
            folders = [entry for entry in sorted(os.listdir(chats)) if entry.startswith(_short_id(name))]
        except OSError:
            return []
        return [Root(os.path.join(chats, folder), subagents_only=True) for folder in folders]

    def recognises(self, opening: bytes) -> bool:
        reordered = (b'{"kind":"main"', b'{"lastUpdated"', b'{"messages"')
        return b'"projectHash"' in opening or b"".join(opening.split()).startswith(reordered)

    def home_of(self, folder: str) -> str | None:
        above, found, _ = folder.rpartition(f".gemini{os.sep}tmp{os.sep}")
        return f"{above.removesuffix(_SANDBOXED + os.sep)}.gemini" if found else None

    def read_handoff(self, path: str, session_id: str) -> "Handoff":
        from ctxwatch.agents.gemini.handoff import read_handoff

        return read_handoff(path)


def _short_id(name: str) -> str:
    return name.rpartition(".")[0][-_SHORT_ID:]
