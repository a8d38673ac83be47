"""`ctxwatch handoff [ID | FILE]`: prints a note from which a new session can continue a session's work."""

import os

from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import sessions_with, synced
from ctxwatch.commands.warnings import warn_of
from ctxwatch.economics.selection import Selection
from ctxwatch.errors import UserError
from ctxwatch.handoff.source import handoff_of
from ctxwatch.handoff.text.note import handoff_note
from ctxwatch.past.sessions import PastSession
from ctxwatch.system.files import tilde


def run(options: Options) -> int:
    named = [*options.paths, *options.ids]
    if len(named) > 1:
        raise UserError("a hand-off is of one session: give one id or file")
    with synced(options.paths, options.settings()) as query:
        sessions = sessions_with(options.ids, query) if options.ids else query.past(Selection()).sessions
    warn_of(query.sources.problems if named else ())
    candidates = _latest_first(sessions) if named else _in_folder(sessions, os.getcwd())
    for session in candidates:
        info = session.info
        handoff = handoff_of(info.agent, info.path, info.id)
        handoff.title = info.title or handoff.title
        if note := handoff_note(handoff):
            print(note)
            return 0
    subject = named[0] if named else tilde(os.getcwd())
    raise UserError(f"{subject}: no prompt, reply or edit was found, so there is nothing to hand over")


def _latest_first(sessions: list[PastSession]) -> list[PastSession]:
    return sorted(sessions, key=lambda session: -session.info.last_at)


def _in_folder(sessions: list[PastSession], folder: str) -> list[PastSession]:
    """List the sessions begun in `folder`, or else in the nearest folder above it in its repository.

    A session with no calls is skipped: just after a clear, the previous session is the one to hand over.
    """
    used = [
        session
        for session in sessions
        if session.has_transcript and session.has_calls and os.path.isabs(session.info.cwd)
    ]
    real = {cwd: os.path.realpath(cwd) for cwd in {session.info.cwd for session in used} if "\0" not in cwd}
    for place in _up_to_repository(folder):
        if here := [session for session in used if real.get(session.info.cwd) == place]:
            return _latest_first(here)
    raise UserError(
        f"no session has run in {tilde(folder)}: give an id or a file (`ctxwatch report` lists ids)"
    )


def _up_to_repository(folder: str) -> list[str]:
    places = [folder]
    while not os.path.exists(os.path.join(places[-1], ".git")):
        if (parent := os.path.dirname(places[-1])) == places[-1]:
            return [folder]
        places.append(parent)
    return places
