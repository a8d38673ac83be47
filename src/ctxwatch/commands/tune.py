"""`ctxwatch tune [PATH...]`"""

import os
import sys
from contextlib import redirect_stdout
from datetime import UTC, datetime

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients import editor
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.commands.editing import offer_change, open_journal
from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import sessions_with, synced
from ctxwatch.commands.warnings import warn_of
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.recall import Recall
from ctxwatch.engine.tuner import setting_for, tune
from ctxwatch.ledger.setting import Setting
from ctxwatch.past.sessions import Past
from ctxwatch.render.export import dump
from ctxwatch.reports.tuning import Observation, Tune, Tuning, observe
from ctxwatch.text import clean

WIDTH = 80
_BEFORE_SECONDS = 30 * 86_400


def run(options: Options) -> int:
    settings = options.settings()
    with synced(options.paths, settings) as recall:
        whole = options.since is None
        past = recall.past(Selection(0 if whole and options.ids else options.period_start()), whole)
        if options.ids:
            named = {session.heading.key for session in sessions_with(options.ids, recall)}
            past = replace(past, sessions=[one for one in past.sessions if one.heading.key in named])
        found = tune(past, settings)
        found = replace(
            found,
            by_agent=tuple(replace(one, observed=_observed(one, past, recall)) for one in found.by_agent),
        )
    warn_of(past.problems)
    if options.json:
        print(dump(found))
    else:
        from ctxwatch.commands.output import print_lines, terminal_width
        from ctxwatch.render.tune import tune_page

        print_lines(tune_page(found, terminal_width(most=WIDTH), applying=options.apply))
    with redirect_stdout(sys.stderr if options.json else sys.stdout):
        return _apply(found, options.yes) if options.apply else _warn_of_broken_settings(found)


def _apply(found: Tune, agreed: bool) -> int:
    changes = [(_file(tuned, tuned.setting), tuned.setting) for tuned in found.by_agent if tuned.setting]
    if not changes:
        print("\nThere is nothing to apply.")
    status = 0
    for file, setting in changes:
        print()
        try:
            status = max(status, not offer_change(file, {setting.keys: setting.value}, "threshold", agreed))
        except SettingsError as error:
            print(clean(f"ctxwatch: {error}. That file was not changed."), file=sys.stderr)
            status = 2
    for limit in (limit for tuned in found.by_agent for limit in tuned.hidden_by):
        print(f"Still to change yourself: {clean(limit.source)}, which is stronger.")
    return int(status)


def _warn_of_broken_settings(found: Tune) -> int:
    """The client ignores such a file, and so did the advice above."""
    for file in (_file(tuned, tuned.setting) for tuned in found.by_agent if tuned.setting):
        try:
            file.load()
        except SettingsError as error:
            print(f"ctxwatch: {error}", file=sys.stderr)
    return 0


def _file(tuned: Tuning, setting: Setting) -> SettingsFile:
    return AGENTS[tuned.name].settings.file(os.path.expanduser(setting.path))


def _observed(tuned: Tuning, past: Past, recall: Recall) -> Observation | None:
    """If the user's own file sets today's limit: the month before that was written, and the time since."""
    agent, limit = AGENTS[tuned.name], tuned.limit
    sessions = [session for session in past.sessions if session.dialect.name == tuned.name]
    setting = limit and setting_for(agent, sessions, limit.tokens)
    if not (limit and setting and limit.source.endswith(setting.path)):
        return None
    at = editor.changed_at(_file(tuned, setting), setting.keys, setting.value, open_journal())
    before, after = (
        [session for session in recall.past(period).sessions if session.dialect.name == tuned.name]
        for period in (Selection(at - _BEFORE_SECONDS, at), Selection(at))
    )
    return observe(datetime.fromtimestamp(at, UTC), before, after)
