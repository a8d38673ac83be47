"""`ctxwatch forget`"""

import math
import os
import sys
import time

from msgspec.structs import replace

from ctxwatch.commands.filters import filters_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import sessions_with, synced
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.query import Query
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
        keys, stored = {info.key for session in sessions for info in session.infos}, history.keys()
        sessions = [session for session in sessions if query.index.has_calls(session.info.key)]
        if is_off:
            keys &= stored
            sessions = [session for session in sessions if session.info.key in stored]
        if not keys and not options.everything:
            print("No session matches, so there is nothing to forget.")
            return 0
        print(f"This removes {counted(len(sessions), 'session')} from ctxwatch's history, for good:")
        print(*_session_lines(sessions, _LISTED), sep="\n")
        if options.everything and (unreadable := stored - keys):
            print(f"  and {len(unreadable):,} that this ctxwatch cannot read")
            keys |= unreadable
        print("Plan readings of that time go too. " * bool(readings_before) + "Transcripts are not touched.")
        if not options.yes and not _confirmed():
            print("Nothing was removed." + " Add --yes to go ahead." * (not sys.stdin.isatty()))
            return 1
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
    before = math.inf if options.before is None else options.before
    return [session for session in sessions if session.last_at < before]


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
    return lines + [f"  and {len(newest) - most:,} more"] * (len(newest) > most)


def _confirmed() -> bool:
    print("Forget them? [y/N] ", end="", flush=True)
    answer = sys.stdin.readline()
    print(end="" if sys.stdin.isatty() and answer else "\n")
    return answer.strip().lower() in ("y", "yes")
