"""`ctxwatch statusline`: reads Claude Code's JSON on stdin, and prints one line even if something fails.

Only one session's files are read. Old versions of Claude Code did not mark the calls that a fork copied, so
those count as the fork's until the history holds both sessions.
"""

import os
import time

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.registry import AGENTS
from ctxwatch.commands.options import Options, open_store
from ctxwatch.commands.quick_start import read_input
from ctxwatch.countdown import countdown
from ctxwatch.engine.logins import login_at, login_in
from ctxwatch.engine.session_engine import SessionEngine
from ctxwatch.errors import UserError
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.safe_text import clean
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Plan, Session
from ctxwatch.statusline.saved_line import COUNTDOWN, save_line
from ctxwatch.statusline.text import status_line
from ctxwatch.store.store import Store
from ctxwatch.system.files import open_regular
from ctxwatch.system.folders import settings_path

_DEFAULT_COLUMNS = 120
_CLIENTS_MARGIN = 4  # Claude Code shows this many cells fewer than its COLUMNS says
_CLIENT = AGENTS["claude"]
_REUSE_SECONDS = (300, 55, 15, 5)  # a saved line lasts the longest of these that leaves it unchanged


def run(options: Options | None = None, client_input: dict[str, object] | None = None) -> int:
    """Print the status line.

    With no options, the caller has read `client_input` already, and the line is saved for reuse.
    """
    try:
        print(_line(options, read_input() if client_input is None else client_input))
    except BrokenPipeError:
        raise
    except Exception as error:  # noqa: BLE001 - a failure here would blank the user's status line
        print_note(f"{type(error).__name__}: {error}")
    return 0


def print_note(note: str) -> None:
    print(status_line(None, f"ctxwatch: {clean(note)}", (), 0, _columns(), colour=False))


def _line(options: Options | None, client_input: dict[str, object]) -> str:
    began_at = time.time()
    try:
        settings, note = (options or Options()).settings(), ""
    except UserError:
        settings = Settings(at=options.at if options else None, environment=dict(os.environ))
        note = "bad settings: run ctxwatch doctor"
    now, path = settings.at or began_at, client_input.get("transcript_path")
    catalog = Catalog(_transcripts(path), agent=_CLIENT)
    with open_store(settings, is_frequent=True) as store:
        engine = SessionEngine(catalog, settings, store)
        for file in catalog.files:
            if status_input := _CLIENT.status_input(
                client_input, settings.environment, _CLIENT.home_of(os.path.dirname(file)), now
            ):
                engine.note_status_input(catalog.named_source(file), status_input)
        engine.read_all(now)
        engine.find_clients(engine.until)
        session = _latest(engine.sessions(now, engine.until))
        engine.save()
        # The client repeats the plan usage that came with its last reply, so the readings date from then.
        readings = _plan_readings(
            client_input, store, min(now, (session and session.last_call_at) or now), now
        )
    colour = not os.environ.get("NO_COLOR")
    if session is None or not session.calls:
        note = note or f"ctxwatch: {_why_no_session(client_input)}"
        return status_line(None, note, _plans(readings, now), now, _columns(), colour)

    def line_at(at: float, shown: Session | None) -> str:
        return status_line(shown, note, _plans(readings, at), at, _columns(), colour)

    def template_at(at: float) -> str:
        return line_at(at, _latest(engine.sessions(at))).replace(countdown(expires_at - at), COUNTDOWN)

    expires_at = session.cache.expires_at or 0
    if options is None:
        with store:  # a later moment can need it again
            template = template_at(now)
            lasts = next((seconds for seconds in _REUSE_SECONDS if template_at(now + seconds) == template), 0)
        save_line(
            client_input,
            template,
            depends_on=[settings_path(), *engine.depends_on()],
            made_at=now,
            good_until=now + lasts,
            cache_expires_at=expires_at,
        )
    return line_at(now, session)


def _transcripts(path: object) -> list[str]:
    """Return the transcript that the client named, if it exists yet. Raises `OSError` if it is unreadable."""
    if not (isinstance(path, str) and os.path.isfile(path := os.path.expanduser(path))):
        return []
    open_regular(path).close()
    return [path]


def _latest(sessions: list[Session]) -> Session | None:
    return max(sessions, key=lambda session: session.last_active_at, default=None)


def _plan_readings(
    client_input: dict[str, object], store: Store, seen_at: float, now: float
) -> list[PlanReading]:
    """Store the plan readings that were given, and return them with the earlier ones of the same login."""
    if not (readings := _CLIENT.plan_readings(client_input, seen_at)):
        return []
    from ctxwatch.economics.plans import STALE_AFTER_SECONDS, owner_of  # only for a subscription

    path = client_input.get("transcript_path")
    if isinstance(path, str) and path and "\0" not in path:  # the file need not exist yet
        login = login_at(_CLIENT, os.path.dirname(os.path.abspath(os.path.expanduser(path))))
    else:
        login = login_in(_CLIENT.default_home())
    readings = [replace(reading, login=login) for reading in readings]
    store.add_readings(readings)
    earlier, owner = store.readings(now - 2 * STALE_AFTER_SECONDS), owner_of(readings[0])
    return readings + [
        reading for reading in earlier if owner_of(reading) == owner and reading.seen_at <= now
    ]


def _plans(readings: list[PlanReading], at: float) -> tuple[Plan, ...]:
    if not readings:
        return ()
    from ctxwatch.economics.plans import current_plans

    return current_plans(readings, at)


def _why_no_session(client_input: dict[str, object]) -> str:
    match client_input:
        case {"transcript_path": str(path), "cost": {"total_cost_usd": float(usd)}} if usd > 0:
            return "no calls yet" if os.path.isfile(path) else "transcript not found"
    return "no calls yet" if client_input else "no status line JSON on stdin"


def _columns() -> int:
    columns = os.environ.get("COLUMNS", "").strip()
    is_given = columns.isdecimal() and len(columns) < 6 and int(columns)
    return max(1, int(columns) - _CLIENTS_MARGIN) if is_given else _DEFAULT_COLUMNS
