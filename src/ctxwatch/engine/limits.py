"""Where a client would compact today, from its settings and from what the user's latest session showed."""

import os
from functools import cache

from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.clients.versions import release
from ctxwatch.economics.limit import window_of
from ctxwatch.engine.index import Index
from ctxwatch.engine.other_sessions import ObservedLimit, OtherSessions, variant_of
from ctxwatch.ledger.call import SHORT_WINDOW
from ctxwatch.ledger.setting import Limit, LimitInputs
from ctxwatch.settings.settings import Settings


class Limits:
    """Works out windows and compaction limits.

    The monitor and `tune` both ask here, so they cannot disagree.
    """

    def __init__(self, other_sessions: OtherSessions, settings: Settings, until: float) -> None:
        self._other_sessions = other_sessions.limits(until)
        self._settings = settings
        self.configured = cache(self._configured)  # each answer reads files, and `tune` asks for many twice
        self._windows = cache(self._set_windows)

    def window(self, agent: Agent, at: LimitInputs, largest: int) -> int | None:
        """Infer the context window for a client that does not state it.

        `largest` is the session's own largest context, which rules out any smaller window.
        """
        for size in self._windows(agent, at):
            if size >= largest:
                return size
        if observed := self._observed(agent, at):
            largest = max(largest, observed.compacted_at or SHORT_WINDOW + 1)
        return window_of(at.model, largest, self._settings.book)

    def candidates(self, agent: Agent, at: LimitInputs) -> list[Limit]:
        """List the possible limits, strongest first.

        What a session showed comes after any setting, and before the defaults.
        """
        limits, observed = self.configured(agent, at), self._observed(agent, at)
        if not observed or not (tokens := observed.compacted_at) or _is_set(limits):
            return limits
        home = agent.home_of(os.path.dirname(observed.path))
        theirs = self.configured(
            agent, replace(at, home=home, cwd=observed.cwd, version=observed.client_version)
        )
        # Under a setting, or on a client with other defaults, it says nothing about this session.
        if _is_set(theirs) or (theirs != limits and limits and tokens > limits[0].tokens):
            return limits
        return [Limit(min(tokens, at.window), "your latest automatic compaction", "default"), *limits]

    def _observed(self, agent: Agent, at: LimitInputs) -> ObservedLimit | None:
        found = self._other_sessions.get(variant_of(agent.dialect.name, at.model))
        return found if found and found.provider in (at.provider, "") else None

    def _set_windows(self, agent: Agent, at: LimitInputs) -> list[int]:
        return agent.settings.windows(self._settings.environment, at)

    def _configured(self, agent: Agent, at: LimitInputs) -> list[Limit]:
        return agent.settings.limits(self._settings.environment, at)


def _is_set(limits: list[Limit]) -> bool:
    return any(limit.rank != "default" for limit in limits)


def limit_inputs_today(index: Index, agent: Agent) -> LimitInputs:
    """Describe a client in the user's own folder, on the newest version seen."""
    infos = [info for info in index.infos.values() if info.agent == agent.dialect.name]
    versions = {version for info in infos for version in info.versions}
    return LimitInputs(home=agent.default_home(), version=max(versions, key=release, default=""))
