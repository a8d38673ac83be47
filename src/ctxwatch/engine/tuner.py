"""Gives the levers what they need from outside: each client's settings as they are today."""

import os
from functools import partial

from msgspec import Struct

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients.versions import release
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.past.sessions import Past
from ctxwatch.settings.settings import Settings
from ctxwatch.tuning import tune as tuning
from ctxwatch.tuning.scope import Scope
from ctxwatch.tuning.tune import Tune


def tune(past: Past, scope: Scope, settings: Settings) -> Tune:
    return tuning.tune(past, scope, settings.book, partial(_Client.of, past, settings))


class _Client(Struct, frozen=True):
    """One agent's client as the levers see it: in the user's own folder, on the newest version seen."""

    agent: Agent
    settings: Settings
    home: str
    version: str

    @classmethod
    def of(cls, past: Past, settings: Settings, name: str) -> "_Client":
        agent, sessions = AGENTS[name], (session for session in past.sessions if session.dialect.name == name)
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
