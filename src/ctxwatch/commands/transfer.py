"""`ctxwatch history --export FILE` and `--import FILE`"""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.commands.filters import filters_of, period_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import synced
from ctxwatch.commands.warnings import warn_of
from ctxwatch.errors import UserError
from ctxwatch.ledger.card import Card, families
from ctxwatch.render.common.figures import counted
from ctxwatch.store.transfer import MAX_FILE_BYTES, Export, is_export, read_export, write_export
from ctxwatch.system.drafts import written_privately
from ctxwatch.system.files import open_regular
from ctxwatch.system.folders import cache_folder, history_path
from ctxwatch.text import clean

_STANDARD_STREAM = "-"


def run(options: Options) -> int:
    if options.export_to is not None:
        return _export(options.export_to, options)
    if options != Options(import_from=options.import_from):
        raise UserError("--import takes the whole of one file, with no PATH, period or filter")
    return _import(options.import_from or "", options)


def _export(target: str, options: Options) -> int:
    """Export every session, or those that a period or a filter chooses. Each is exported whole."""
    period = period_of(options if options.since else replace(options, start=0.0))
    with _destination(target) as file, synced(options.paths, options.settings()) as query:
        history = query.store.history
        query.check_history()
        past = query.past(query.narrowed(period, filters_of(options)))
        warn_of(past.problems)
        lost = history.damaged - query.index.paths.keys()
        sessions = [
            session for session in past.sessions if session.has_calls and session.heading.key not in lost
        ]
        if not sessions:
            raise UserError(f"no calls found, so nothing was exported. Looked in: {', '.join(past.searched)}")
        keys = [
            heading.key for session in sessions for heading in session.headings if heading.key not in lost
        ]
        readings = [reading for reading in history.readings(period.since) if reading.seen_at <= period.until]
        count = write_export(file, map(query.ledgers.open, keys), len(keys), readings)
        _warn_of_strangers(query.stored.unknown_agents.values(), "export")
    if target != _STANDARD_STREAM:
        carried = f"{counted(len(sessions), 'session')} and {counted(count, 'plan reading')}"
        print(clean(f"Exported {carried} to {target}"))
        print("It holds counts and names, such as folders, branches and titles, but no prompts or replies.")
    return 0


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
    settings = options.settings()
    if not settings.history:
        raise UserError("there is no history to import into, because the settings say `history = false`")
    carried = _read(source)
    readable = [(card, packed) for card, packed in carried.packed if card.heading.agent in AGENTS]
    with synced((), settings) as query:  # so that this machine's own sessions count as known
        history, before = query.store.history, dict(query.stored.cards)
        if not query.stored.add(
            readable, [reading for reading in carried.readings if reading.agent in AGENTS]
        ):
            why, history.unsaved = history.problem or history.unsaved, None
            raise OSError(f"nothing was imported. {history.path}: {why}")
        query.sync()  # other machines' projects can change the names of this one's
    print(_outcome([card for card, _ in readable], before, query.stored.cards))
    _warn_of_strangers((card.heading.agent for card, _ in carried.packed), "import")
    return 0


def _warn_of_strangers(agents: Iterable[str], verb: str) -> None:
    if strangers := sorted(set(agents) - AGENTS.keys()):
        names = clean(", ".join(strangers))[:80]
        print(f"ctxwatch: left out the sessions of {names}; upgrade, and {verb} again", file=sys.stderr)


def _read(source: str) -> Export:
    try:
        if source == _STANDARD_STREAM:
            return read_export(sys.stdin.buffer)
        with open_regular(os.path.expanduser(source)) as file:
            if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
                raise ValueError(f"it is over the limit of {MAX_FILE_BYTES >> 20} MB")
            return read_export(file)
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise UserError(f"{source}: {why}. Nothing was imported") from None


def _outcome(cards: list[Card], before: dict[str, Card], after: dict[str, Card]) -> str:
    """Say how many of the imported sessions were new, longer, already known or forgotten."""
    counts = dict.fromkeys(("new", "with new calls", "already known", "forgotten here and left out"), 0)
    for session, keys in families({card.heading.key: card.heading for card in cards}).items():
        if session not in after:
            counts["forgotten here and left out"] += 1
        elif session not in before:
            counts["new"] += 1
        elif any(
            key not in before or len(before[key].marks) < len(after[key].marks)
            for key in keys
            if key in after
        ):
            counts["with new calls"] += 1
        else:
            counts["already known"] += 1
    said = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count or kind == "new")
    return f"Read {counted(sum(counts.values()), 'session')}: {said}."
