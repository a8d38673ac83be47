"""Words a session's state, what it wants of its user, and the command and price for resuming it."""

from collections.abc import Sequence
from typing import assert_never

from ctxwatch.figures import about, span
from ctxwatch.render import phrases, runs
from ctxwatch.safe_text import cell_width
from ctxwatch.snapshot import Session, Want


def state(session: Session, now: float, is_live: bool = True) -> tuple[str, str]:
    """Give the state in full and in brief: what the session wants and since when, or its $/h if it works."""
    pace = runs.per_hour(session) if session.burn_rate else ""
    name = _label(session.want, is_live) if session.want else ""
    if session.status == "closed":
        return name or "closed", name or "closed"
    if session.activity and is_live:
        return " ".join(filter(None, (name, pace))) or "working", name or pace or "working"
    name = name or "idle"
    is_timed = session.last_call_at is not None or not session.calls
    since = session.status_since or (session.last_active_at if is_timed else None)
    waited = now - since if since else 0
    shows_time = waited >= 60 or (since and session.waiting_for)
    return f"{name} {span(waited)}" if shows_time else name, name


def _label(want: Want, is_live: bool) -> str:
    """Name a want for the state. A new one is in capitals, unless the session is only done."""
    kind, is_new = want.kind, not want.is_seen and (is_live or want.outlasts_session)
    match kind:
        case "blocked":
            return "NEEDS YOU" if is_new else "blocked"
        case "runaway" | "stopped" | "failed":
            return kind.upper() if is_new else kind
        case "asks":
            return "ASKS" if is_new else "asked"
        case "done":
            return "done" if is_new else ""
        case _:
            assert_never(kind)


def words(session: Session, room: int = 10_000) -> str:
    """Say what a session wants. Last words that exceed `room` lose their first sentences."""
    want = session.want
    if want is None:
        return ""
    match want.kind:
        case "blocked":
            return _request(want) or session.waiting_for or ""
        case "runaway" if session.run:
            return phrases.first_fitting(room, runs.why(session))
        case "stopped":
            return phrases.first_fitting(room, runs.stopped(session))
        case "failed":
            return want.words
        case "asks" | "done" | "runaway":
            return _quoted(want, room) if want.words else ""
        case _:
            assert_never(want.kind)


def _quoted(want: Want, room: int) -> str:
    from ctxwatch.economics.last_words import sentences  # slow to load, and `--line` quotes nothing

    kept = sentences(want.words)
    while want.kind == "done" and len(kept) > 1 and cell_width(" ".join(kept)) + 2 > room:
        del kept[0]
    return f'"{" ".join(kept)}"'


def price_of_coming_back(session: Session) -> list[str]:
    """Price the first call after a resume, which usually misses the cache even if that is still warm."""
    if session.cache.cold_call_usd is None:
        return []
    price = ("" if session.cache.state == "cold" else "up to ") + about(session.cache.cold_call_usd)
    return [f"coming back costs {price}", f"resume {price}"]


def resume_lines(command: Sequence[str], width: int) -> list[str]:
    """Break the command that resumes a session as a shell would accept. It is empty if a word cannot fit."""
    lines: list[str] = []
    for word in command:
        if lines and cell_width(f"{lines[-1]} {word} \\") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    lines[:-1] = [f"{line} \\" for line in lines[:-1]]
    return lines if all(cell_width(line) <= width for line in lines) else []


def whole_resume_lines(command: Sequence[str], width: int) -> list[str]:
    """Break the command to fit, or give it as one long line if a word cannot fit."""
    return resume_lines(command, width) or [" ".join(command)]


def _request(want: Want) -> str:
    others = f" (1 of {want.other_requests + 1})" if want.other_requests else ""
    match want.action:
        case "ask":
            return f'"{want.words}"' if want.words else ""
        case "plan":
            return "may it go ahead with its plan?"
        case "run" | "edit" | "use":
            return f"may it {want.action}{others}: {want.words}"
        case None:
            return ""
        case _:
            assert_never(want.action)
