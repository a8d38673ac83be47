"""Tells which account's plan a session uses. Each client folder, such as `~/.claude`, is one login.

If two client folders share their transcripts through a link, the sessions all count for the first.
"""

import os
from collections.abc import Collection
from functools import lru_cache

from msgspec.structs import replace

from ctxwatch.agents.agent import Agent
from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.registry import AGENTS
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.safe_text import clean

Login = tuple[str, str]  # an agent's name and its client's folder


@lru_cache(maxsize=4096)
def login_at(agent: Agent, folder: str) -> str:
    """Return the login of the sources in a folder: the client's folder above it, or else that folder."""
    return login_in(agent.home_of(folder) or folder)


def login_in(home: str) -> str:
    """Return the login for a client's folder: its real path, so that links to it are the same login."""
    return clean(os.path.realpath(home))


def login_of(info: LedgerInfo) -> str | None:
    """Return a ledger's login, or None if it was imported."""
    return None if info.is_imported else login_at(AGENTS[info.agent], os.path.dirname(info.path))


def watched_logins(catalog: Catalog) -> set[Login]:
    """Return the logins whose folders are searched, even if their sources are elsewhere or gone."""
    folders = (*catalog.folders, *map(os.path.dirname, catalog.files))
    return {
        (name, login_at(agent, folder)) for name, agent in AGENTS.items() for folder in folders
    } | logins_in_use(catalog)


def logins_in_use(catalog: Catalog) -> set[Login]:
    return {(agent.dialect.name, login_in(home)) for agent, home in catalog.homes}


def with_logins(readings: list[PlanReading], in_use: Collection[Login]) -> list[PlanReading]:
    """Return the plan readings that name a login, and those whose login can be inferred.

    If none of an agent's readings names a login and the agent has at most one, they are all given that login.
    """
    named = [reading for reading in readings if reading.login]
    for agent in {reading.agent for reading in readings} - {reading.agent for reading in named}:
        own = {login for name, login in in_use if name == agent}
        if len(own | _likely_logins(agent)) <= 1:
            login = min(own, default="")
            named += [replace(reading, login=login) for reading in readings if reading.agent == agent]
    return named


def _likely_logins(agent: str) -> set[str]:
    """Find folders such as `~/.claude` and `~/.claude-work`, whether or not they are watched."""
    from glob import glob  # the status line seldom gets here

    home = os.path.expanduser("~")
    return {login_in(os.path.join(home, name)) for name in glob(f".{agent}*/", root_dir=home)}
