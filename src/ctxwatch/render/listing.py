"""Sessions as plain lines, for a command that asks before it acts on them."""

from ctxwatch.past.sessions import PastSession
from ctxwatch.render.common.figures import local_time, usd
from ctxwatch.text import clean, shorten


def session_lines(sessions: list[PastSession], most: int) -> list[str]:
    newest = sorted(sessions, key=lambda session: -session.last_at)
    lines = [
        f"  {clean(one.heading.id)[:8]:8}  {local_time(one.last_at, '%Y-%m-%d')}  {usd(one.spend.usd):>8}  "
        + shorten(" · ".join(filter(None, (one.project, one.heading.name))), 46)
        for one in newest[:most]
    ]
    return lines + [f"  and {len(newest) - most:,} more"] * (len(newest) > most)
