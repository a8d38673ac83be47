"""`ctxwatch tune [PATH...]`"""

import sys
from collections import defaultdict
from contextlib import redirect_stdout

from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients.change import Keys
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.commands.editing import offer_change, open_journal
from ctxwatch.commands.options import Options
from ctxwatch.commands.scope import scope_of, selected
from ctxwatch.engine.observations import with_observations
from ctxwatch.engine.tuner import tune
from ctxwatch.render.export import dump
from ctxwatch.render.tune.export import tune_json
from ctxwatch.text import clean
from ctxwatch.tuning.tune import Tune

WIDTH = 80
_DECLINED, _FAILED = 1, 2

_Edits = dict[tuple[SettingsFile, str], dict[Keys, object]]  # the values to write, by file and lever


def run(options: Options) -> int:
    settings, scope = options.settings(), scope_of(options)
    with selected(options, settings) as (past, query):
        found = with_observations(tune(query, past, scope), query.past, open_journal())
    if options.json:
        print(dump(tune_json(found)))
    else:
        from ctxwatch.commands.output import print_lines, terminal_width
        from ctxwatch.render.tune.page import tune_page

        print_lines(tune_page(found, terminal_width(most=WIDTH), applying=options.apply))
    with redirect_stdout(sys.stderr if options.json else sys.stdout):
        return _apply(found, options.yes) if options.apply else _warn_of_broken_settings(found)


def _edits(found: Tune) -> _Edits:
    edits: _Edits = defaultdict(dict)
    for recommendation in found.recommendations:
        for setting in recommendation.changes if recommendation.is_applied else ():
            file = AGENTS[recommendation.dialect.name].settings.file_of(setting)
            edits[file, recommendation.lever][setting.keys] = setting.value
    return edits


def _apply(found: Tune, agreed: bool) -> int:
    """Offer each change and return the exit status.

    A file that cannot be changed does not stop the others.
    """
    edits, status = _edits(found), 0
    if not edits:
        print("\nThere is nothing to apply.")
    for (file, lever), wanted in edits.items():
        print(flush=True)
        try:
            if not offer_change(file, wanted, lever, agreed):
                status = max(status, _DECLINED)
        except SettingsError as error:
            print(clean(f"ctxwatch: {error}. That file was not changed."), file=sys.stderr)
            status = _FAILED
    for limit in (limit for tuning in found.by_agent for limit in tuning.threshold.advice.hidden_by):
        print(f"Still to change yourself: {clean(limit.source)}, which is stronger.")
    return status


def _warn_of_broken_settings(found: Tune) -> int:
    """Warn of settings files that cannot be read, since the client and the advice both ignore them."""
    for file in dict.fromkeys(file for file, _ in _edits(found)):
        try:
            file.load()
        except SettingsError as error:
            print(clean(f"ctxwatch: {error}"), file=sys.stderr)
    return 0
