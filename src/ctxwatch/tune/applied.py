"""Finds the changes that `tune --apply` made and that still stand, and compares costs before and after."""

from collections.abc import Callable, Iterator
from functools import cache

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients.backups import backups
from ctxwatch.clients.change import stands, value_at
from ctxwatch.clients.journal import Journal
from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.economics.selection import Selection
from ctxwatch.levers.registry import writing_levers
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.tune.logic.receipts import BEFORE_SECONDS, Applied, receipt
from ctxwatch.tune.logic.tune import AgentRecommendations, Tune

_SAME_CHANGE_SECONDS = 0.2  # how far a backup can precede the journal's trace of the same change


def with_receipts(tune: Tune, past_of: Callable[[Selection], Past], journal: Journal) -> Tune:
    """Add a receipt for each change that still stands, found in the journal of edits to clients' settings."""

    @cache  # levers that were applied at once share their sessions before and after
    def sides(agent: str, at: float) -> list[list[PastSession]]:
        return [
            [each for each in past_of(period).sessions if each.dialect.name == agent and not each.info.source]
            for period in (Selection(at - BEFORE_SECONDS, at), Selection(at))
        ]

    receipts = (
        receipt(writing_levers()[applied.lever], applied, *sides(applied.dialect.name, applied.at))
        for recommended in tune.by_agent
        for applied in _standing(recommended, journal, tune.at)
        if tune.only in (None, applied.lever)
    )
    return replace(tune, receipts=tuple(receipts))


def _standing(recommended: AgentRecommendations, journal: Journal, now: float) -> list[Applied]:
    """List the latest change of each lever that the agent's files still hold."""
    dialect, latest, read = recommended.threshold.dialect, dict[str, Applied](), cache(SettingsFile.read)
    agent, levers = AGENTS[dialect.name], writing_levers()
    paths = agent.settings_files(agent.default_home(), "")
    for entry in journal.entries():
        is_its_own = entry.purpose in levers and entry.file.path in paths and entry.at <= now
        if is_its_own and stands(read(entry.file), entry.change):
            latest.setdefault(entry.purpose, Applied(entry.purpose, dialect, entry.at, entry.forecast))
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
                    yield Applied(threshold.lever, threshold.dialect, backup.at, None)
                return
            held_next = held
