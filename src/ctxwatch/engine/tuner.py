"""Sets what the history recommends against what each client's settings say today."""

import os
from collections import defaultdict
from datetime import UTC, datetime

from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients.versions import release
from ctxwatch.economics.limit import window_of
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.prices.book import PriceBook
from ctxwatch.prices.model import LONG_WINDOW
from ctxwatch.prices.names import undated
from ctxwatch.reports import tuning
from ctxwatch.reports.tuning import Lifetime, Tune, Tuning
from ctxwatch.settings.settings import Settings


def tune(past: Past, settings: Settings) -> Tune:
    by_agent = defaultdict(list)
    for session in past.sessions:
        if session.main.largest_context:
            by_agent[session.dialect.name].append(session)
    everyone = [session for sessions in by_agent.values() for session in sessions]
    spend, rows = tuning.main_spend(everyone), tuning.thresholds(everyone)
    tuned = (_against_settings(AGENTS[name], sessions, settings) for name, sessions in by_agent.items())
    return Tune(
        at=datetime.fromtimestamp(past.at, UTC),
        since=None if past.since is None else datetime.fromtimestamp(past.since, UTC),
        cost_usd=spend.usd,
        recommended_tokens=tuning.recommend(rows, spend.priced_usd),
        thresholds=rows,
        by_agent=tuple(sorted(tuned, key=lambda one: -(one.cost_usd or 0))),
    )


def setting_for(agent: Agent, sessions: list[PastSession], tokens: int) -> Setting | None:
    """Where a limit is for one model, it is for the one that reached the largest context."""
    largest = max(sessions, key=lambda session: session.main.largest_context)
    model = largest.main.largest_model
    providers = {undated(name): (provider, name) for name, provider in largest.heading.providers.items()}
    provider, model = providers.get(undated(model), ("", model))
    return agent.settings.limit_setting(agent.default_home(), tokens, provider, model, _version(sessions))


def _version(sessions: list[PastSession]) -> str:
    return max(
        (version for session in sessions for version in session.heading.versions), key=release, default=""
    )


def _against_settings(agent: Agent, sessions: list[PastSession], settings: Settings) -> Tuning:
    tuned, home = tuning.tuning(sessions), agent.default_home()
    wanted = tuned.recommended_tokens
    # Only the sessions that a threshold would have touched say which folders and models matter.
    places = {
        (session.heading.cwd, session.main.largest_model, _window(session, settings.book), _version(sessions))
        for session in sessions
        if session.main.largest_context >= (wanted or tuned.largest_context_tokens)
    }
    in_force = [
        limit for place in sorted(places) for limit in agent.limits(settings.environment, home, *place)[:1]
    ]
    today = max(in_force, key=lambda limit: limit.tokens, default=None)
    if wanted:
        lower = today if today and today.tokens <= wanted else _would_be_raised(agent, sessions, wanted)
        hiding = [limit for limit in in_force if limit.rank == "stronger" and limit.tokens > wanted]
        held = None if hiding else lower
        today = held or today
        tuned = replace(
            tuned,
            verdict="held" if held else "set",
            setting=None if lower else setting_for(agent, sessions, wanted),
            hidden_by=tuple(
                limit
                for limit in _stronger(agent, {*_here(), *(cwd for cwd, *_ in places)}, hiding)
                if not held or limit.tokens > wanted
            ),
        )
    return replace(
        tuned,
        limit=today,
        limit_saves_usd=tuning.saving_at(tuned, today.tokens) if today else None,
        lifetime=_lifetime(agent, sessions),
    )


def _would_be_raised(agent: Agent, sessions: list[PastSession], wanted: int) -> Limit | None:
    """The user's own setting, or a default, that is at or under `wanted` for any of their models."""
    for model in sorted({session.main.largest_model for session in sessions}):
        limits = agent.limits({}, agent.default_home(), "", model, LONG_WINDOW, _version(sessions))
        replaced = next((limit for limit in limits if limit.rank != "stronger"), None)
        if replaced and replaced.tokens <= wanted:
            return replaced
    return None


def _stronger(agent: Agent, folders: set[str], known: list[Limit]) -> list[Limit]:
    found = (
        limit
        for cwd in sorted(folders)
        for limit in agent.limits({}, agent.default_home(), cwd, "", LONG_WINDOW, "")
    )
    return list({limit.source: limit for limit in [*found, *known] if limit.rank == "stronger"}.values())


def _here() -> list[str]:
    try:
        return [os.getcwd()]
    except OSError:  # it has been deleted
        return []


def _window(session: PastSession, book: PriceBook) -> int:
    main = session.main
    return main.window or window_of(main.largest_model, main.largest_context, book) or LONG_WINDOW


def _lifetime(agent: Agent, sessions: list[PastSession]) -> Lifetime | None:
    home = agent.default_home()
    found = tuning.lifetime(sessions, agent.settings.lifetime(home))
    return found and replace(found, setting=agent.settings.lifetime_setting(home, found.seconds))
