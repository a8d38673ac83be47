"""Finds the changes that `tune --apply` made and that still stand, and compares costs before and after."""

from collections.abc import Iterator
from functools import cache
from math import inf

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients.backups import backups
from ctxwatch.clients.change import stands, value_at
from ctxwatch.clients.journal import Journal
from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.query import Query
from ctxwatch.engine.reruns import measure_ledgers
from ctxwatch.levers.registry import writing_levers
from ctxwatch.past.sessions import PastSession
from ctxwatch.tune.logic.receipts import (
    BEFORE_SECONDS,
    CALLS_TO_COMPARE,
    Applied,
    Receipt,
    baselines_before,
    receipt,
)
from ctxwatch.tune.logic.tune import AgentRecommendations, Tune

_SAME_CHANGE_SECONDS = 0.2  # how far a backup can precede the journal's trace of the same change


def with_receipts(tune: Tune, query: Query, journal: Journal) -> Tune:
    """Add receipts for the changes that still stand, found in the journal of edits to clients' settings."""
    receipts = (
        each
        for recommended in tune.by_agent
        for each in _receipts(query, _standing(recommended, journal, tune.at))
        if tune.only in (None, *(applied.lever for applied in each.applied))
    )
    return replace(tune, receipts=tuple(receipts))


def _receipts(query: Query, standing: list[Applied]) -> Iterator[Receipt]:
    """Compare the calls around one agent's changes. Those with too few calls between them count as one."""

    @cache
    def between(since: float, until: float) -> list[PastSession]:
        sessions = query.past(Selection(since, until)).sessions if since < until else []
        return [
            each for each in sessions if each.dialect == standing[0].dialect and not each.info.is_imported
        ]

    groups: list[list[Applied]] = []
    for applied in standing:
        since_last = between(groups[-1][-1].at, applied.at) if groups else []
        if groups and sum(session.main.spend.calls for session in since_last) < CALLS_TO_COMPARE:
            groups[-1].append(applied)
        else:
            groups.append([applied])
    for number, group in enumerate(groups):
        earlier = groups[number - 1][-1].at if number else 0
        later = groups[number + 1][0].at if number + 1 < len(groups) else inf
        before = between(max(earlier, group[0].at - BEFORE_SECONDS), group[0].at)
        measured = measure_ledgers(query, before, baselines_before(group, before))
        saved = {key: each.saves_usd for key, each in measured.items()}
        yield receipt(group, before, between(group[-1].at, later), saved)


def _standing(recommended: AgentRecommendations, journal: Journal, now: float) -> list[Applied]:
    """List the latest change of each lever that the agent's files still hold."""
    dialect, latest, read = recommended.threshold.dialect, dict[str, Applied](), cache(SettingsFile.read)
    agent, levers = AGENTS[dialect.name], writing_levers()
    paths = agent.settings_files(agent.default_home(), "")
    for entry in journal.entries():
        is_its_own = entry.purpose in levers and entry.file.path in paths and entry.at <= now
        if is_its_own and stands(read(entry.file), entry.change):
            of_subagents = levers[entry.purpose].of_subagents
            latest.setdefault(
                entry.purpose, Applied(entry.purpose, of_subagents, dialect, entry.at, entry.forecast)
            )
    for applied in _in_backups(recommended, journal):
        latest.setdefault(applied.lever, applied)
    return sorted(latest.values(), key=lambda applied: (applied.at, list(levers).index(applied.lever)))


def _in_backups(recommended: AgentRecommendations, journal: Journal) -> Iterator[Applied]:
    """Date a threshold set by version 0.2.0, which kept no journal but left a backup at each change."""
    threshold = recommended.threshold
    if setting := threshold.proposal.limit_setting:
        file = AGENTS[threshold.dialect.name].settings.file_of(setting)
        until, held_next = journal.began_at() - _SAME_CHANGE_SECONDS, setting.value
        for backup in backups(file):
            held = value_at(backup.values, setting.keys)
            if backup.is_beside and backup.at < until and held != setting.value:
                if held_next == setting.value:  # or else it was set by hand, later
                    yield Applied(threshold.lever, False, threshold.dialect, backup.at, None)
                return
            held_next = held
