"""`ctxwatch forget`: lists the chosen sessions, asks, and removes them from the history for good."""

import math
import os
import sys
import time

from msgspec.structs import replace

from ctxwatch.commands.filters import filters_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import sessions_with, synced
from ctxwatch.economics.days import start_of_day
from ctxwatch.economics.selection import Selection
from ctxwatch.economics.thread import Thread
from ctxwatch.engine.days import Days
from ctxwatch.engine.query import Query
from ctxwatch.engine.spending import SpanSpending
from ctxwatch.engine.threads import Threads
from ctxwatch.errors import UserError
from ctxwatch.figures import counted, local_time, usd
from ctxwatch.past.lookup import short_ids
from ctxwatch.past.sessions import PastSession
from ctxwatch.safe_text import clean, shorten
from ctxwatch.system.folders import history_path

_LISTED = 20


def run(options: Options) -> int:
    if sum(map(bool, (options.ids, options.project, options.before is not None, options.everything))) != 1:
        raise UserError("say what to forget with one of: ID..., --project NAME, --before DATE or --all")
    settings = options.settings()
    is_off = not settings.history
    # What was kept before `history = false` was set can still be removed, though nothing is added to it.
    settings = replace(settings, as_model=None, history=settings.history or os.path.exists(history_path()))
    with synced((), settings, adds=not is_off) as query:
        history = query.store.history
        if not history.check():
            raise UserError(f"{history.path}: {history.problem}")
        sessions = _chosen(query, options)
        readings_before = math.inf if options.everything else options.before or 0
        stored = history.keys()
        keys, sessions = _removable(sessions, query, only=stored if is_off else None)
        has_readings = any(reading.seen_at < readings_before for reading in history.readings(0))
        if not (keys or has_readings or options.everything):
            print("No session matches, so there is nothing to forget.")
            return 0
        unreadable = stored - keys if options.everything else set()
        keys |= unreadable
        _announce(sessions, len(unreadable), with_readings=bool(readings_before))
        if not options.yes and not _confirmed():
            print("Nothing was removed." + ("" if sys.stdin.isatty() else " Add --yes to go ahead."))
            return 1
        _keep_todays_spending(keys, query)
        if settings.history and not history.forget(keys, readings_before, time.time()):
            raise OSError(f"{history.path}: {history.problem or history.unsaved}")
        query.store.guard.forget(None if options.everything else keys)
        query.store.cache.wipe()
    print(f"Forgot {counted(len(sessions), 'session')}.")
    if is_off:
        print("With history = false, reports still cover every transcript that is on disk.")
    return 0


def _chosen(query: Query, options: Options) -> list[PastSession]:
    if options.ids:
        return sessions_with(options.ids, query)
    sessions = query.past(Selection()).sessions
    if options.project:
        return query.in_project(sessions, filters_of(options).project or "")
    if options.before is None:
        return sessions
    # A transcript that is still empty has no time, and may be about to begin.
    return [session for session in sessions if 0 < session.last_at < options.before]


def _removable(
    sessions: list[PastSession], query: Query, only: set[str] | None
) -> tuple[set[str], list[PastSession]]:
    """Return the keys of the ledgers to remove, and the sessions to list, which are those with calls."""
    keys = {info.key for session in sessions for info in session.infos}
    if only is not None:
        keys &= only
    return keys, [each for each in sessions if each.info.key in keys and query.index.has_calls(each.info.key)]


def _keep_todays_spending(keys: set[str], query: Query) -> None:
    today = start_of_day(time.time())
    spent = Days(query, SpanSpending(query, Threads(query, Thread), "day")).by_ledger(today)
    query.store.guard.note_forgotten_spending(
        today, {key: spent[key].priced_usd for key in keys & spent.keys()}
    )


def _announce(sessions: list[PastSession], unreadable: int, with_readings: bool) -> None:
    print(f"This removes {counted(len(sessions), 'session')} from ctxwatch's history, for good:")
    for line in _session_lines(sessions, _LISTED):
        print(line)
    if unreadable:
        print(f"  and {unreadable:,} that this ctxwatch cannot read")
    print(("Plan readings of that time go too. " if with_readings else "") + "Transcripts are not touched.")


def _session_lines(sessions: list[PastSession], most: int) -> list[str]:
    """List the newest `most` sessions as plain lines, and count the rest."""
    newest = sorted(sessions, key=lambda session: -session.last_at)
    ids = short_ids(session.info.id for session in sessions)
    lines = [
        f"  {ids[clean(session.info.id)]:8}  {local_time(session.last_at, '%Y-%m-%d')}  "
        f"{usd(session.spend.usd if session.has_calls else None):>8}  "
        + shorten(" · ".join(filter(None, (session.project, session.info.name))), 46)
        for session in newest[:most]
    ]
    if len(newest) > most:
        lines.append(f"  and {len(newest) - most:,} more")
    return lines


def _confirmed() -> bool:
    print("Forget them? [y/N] ", end="", flush=True)
    answer = sys.stdin.readline()
    print(end="" if sys.stdin.isatty() and answer else "\n")
    return answer.strip().lower() in ("y", "yes")
