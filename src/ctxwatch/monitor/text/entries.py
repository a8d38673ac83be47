"""Decides which sessions need their user, the order to list them in, and how to tell like titles apart."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.advice import advice_rank, by_urgency
from ctxwatch.snapshot import LIVE_SECONDS, Advice, Session, Want, WantKind

_FAST_USD_PER_HOUR = 30
_WANT_KINDS = get_args(WantKind)
_SURELY_SHOWN = 10  # characters of a title: two that differ only later can look the same


class SessionEntry(Struct, frozen=True):
    """A session as the monitor lists it, with its number and whether it is selected or muted."""

    session: Session
    number: int = 0  # 0 outside the monitor
    selected: bool = False
    muted: bool = False
    tag: str = ""  # tells the session from others with a like title
    is_live: bool = True
    spends_most: bool = False  # of several sessions that are working
    # Its panel leaves out what the banner says of its advice.
    reason_in_banner: bool = False
    action_in_banner: bool = False

    @property
    def has_advice(self) -> bool:
        return self.session.advice is not None and not self.muted

    @property
    def advice_for_panel(self) -> Advice | None:
        """The session's advice, unless it is muted, the banner names the action, or cents are at stake."""
        advice = self.session.advice
        return advice if advice and not (self.muted or self.action_in_banner or advice.is_minor) else None

    @property
    def unseen_want(self) -> Want | None:
        """What the session wants of its user, until the user has seen that or muted the session."""
        want = self.session.want
        return want if want and self.is_live and not (want.is_seen or self.muted) else None

    @property
    def ended_unseen(self) -> Want | None:
        """The stop, error or question on which the session ended, until its user has seen that."""
        want = self.session.want
        is_unseen = want and want.outlasts_session and not (want.is_seen or self.muted or self.is_live)
        return want if is_unseen else None

    @property
    def is_unanswered(self) -> bool:
        """Whether the session waits for an answer from its user, who may have seen the request already."""
        want = self.session.want
        return want is not None and want.kind != "done" and self.is_live and not self.muted

    @property
    def needs_you(self) -> bool:
        return self.is_unanswered and self.unseen_want is not None

    @property
    def is_done(self) -> bool:
        """Whether the session has finished a turn that its user has yet to look at."""
        return self.unseen_want is not None and not self.is_unanswered

    @property
    def shows_activity(self) -> bool:
        """Whether the monitor counts the session as working. One that also needs an answer does not count."""
        return self.session.activity is not None and self.is_live and not self.is_unanswered

    @property
    def spends_fast(self) -> bool:
        return self.session.burn_rate >= _FAST_USD_PER_HOUR and not self.muted


def is_live(session: Session, now: float) -> bool:
    """Tell whether a session is running.

    If no client says, it counts as live for a while after its last line.
    """
    if session.status == "unknown":
        return now - session.last_active_at <= LIVE_SECONDS
    return session.status != "closed"


def titled(sessions: Sequence[Session]) -> list[Session]:
    """Name each untitled session after the session that was cleared to start it.

    After a clear, a session has only its id until its first prompt.
    """
    titles = {session.key: session.title for session in sessions if session.title != session.id[:8]}
    return [
        replace(session, title=f"after {titles[session.follows]}")
        if session.key not in titles and session.follows in titles
        else session
        for session in sessions
    ]


def by_attention(sessions: Iterable[Session], now: float) -> list[Session]:
    """Sort sessions by `inbox_rank`, then by their dollars an hour, then by the urgency of their advice."""
    entries = (SessionEntry(session, is_live=is_live(session, now)) for session in by_urgency(sessions))
    ranked = sorted(entries, key=lambda entry: (*inbox_rank(entry), -entry.session.burn_rate))
    return [entry.session for entry in ranked]


def inbox_rank(entry: SessionEntry) -> tuple[float, ...]:
    """Rank first the sessions that wait for an answer, then those that are working, and then the rest.

    Working sessions are not ranked by their exact pace, or they would change places with every call.
    """
    want = entry.session.want
    if want and entry.is_unanswered:
        pace = entry.session.burn_rate if want.kind == "runaway" else 0
        return 0, _WANT_KINDS.index(want.kind), want.is_seen, -pace, want.since
    if entry.shows_activity:
        return 1, not entry.has_advice, not entry.spends_fast
    if want and entry.ended_unseen:
        return 3, _WANT_KINDS.index(want.kind), -want.since
    done_at = want.since if want and entry.is_done else math.inf
    return 2 if entry.is_live else 4, not entry.has_advice, done_at


def next_in_turn(entries: Sequence[SessionEntry]) -> list[SessionEntry]:
    """List the entries that the `n` key visits: those that need their user first, and those done last."""
    waiting = (entry for entry in entries if entry.is_unanswered or entry.is_done or entry.ended_unseen)
    return sorted(waiting, key=lambda entry: (not entry.needs_you, inbox_rank(entry)))


def live_or_all(entries: Sequence[SessionEntry]) -> list[SessionEntry]:
    """List the live entries, or all of them if none is live, as when old transcripts were named."""
    return [entry for entry in entries if entry.is_live] or list(entries)


def advised(entries: Sequence[SessionEntry]) -> list[SessionEntry]:
    """List the entries that have advice, most urgent first. Ended sessions count only if none is live."""
    found = [entry for entry in live_or_all(entries) if entry.has_advice]
    return sorted(found, key=lambda entry: advice_rank(entry.session))


def tags(sessions: Iterable[Session]) -> dict[str, str]:
    """Return a distinguishing word, by session key, for each session whose title starts like another's.

    Closed sessions are compared only with closed ones, and open with open.
    """
    alike: dict[tuple[str, bool], list[Session]] = {}
    for session in sessions:
        alike.setdefault((session.title[:_SURELY_SHOWN], session.status == "closed"), []).append(session)
    return {key: tag for group in alike.values() if len(group) > 1 for key, tag in _tell_apart(group).items()}


def _tell_apart(group: list[Session]) -> dict[str, str]:
    """Tag each session with the first of its facts that no other in the group has."""
    suffixes = _distinct_suffixes({session.title for session in group})
    facts = {
        session.key: (
            session.project,
            session.branch,
            suffixes[session.title],
            session.dialect.name,
            session.id[-4:],
        )
        for session in group
    }
    seen = Counter((kind, fact[:_SURELY_SHOWN]) for own in facts.values() for kind, fact in enumerate(own))
    return {
        key: next(
            (fact for kind, fact in enumerate(own) if fact and seen[kind, fact[:_SURELY_SHOWN]] == 1), own[-1]
        )
        for key, own in facts.items()
    }


def _distinct_suffixes(titles: set[str]) -> dict[str, str]:
    """Map each title to its end, from the word at which it differs from the title most like it."""
    starts = dict.fromkeys(titles, 0)
    for earlier, later in pairwise(sorted(titles)):
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(earlier, later, strict=False))))
        for title in (earlier, later):
            starts[title] = max(starts[title], title.rfind(" ", 0, shared) + 1 or shared)
    return {title: title[start:] for title, start in starts.items()}
