"""Dates the setting behind today's limit, and compares the calls on either side of it."""

from collections.abc import Callable

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients.editor import changed_at
from ctxwatch.clients.journal import Journal
from ctxwatch.economics.selection import Selection
from ctxwatch.past.sessions import Past
from ctxwatch.tuning.observation import BEFORE_SECONDS, observe
from ctxwatch.tuning.tune import Tune, Tuning


def with_observations(found: Tune, past_of: Callable[[Selection], Past], journal: Journal) -> Tune:
    """Where the user's own file sets today's limit, compare the calls before and after that was written."""
    return replace(found, by_agent=tuple(_observed(agent, past_of, journal) for agent in found.by_agent))


def _observed(tuned: Tuning, past_of: Callable[[Selection], Past], journal: Journal) -> Tuning:
    threshold, agent = tuned.threshold, tuned.threshold.dialect.name
    if (setting := threshold.advice.limit_setting) is None:
        return tuned
    at = changed_at(AGENTS[agent].settings.file_of(setting), setting.keys, setting.value, journal)
    before, after = (
        [session for session in past_of(period).sessions if session.dialect.name == agent]
        for period in (Selection(at - BEFORE_SECONDS, at), Selection(at))
    )
    advice = replace(threshold.advice, observed=observe(at, before, after))
    return replace(tuned, threshold=replace(threshold, advice=advice))
