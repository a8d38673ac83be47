"""Draws the monitor as one page of any height, for `--once`."""

from collections.abc import Sequence
from heapq import nlargest

from rich.text import Text

from ctxwatch.monitor.text import wants
from ctxwatch.monitor.text.banner import banner
from ctxwatch.monitor.text.entries import SessionEntry, by_attention, is_live, tags, titled
from ctxwatch.monitor.text.header import header, legend
from ctxwatch.monitor.text.layout import grid_of
from ctxwatch.monitor.text.panel import panel
from ctxwatch.monitor.text.row import INDENT, row
from ctxwatch.monitor.text.screen import annotated, empty_state
from ctxwatch.render import phrases
from ctxwatch.render.lines import MUTED, Lines, beside, wrap
from ctxwatch.snapshot import Snapshot

_PANEL_HEIGHT = 14
_RESUMES_OFFERED = 3


def whole_page(snapshot: Snapshot, width: int) -> Lines:
    """Draw a full panel for every live session, and a line for each session that has ended."""
    now, pain, sessions = snapshot.at, snapshot.pain, titled(snapshot.sessions)
    tag_of = tags(sessions)
    entries = [
        SessionEntry(session, number, tag=tag_of.get(session.key, ""), is_live=is_live(session, now))
        for number, session in enumerate(by_attention(sessions, now), start=1)
    ]
    notices = banner(entries, snapshot, width, keys=False)
    lines = header(snapshot, entries, width, [notice.plan for notice in notices])
    lines += [line for notice in notices for line in notice.lines]
    if not entries:
        return lines + empty_state(snapshot, width)
    lines.append(legend(width))
    for shown, each, has_ended in grid_of(annotated(entries, notices), width):
        if has_ended:
            lines += row(shown[0], each, 1, pain, now)
        else:
            lines += beside((panel(entry, each, _PANEL_HEIGHT, pain, now), each) for entry in shown)
    lines += _resume_offer(entries, width)
    return lines + wrap(Text(f"~ is an estimate. {phrases.API_PRICES}", MUTED), width, indent=1)


def _resume_offer(entries: Sequence[SessionEntry], width: int) -> Lines:
    """Give the commands that resume the latest sessions to have closed, unless a clear closed them."""
    cleared = {entry.session.follows for entry in entries}
    closed = [
        entry for entry in entries if entry.session.status == "closed" and entry.session.key not in cleared
    ]
    lines = []
    for entry in nlargest(_RESUMES_OFFERED, closed, key=lambda entry: entry.session.last_active_at):
        if command := wants.resume_lines(entry.session, width - INDENT):
            price = [f" ({price})" for price in wants.price_of_coming_back(entry.session)[:1]]
            lines += wrap(Text(f"To resume {entry.number}{''.join(price)}:", MUTED), width, indent=1)
            lines += [Text(" " * INDENT + line) for line in command]
    return lines
