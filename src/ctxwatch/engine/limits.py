"""Where a client would compact today, from its settings and from what the user's latest session showed."""

import os
from functools import cache

from ctxwatch.agents.agent import Agent
from ctxwatch.economics.limit import window_of
from ctxwatch.engine.precedents import LimitPrecedent, Precedents, variant_of
from ctxwatch.ledger.call import SHORT_WINDOW
from ctxwatch.ledger.setting import Limit
from ctxwatch.settings.settings import Settings


class Limits:
    """Works out windows and compaction limits.

    The monitor and `tune` both ask here, so they cannot disagree.
    """

    def __init__(self, precedents: Precedents, settings: Settings, until: float) -> None:
        self._precedents = precedents.limits(until)
        self._settings = settings
        self.configured = cache(self._configured)  # each answer reads files, and `tune` asks for many twice

    def window(self, agent: Agent, model: str, largest: int) -> int | None:
        """Infer the context window for a client that does not state it.

        `largest` is the session's own largest context.
        """
        if precedent := self._precedent(agent, model):
            largest = max(largest, precedent.compacted_at or SHORT_WINDOW + 1)
        return window_of(model, largest, self._settings.book)

    def candidates(
        self, agent: Agent, home: str | None, cwd: str, version: str, model: str, window: int
    ) -> list[Limit]:
        """List the possible limits, strongest first.

        What a session showed comes after any setting, and before the defaults.
        """
        limits = self.configured(agent, home, cwd, version, model, window)
        precedent = self._precedent(agent, model)
        if not precedent or not (tokens := precedent.compacted_at) or _is_set(limits):
            return limits
        their_home = agent.home_of(os.path.dirname(precedent.path))
        theirs = self.configured(agent, their_home, precedent.cwd, precedent.client_version, model, window)
        # Under a setting, or on a client with other defaults, it says nothing about this session.
        if _is_set(theirs) or (theirs != limits and limits and tokens > limits[0].tokens):
            return limits
        return [Limit(min(tokens, window), "your latest automatic compaction", "default"), *limits]

    def _precedent(self, agent: Agent, model: str) -> LimitPrecedent | None:
        return self._precedents.get(variant_of(agent.dialect.name, model))

    def _configured(
        self, agent: Agent, home: str | None, cwd: str, version: str, model: str, window: int
    ) -> list[Limit]:
        return agent.limits(self._settings.environment, home, cwd, model, window, version)


def _is_set(limits: list[Limit]) -> bool:
    return any(limit.rank != "default" for limit in limits)
