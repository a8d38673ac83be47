"""The agents that ctxwatch reads. To add one, list it here."""

import os

from ctxwatch.agents.agent import Agent, Source
from ctxwatch.agents.claude.agent import ClaudeCode
from ctxwatch.agents.codex.agent import Codex
from ctxwatch.agents.gemini.agent import Gemini
from ctxwatch.agents.opencode.agent import OpenCode
from ctxwatch.agents.pi.agent import Pi
from ctxwatch.system.files import open_regular

_OPENING_BYTES = 256

# Claude Code accepts any .jsonl name, so it comes last.
AGENTS: dict[str, Agent] = {
    agent.dialect.name: agent for agent in (OpenCode(), Gemini(), Pi(), Codex(), ClaudeCode())
}


def locate(folder: str, name: str) -> Source | None:
    """Return a file as a source of the first agent that accepts its name, or else None."""
    for agent in AGENTS.values():
        if source := agent.source(folder, name):
            return source
    return None


def locate_named(path: str) -> Source:
    """Return the source for a file that the user named. It is a transcript whatever it is called."""
    return locate(*os.path.split(path)) or Source(path, next(reversed(AGENTS.values())))


def agent_of(source: Source) -> Agent:
    """Find a source's agent by how the file begins, or else by its name. Raises `OSError`."""
    with open_regular(source.path, buffering=0) as file:
        opening = file.read(_OPENING_BYTES)
    return next((agent for agent in AGENTS.values() if agent.recognises(opening)), source.agent)
