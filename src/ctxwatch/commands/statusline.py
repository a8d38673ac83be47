"""`ctxwatch statusline`: Claude Code's status line JSON in, one line out, whatever happens."""

import os
import sys
import time

import msgspec

from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.repair import repaired
from ctxwatch.commands.options import Options, open_store
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.engine.limits import current_limits, leave_limits
from ctxwatch.errors import UserError
from ctxwatch.ledger.call import LAST_PLAUSIBLE_TIME
from ctxwatch.ledger.ledger import PlanLimit
from ctxwatch.render.one_line import status_line
from ctxwatch.settings import quantities
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Session
from ctxwatch.system.store import Store
from ctxwatch.text import clean

MAX_INPUT_BYTES = 1 << 20
_DEFAULT_COLUMNS = 120
_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10_080}


def run(options: Options) -> int:
    try:
        print(_line(options))
    except BrokenPipeError:
        raise
    except Exception as error:  # noqa: BLE001 - a failure here would blank the user's status line
        print_note(f"{type(error).__name__}: {error}")
    return 0


def print_note(note: str) -> None:
    print(status_line(None, f"ctxwatch: {clean(note)}", (), 0, _columns(), colour=False))


def _line(options: Options) -> str:
    try:
        settings, note = options.settings(), ""
    except UserError:
        settings, note = Settings(at=options.at), "bad settings: run ctxwatch doctor"
    now, given, store = settings.at or time.time(), _input(), open_store(settings)
    session = _session(given.get("transcript_path"), settings, store)
    # The client repeats what it heard with its last reply, so that is how old the figures are.
    limits = _limits(given.get("rate_limits"), min(now, (session and session.last_call_at) or now))
    if store and limits:
        leave_limits(store, limits)
    if session is None or not session.calls:
        session, note = None, note or f"ctxwatch: {_why_no_session(given)}"
    colour = not os.environ.get("NO_COLOR")
    return status_line(session, note, current_limits(limits, now), now, _columns(), colour)


def _why_no_session(given: dict[str, object]) -> str:
    match given:
        case {"transcript_path": str(path), "cost": {"total_cost_usd": float(usd)}} if usd > 0:
            return "no calls yet" if os.path.isfile(path) else "transcript not found"
    return "no calls yet" if given else "no status line JSON on stdin"


def _input() -> dict[str, object]:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    try:
        return msgspec.json.decode(repaired(sys.stdin.buffer.read(MAX_INPUT_BYTES)), type=dict[str, object])
    except (ValueError, RecursionError):
        return {}


def _session(path: object, settings: Settings, store: Store | None) -> Session | None:
    if not isinstance(path, str) or not os.path.isfile(os.path.expanduser(path)):
        return None
    engine = Engine(Catalog.of([path]), settings, store)
    sessions = Feed(engine, settings.at).snapshot().sessions
    engine.save()
    return sessions[0] if sessions else None


def _limits(reported: object, seen_at: float) -> list[PlanLimit]:
    limits = []
    for name, minutes in _WINDOW_MINUTES.items():
        match reported.get(name) if isinstance(reported, dict) else None:
            case {"used_percentage": int(used) | float(used), **rest} if 0 <= used <= 1000:
                limits.append(PlanLimit("claude", minutes, used / 100, _time(rest.get("resets_at")), seen_at))
    return limits


def _time(value: object) -> float | None:
    if isinstance(value, int | float) and 0 < value < LAST_PLAUSIBLE_TIME:
        return value
    try:
        return quantities.moment(value)
    except ValueError:
        return None


def _columns() -> int:
    columns = os.environ.get("COLUMNS", "").strip()
    return int(columns) if columns.isdecimal() and len(columns) < 6 and int(columns) else _DEFAULT_COLUMNS
