"""Which session comes first, and how to tell it from the others. No UI library is needed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.advice import by_urgency
from ctxwatch.snapshot import Session

_LIVE_SECONDS = 2 * 3_600
_SURELY_SHOWN = 10  # characters of a title: two that differ only later can look the same


class Entry(Struct, frozen=True):
    """A session and how it is shown."""

    session: Session
    number: int = 0  # 0 outside the monitor
    selected: bool = False
    muted: bool = False
    tag: str = ""  # tells it from those with a like title
    is_live: bool = True
    in_banner: bool = False  # which then gives its advice

    @property
    def has_advice(self) -> bool:
        return self.session.advice is not None and not self.muted


def is_live(session: Session, now: float) -> bool:
    """Where no client says whether it runs, a session counts as live for a while after its last line."""
    if session.status == "unknown":
        return now - session.last_active_at <= _LIVE_SECONDS
    return session.status != "closed"


def titled(sessions: Sequence[Session]) -> list[Session]:
    """Until its first prompt a session has only its id, so after a clear it is named for the one before."""
    titles = {session.key: session.title for session in sessions if session.title != session.id[:8]}
    return [
        replace(session, title=f"after {titles[session.follows]}")
        if session.key not in titles and session.follows in titles
        else session
        for session in sessions
    ]


def by_attention(sessions: Iterable[Session], now: float) -> list[Session]:
    """The blocked, from the longest wait, and then the live by what is at stake."""
    return sorted(
        by_urgency(sessions),
        key=lambda s: (
            not s.waiting_for,
            (s.waiting_for and (s.status_since or now)) or 0,
            not is_live(s, now),
        ),
    )


def advised(entries: Sequence[Entry]) -> list[Entry]:
    """Those with something to do, by what is at stake. Old ones count only while none is live."""
    any_live = any(entry.is_live for entry in entries)
    found = [entry for entry in entries if entry.has_advice and (entry.is_live or not any_live)]
    return sorted(found, key=lambda entry: -entry.session.avoidable_usd)


def tags(sessions: Iterable[Session]) -> dict[str, str]:
    """By key, for each session whose title starts like another's. Being closed is difference enough."""
    alike: dict[tuple[str, bool], list[Session]] = {}
    for session in sessions:
        alike.setdefault((session.title[:_SURELY_SHOWN], session.status == "closed"), []).append(session)
    return {key: tag for group in alike.values() if len(group) > 1 for key, tag in _tell_apart(group).items()}


def _tell_apart(group: list[Session]) -> dict[str, str]:
    """Each gets the first of its facts that no other has."""
    endings = _endings({session.title for session in group})
    facts = {s.key: (s.project, s.branch, endings[s.title], s.dialect.name, s.id[-4:]) for s in group}
    seen = Counter((kind, fact[:_SURELY_SHOWN]) for own in facts.values() for kind, fact in enumerate(own))
    return {
        key: next((f for kind, f in enumerate(own) if f and seen[kind, f[:_SURELY_SHOWN]] == 1), own[-1])
        for key, own in facts.items()
    }


def _endings(titles: set[str]) -> dict[str, str]:
    """Each title from the word at which it parts from the one most like it."""
    starts = dict.fromkeys(titles, 0)
    for one, other in pairwise(sorted(titles)):
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))
        for title in (one, other):
            starts[title] = max(starts[title], title.rfind(" ", 0, shared) + 1 or shared)
    return {title: title[start:] for title, start in starts.items()}
