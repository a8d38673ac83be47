"""`ctxwatch tune --apply` and `--undo`: shows the edits to clients' settings, asks once, and writes them."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from ctxwatch.agents.registry import AGENTS
from ctxwatch.clients import editor
from ctxwatch.clients.change import Added, Keys
from ctxwatch.clients.editor import Intent, WorkOut
from ctxwatch.clients.journal import JournalEntry, Purpose
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.commands.editing import carry_out, consents, open_journal, preview
from ctxwatch.commands.output import print_lines, terminal_width
from ctxwatch.levers.lever import Proposal, Recommendation
from ctxwatch.levers.registry import writing_levers
from ctxwatch.render.lines import wrap
from ctxwatch.safe_text import clean
from ctxwatch.tune.logic.tune import Tune

WIDTH = 80
_DECLINED, _FAILED = 1, 2


class _Batch:
    """Changes to several settings files, with an exit status. A file that fails does not stop the others."""

    def __init__(self) -> None:
        self.status = 0

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except SettingsError as error:
            sys.stdout.flush()
            print(clean(f"ctxwatch: {error}. That file was not changed."), file=sys.stderr)
            self.status = _FAILED

    def offer(
        self,
        wanted: Mapping[SettingsFile, WorkOut],
        agreed: bool,
        costs: Iterable[str] = (),
    ) -> list[SettingsFile]:
        """Show the changes and then their side effects (`costs`), ask, and return the files written."""
        shown, written = {}, []
        for file, work_out in wanted.items():
            with self.reporting_errors():
                if changes := preview(file, work_out):
                    shown[file] = changes
                else:
                    editor.write(file, work_out, open_journal(), [])  # drops entries that no longer stand
        count = sum(map(len, shown.values()))
        for cost in costs:
            _say(cost)
        if shown and not consents(agreed, "this change" if count == 1 else "these changes"):
            self.status = self.status or _DECLINED
            return []
        for file, changes in shown.items():
            with self.reporting_errors():
                if carry_out(file, wanted[file], changes, agreed):
                    written.append(file)
                else:
                    self.status = self.status or _DECLINED
        return written


def apply(tune: Tune, agreed: bool) -> int:
    wanted = defaultdict[SettingsFile, dict[Keys, Any]](dict)
    purposes = defaultdict[SettingsFile, dict[Keys, Purpose]](dict)
    for each in tune.to_write:
        for file, setting in zip(files_of(each), each.changes, strict=True):
            purposes[file][setting.keys] = Purpose(each.lever, each.forecast)
            if isinstance(setting.value, list):
                wanted[file].setdefault(setting.keys, Added([])).items.extend(setting.value)
            else:
                wanted[file][setting.keys] = setting.value
    print()
    if not wanted:
        others = [f"`{each.command}`" for each in tune.listed if each.command]
        _say(
            f"This command has nothing to apply. Use {' or '.join(others)}."
            if others
            else "There is nothing to apply."
        )
    batch = _Batch()
    written = batch.offer(
        {file: partial(_applying, Intent(wanted[file], purposes[file])) for file in wanted},
        agreed,
        [setting.cost for each in tune.to_write for setting in each.changes if setting.cost],
    )
    if written:
        _say(*_restart_notes(each for each in tune.to_write if set(files_of(each)) & set(written)))
        _say("`ctxwatch tune --undo` takes it back.")
    if tune.only in (None, "threshold"):
        for agent in tune.by_agent:
            for limit in agent.threshold.proposal.hidden_by:
                _say(f"Still to change yourself: {limit.source}, which is stronger.")
    return batch.status


def _applying(intent: Intent, values: SettingsTable) -> Intent:
    """The advice is the same whatever the file holds by now."""
    return intent


def undo(lever: str | None, agreed: bool) -> int:
    named = set[tuple[SettingsFile, Keys]]()

    def undoing(file: SettingsFile, values: SettingsTable) -> Intent:
        entries = _entries(lever, file)
        planned = editor.plan_undo(values, entries)
        for keys in planned.left:
            if (file, keys) not in named:
                named.add((file, keys))
                _say(
                    f"Left as it is, since it has been changed after tune: {' > '.join(keys)} in {file.name}."
                )
        return Intent(planned.wanted, undoes=entries)

    batch = _Batch()
    if batch.offer({entry.file: partial(undoing, entry.file) for entry in _entries(lever)}, agreed):
        _say("Restart any session that is open, to be sure that it follows.")
    elif not batch.status:
        _say("There is nothing to undo.")
        if lever == "guard":
            _say("`ctxwatch guard --off` turns the guard off.")
    return batch.status


def _entries(lever: str | None, file: SettingsFile | None = None) -> list[JournalEntry]:
    return [entry for entry in open_journal().entries(lever, file) if entry.purpose in writing_levers()]


def files_of(recommendation: Recommendation[Proposal]) -> list[SettingsFile]:
    """Return the settings file of each of a recommendation's changes."""
    return list(map(AGENTS[recommendation.dialect.name].settings.file_of, recommendation.changes))


def _restart_notes(applied: Iterable[Recommendation[Proposal]]) -> Iterator[str]:
    """Say for each client whether its open sessions need a restart to get the changes."""
    needs = defaultdict[str, set[bool | None]](set)
    for each in applied:
        needs[each.dialect.product].update(
            map(AGENTS[each.dialect.name].settings.needs_restart, each.changes)
        )
    for product, answers in needs.items():
        if True in answers:
            yield f"{product} sessions that are open need a restart to get all of this."
        elif None in answers:
            yield f"{product} sessions that are open may need a restart."
        else:
            yield f"{product} sessions that are open need no restart."


def _say(*sentences: str) -> None:
    print_lines(
        [line for sentence in sentences for line in wrap(clean(sentence), terminal_width(most=WIDTH))]
    )
