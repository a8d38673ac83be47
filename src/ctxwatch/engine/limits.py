"""Works out a model's context window, and the context size at which a client would compact today."""

import os
from functools import cache

from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.clients.versions import release
from ctxwatch.economics.limit import window_of
from ctxwatch.engine.index import Index
from ctxwatch.engine.other_sessions import ObservedLimit, OtherSessions, agent_model_window
from ctxwatch.ledger.call import SHORT_WINDOW
from ctxwatch.ledger.setting import Limit, LimitInputs
from ctxwatch.settings.settings import Settings


class Limits:
    """Finds windows and compaction limits, from a client's settings and from the user's other sessions.

    The monitor and `tune` both ask here, so they cannot disagree.
    """

    def __init__(self, other_sessions: OtherSessions, settings: Settings, until: float) -> None:
        self._observed_limits = other_sessions.limits(until)
        self._settings = settings
        self.configured = cache(self._configured)  # each answer reads files, and `tune` asks for many twice
        self._windows = cache(self._configured_windows)

    def window(self, agent: Agent, inputs: LimitInputs, largest: int) -> int | None:
        """Infer the context window for a client that does not state it.

        `largest` is the session's own largest context, which rules out any smaller window.
        """
        for size in self._windows(agent, inputs):
            if size >= largest:
                return size
        if observed := self._observed(agent, inputs):
            largest = max(largest, observed.compacted_at or SHORT_WINDOW + 1)
        return window_of(inputs.model, largest, self._settings.book)

    def candidates(self, agent: Agent, inputs: LimitInputs) -> list[Limit]:
        """List the possible limits, strongest first.

        The size of the user's latest automatic compaction ranks below any setting, and above the defaults.
        """
        limits, observed = self.configured(agent, inputs), self._observed(agent, inputs)
        if not observed or not (tokens := observed.compacted_at) or _has_setting(limits):
            return limits
        home = agent.home_of(os.path.dirname(observed.path))
        theirs = self.configured(
            agent, replace(inputs, home=home, cwd=observed.cwd, version=observed.client_version)
        )
        # A compaction under a setting, or on a client with other defaults, says nothing about this session.
        if _has_setting(theirs) or (theirs != limits and limits and tokens > limits[0].tokens):
            return limits
        return [Limit(min(tokens, inputs.window), "your latest automatic compaction", "default"), *limits]

    def _observed(self, agent: Agent, inputs: LimitInputs) -> ObservedLimit | None:
        found = self._observed_limits.get(agent_model_window(agent.dialect.name, inputs.model))
        return found if found and found.provider in (inputs.provider, "") else None

    def _configured_windows(self, agent: Agent, inputs: LimitInputs) -> list[int]:
        return agent.settings.windows(self._settings.environment, inputs)

    def _configured(self, agent: Agent, inputs: LimitInputs) -> list[Limit]:
        return agent.settings.limits(self._settings.environment, inputs)


def _has_setting(limits: list[Limit]) -> bool:
    return any(limit.rank != "default" for limit in limits)


def limit_inputs_today(index: Index, agent: Agent) -> LimitInputs:
    """Describe a client in the user's own folder, on the newest version seen on this machine."""
    infos = [
        info for info in index.infos.values() if info.agent == agent.dialect.name and not info.is_imported
    ]
    versions = {version for info in infos for version in info.versions}
    return LimitInputs(home=agent.default_home(), version=max(versions, key=release, default=""))
