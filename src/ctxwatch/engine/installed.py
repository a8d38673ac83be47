"""Answers the levers' questions about an agent's client, from its real settings as they are today."""

import os
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.restarts import LARGEST_START_UP
from ctxwatch.engine.limits import Limits, limit_inputs_today
from ctxwatch.engine.query import Query
from ctxwatch.errors import UserError
from ctxwatch.ledger.dialect import IdleCompaction
from ctxwatch.ledger.ledger import Offer
from ctxwatch.ledger.setting import Extra, Limit, LimitInputs, Setting
from ctxwatch.past.sessions import PastSession


class Kept(Struct, frozen=True):
    """What the `unused` lever must keep even if the selected sessions never called it."""

    named: tuple[str, ...] = ()  # by the person
    called_in: Query | None = None  # a wider query, whose sessions' calls also count


class Client(Struct, frozen=True):
    """The `InstalledClient` that the levers are given, which reads one agent's real settings."""

    query: Query
    agent: Agent
    in_force: Limits
    today: LimitInputs
    kept: Kept

    @classmethod
    def of(cls, query: Query, sessions: list[PastSession], kept: Kept) -> "Client":
        agent = AGENTS[sessions[0].dialect.name]
        # The largest, so that a limit which is set for it holds for every session.
        startup = max(session.main.startup_tokens for session in sessions)
        today = replace(limit_inputs_today(query.index, agent), startup=min(startup, LARGEST_START_UP))
        return cls(query, agent, Limits(query.other_sessions, query.settings, query.until), today, kept)

    @property
    def home(self) -> str:
        return self.agent.default_home()

    @property
    def cwd(self) -> str:
        try:
            return os.getcwd()
        except OSError:
            return ""

    def limits(self, inputs: LimitInputs) -> list[Limit]:
        return self.in_force.configured(self.agent, self._filled_in(inputs))

    def limit_today(self, inputs: LimitInputs) -> Limit | None:
        return next(iter(self.in_force.candidates(self.agent, self._filled_in(inputs))), None)

    def idle_compaction(self, version: str) -> IdleCompaction | None:
        inputs = replace(self.today, version=version or self.today.version)
        return self.agent.idle_compaction(self.query.settings.environment, inputs)

    def window(self, inputs: LimitInputs, largest: int) -> int | None:
        return self.in_force.window(self.agent, self._filled_in(inputs), largest)

    def limit_setting(self, tokens: int, provider: str, model: str) -> Setting | None:
        inputs = replace(self.today, provider=provider, model=model)
        return self.agent.settings.limit_setting(self.query.settings.environment, inputs, tokens)

    def lifetime(self, of_subagents: bool) -> int | None:
        return self.agent.settings.lifetime(self.home, of_subagents)

    def overrides_lifetime(self, cwd: str, of_subagents: bool) -> bool:
        inputs = replace(self.today, cwd=cwd)
        return self.agent.settings.overrides_lifetime(self.query.settings.environment, inputs, of_subagents)

    def lifetime_setting(self, seconds: int, of_subagents: bool) -> Setting | None:
        return self.agent.settings.lifetime_setting(self.home, seconds, of_subagents)

    def unused_extras(self, offers: Collection[Offer]) -> dict[Offer, Extra]:
        queries = filter(None, (self.query, self.kept.called_in))
        called = {name for query in queries for name in query.ever_called(self.agent.dialect.name)}
        extras, named = self.agent.settings.unused_extras(self.home, offers, called), self.kept.named
        if unknown := set(named) - {
            extra.name for extra in extras.values()
        }:  # a typo would drop what was meant
            raise UserError(f"--keep: {min(unknown)} is not among the things that would go")
        return {offer: extra for offer, extra in extras.items() if extra.name not in named}

    def has_guard(self) -> bool:
        return self.agent.settings.has_guard(self.home)

    def _filled_in(self, inputs: LimitInputs) -> LimitInputs:
        return replace(
            self.today, cwd=inputs.cwd, provider=inputs.provider, model=inputs.model, window=inputs.window
        )
