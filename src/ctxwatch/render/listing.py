"""Sessions as plain lines, for a command that asks before it acts on them."""

from ctxwatch.past.sessions import PastSession
from ctxwatch.render.common.figures import local_time, usd
from ctxwatch.text import clean, shorten


def session_lines(sessions: list[PastSession], most: int) -> list[str]:
    newest = sorted(sessions, key=lambda session: -session.last_at)
    lines = [
        f"  {clean(session.heading.id)[:8]:8}  {local_time(session.last_at, '%Y-%m-%d')}  "
        f"{usd(session.spend.usd):>8}  "
        + shorten(" · ".join(filter(None, (session.project, session.heading.name))), 46)
        for session in newest[:most]
    ]
    return lines + [f"  and {len(newest) - most:,} more"] * (len(newest) > most)
