"""The agents that ctxwatch reads. To add one, list it here."""

import os

from ctxwatch.agents.agent import Agent, Place
from ctxwatch.agents.claude.agent import ClaudeCode
from ctxwatch.agents.codex.agent import Codex

# Claude Code accepts any .jsonl name, so it comes last.
AGENTS: dict[str, Agent] = {agent.dialect.name: agent for agent in (Codex(), ClaudeCode())}


def locate(folder: str, name: str) -> tuple[Agent, Place] | None:
    for agent in AGENTS.values():
        if place := agent.place(folder, name):
            return agent, place
    return None


def locate_named(path: str) -> tuple[Agent, Place]:
    """A file named outright is a transcript whatever it is called."""
    folder, name = os.path.split(path)
    return locate(folder, name) or (next(reversed(AGENTS.values())), Place(name, folder, may_assist=False))


def agent_for(path: str, first_line: bytes) -> Agent:
    return next((a for a in AGENTS.values() if a.recognises(first_line)), None) or locate_named(path)[0]
