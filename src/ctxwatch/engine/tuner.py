"""Gives the levers what they need from outside: each client's settings today, and the journal."""

import os
from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients.editor import changed_at
from ctxwatch.clients.journal import Journal
from ctxwatch.clients.versions import release
from ctxwatch.economics.selection import Selection
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.settings.settings import Settings
from ctxwatch.tuning import tune as tuning
from ctxwatch.tuning.observation import BEFORE_SECONDS, observe
from ctxwatch.tuning.scope import Scope
from ctxwatch.tuning.tune import Tune, Tuning


def tune(past: Past, scope: Scope, settings: Settings) -> Tune:
    return tuning.tune(past, scope, settings.book, partial(_Client.of, past, settings))


def with_observations(found: Tune, past_of: Callable[[Selection], Past], journal: Journal) -> Tune:
    """Where the user's own file sets today's limit, compare the calls before and after that was written."""
    return replace(found, by_agent=tuple(_observed(agent, past_of, journal) for agent in found.by_agent))


class _Client(Struct, frozen=True):
    """One agent's client as the levers see it: in the user's own folder, on the newest version seen."""

    agent: Agent
    settings: Settings
    home: str
    version: str

    @classmethod
    def of(cls, past: Past, settings: Settings, name: str) -> "_Client":
        agent, sessions = AGENTS[name], _sessions_of(name, past)
        versions = {version for session in sessions for version in session.heading.versions}
        return cls(agent, settings, agent.default_home(), max(versions, key=release, default=""))

    @property
    def cwd(self) -> str:
        try:
            return os.getcwd()
        except OSError:
            return ""

    def limits(self, cwd: str, model: str, window: int) -> list[Limit]:
        """Every limit that a lever sees comes from here."""
        return self.agent.limits(self.settings.environment, self.home, cwd, model, window, self.version)

    def limit_setting(self, tokens: int, provider: str, model: str) -> Setting | None:
        return self.agent.settings.limit_setting(self.home, tokens, provider, model, self.version)

    def lifetime(self) -> int | None:
        return self.agent.settings.lifetime(self.home)

    def lifetime_setting(self, seconds: int) -> Setting | None:
        return self.agent.settings.lifetime_setting(self.home, seconds)


def _sessions_of(agent: str, past: Past) -> list[PastSession]:
    return [session for session in past.sessions if session.dialect.name == agent]


def _observed(tuned: Tuning, past_of: Callable[[Selection], Past], journal: Journal) -> Tuning:
    threshold, agent = tuned.threshold, tuned.threshold.dialect.name
    if (setting := threshold.advice.limit_setting) is None:
        return tuned
    at = changed_at(AGENTS[agent].settings.file_of(setting), setting.keys, setting.value, journal)
    before, after = (
        _sessions_of(agent, past_of(period)) for period in (Selection(at - BEFORE_SECONDS, at), Selection(at))
    )
    advice = replace(threshold.advice, observed=observe(at, before, after))
    return replace(tuned, threshold=replace(threshold, advice=advice))
