"""`ctxwatch history --export FILE` and `--import FILE`: carry sessions from one history to another."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import BinaryIO

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.commands.filters import filters_of, period_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import progress_meter, synced
from ctxwatch.commands.warnings import warn_of
from ctxwatch.engine.query import Query
from ctxwatch.errors import UserError
from ctxwatch.figures import counted
from ctxwatch.history.importing import Spool, SpoolError, import_ledgers
from ctxwatch.history.text.imported import import_summary
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.safe_text import clean
from ctxwatch.store.transfer import NotImportableError, is_export, read_export, write_export
from ctxwatch.system.drafts import written_privately
from ctxwatch.system.files import open_regular
from ctxwatch.system.folders import cache_folder, history_path

_STANDARD_STREAM = "-"


def run(options: Options) -> int:
    if options.export_to is not None:
        return _export(options.export_to, options)
    if options != Options(import_from=options.import_from, label=options.label):
        raise UserError("--import takes the whole of one file, with no PATH, period or filter")
    return _import(options.import_from or "", options)


def _export(target: str, options: Options) -> int:
    """Export every session, or those that a period or a filter chooses. Each is exported whole."""
    period = period_of(options if options.since else replace(options, start=0.0))
    with _destination(target) as file, synced(options.paths, options.settings()) as query:
        history = query.store.history
        with progress_meter() as show:
            show("checking the history")
            query.check_history()
        with _progress("listing sessions") as progress:
            past = query.past(query.narrowed(period, filters_of(options)), progress=progress)
        warn_of(past.problems)
        lost = history.damaged - query.index.paths.keys()
        sessions = [
            session for session in past.sessions if session.has_calls and session.info.key not in lost
        ]
        if not sessions:
            raise UserError(f"no calls found, so nothing was exported. Looked in: {', '.join(past.searched)}")
        keys = [info.key for session in sessions for info in session.infos if info.key not in lost]
        readings = [reading for reading in history.readings(period.since) if reading.seen_at <= period.until]
        with _progress("exporting") as progress:
            try:
                count = write_export(file, _opened(keys, query, progress), len(keys), readings)
            except NotImportableError as error:
                raise UserError(f"nothing was exported, because {error}") from None
        _warn_of_unknown_agents(query.stored.unknown_agents.values(), "export")
    if target != _STANDARD_STREAM:
        exported = f"{counted(len(sessions), 'session')} and {counted(count, 'plan reading')}"
        print(clean(f"Exported {exported} to {target}"))
        print("It holds counts and names, such as folders, branches and titles, but no prompts or replies.")
    return 0


def _opened(keys: list[str], query: Query, progress: Callable[[float], None]) -> Iterator[Ledger]:
    for done, key in enumerate(keys, 1):
        yield query.ledgers.open(key)
        progress(done / len(keys))


@contextmanager
def _progress(task: str) -> Iterator[Callable[[float], None]]:
    with progress_meter() as show:
        yield lambda share: show(f"{task} {share:4.0%}")


@contextmanager
def _destination(target: str) -> Iterator[BinaryIO]:
    """Open the file to export to.

    Only an earlier export is replaced, so a slip of the hand cannot cost a transcript or the history.
    """
    if target == _STANDARD_STREAM:
        if sys.stdout.isatty():
            raise UserError("--export: the file is not text, so name it or send it down a pipe")
        yield sys.stdout.buffer
        return
    path = os.path.realpath(os.path.expanduser(target))
    if os.path.dirname(path) in map(os.path.realpath, (os.path.dirname(history_path()), cache_folder())):
        raise UserError(f"{target}: that is ctxwatch's own folder; export to another")
    try:
        if os.path.exists(path):
            with open_regular(path) as existing:
                if os.path.getsize(path) and not is_export(existing):
                    raise UserError(f"{target}: it exists and is not an export, so it was left as it is")
        with written_privately(path) as file:
            yield file
    except OSError as error:
        raise UserError(f"{target}: {error.strerror}") from None


def _import(source: str, options: Options) -> int:
    settings, label = options.settings(), options.label
    if not settings.history:
        raise UserError("there is no history to import into, because the settings say `history = false`")
    with closing(Spool()) as spool:
        readings = _read(source, spool)
        # The sync is so that this machine's own sessions count as known.
        with synced((), settings) as query, _progress("importing") as progress:
            outcomes = import_ledgers(spool.ledgers(progress), readings, label, query)
    print(*map(clean, import_summary(outcomes, label)), sep="\n")
    _warn_of_unknown_agents(spool.unknown_agents, "import")
    return 0


def _warn_of_unknown_agents(agents: Iterable[str], verb: str) -> None:
    if unknown := sorted(set(agents) - set(AGENTS)):
        names = clean(", ".join(unknown))[:80]
        print(f"ctxwatch: left out the sessions of {names}; upgrade, and {verb} again", file=sys.stderr)


def _read(source: str, spool: Spool) -> list[PlanReading]:
    """Check an export, put its ledgers in the spool, and return its plan readings."""
    path = os.path.expanduser(source)
    try:
        opened = nullcontext(sys.stdin.buffer) if source == _STANDARD_STREAM else open_regular(path)
        with opened as file, _progress("checking the export") as progress:
            return read_export(file, spool.add, progress)
    except SpoolError:
        raise  # no fault of the file
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise UserError(f"{source}: {why}. Nothing was imported") from None
