"""The list of the agents that ctxwatch reads. To add one, write its package and list it in `_CLASSES`."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module

from ctxwatch.agents.agent import Agent, Source
from ctxwatch.system.files import open_regular

_OPENING_BYTES = 256

# Each agent's name, which is also its package's, and its class in `agent.py` there.
# Claude Code accepts any .jsonl name, so it comes last.
_CLASSES = {"opencode": "OpenCode", "gemini": "Gemini", "pi": "Pi", "codex": "Codex", "claude": "ClaudeCode"}


class _Agents(Mapping[str, Agent]):
    """The agents by name. Each is imported on first use, so the status line loads only Claude Code."""

    def __getitem__(self, name: str) -> Agent:
        return _load(name, _CLASSES[name])

    def __contains__(self, name: object) -> bool:
        return name in _CLASSES

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


@cache
def _load(package: str, class_name: str) -> Agent:
    agent: Agent = getattr(import_module(f"ctxwatch.agents.{package}.agent"), class_name)()
    return agent


AGENTS = _Agents()


def agent_of(source: Source) -> Agent:
    """Find a source's agent by how the file begins, or else by its name. Raises `OSError`."""
    with open_regular(source.path, buffering=0) as file:
        opening = file.read(_OPENING_BYTES)
    return next((agent for agent in AGENTS.values() if agent.recognises(opening)), source.agent)
