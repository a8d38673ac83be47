"""Decides which files are open: those of the sessions that count, and no others."""

import math
import time

from msgspec import Struct

from ctxwatch.agents.catalog import Catalog, Source
from ctxwatch.agents.tail import Stamp, Tail
from ctxwatch.engine.family import Family, families_of
from ctxwatch.engine.track import SAVE_EVERY_BYTES, Track
from ctxwatch.ledger.ledger import Heading
from ctxwatch.system.store import Store

_SLICE_BYTES = 2 << 20
_PEEK_LINES = 4


class Selection(Struct, frozen=True):
    """Which sessions count, and how far to read them."""

    active_since: float
    running: frozenset[str]
    until: float = math.inf


class _Glimpse(Struct, frozen=True, gc=False):
    """What is remembered of a file that is not open."""

    stamp: Stamp | None
    id: str
    parent_id: str | None
    last_at: float  # infinite if it was not read to its end


class Library:
    def __init__(self, catalog: Catalog, store: Store | None) -> None:
        self.catalog = catalog
        self.tracks: dict[str, Track] = {}
        self._store = store
        self._glimpses: dict[str, _Glimpse] = {}
        self._searched_for: set[str] = set()  # sessions whose relatives have been opened

    def choose(self, selection: Selection) -> None:
        """Bring the open files in line with the catalog."""
        sources = self.catalog.sources
        self.tracks = {path: track for path, track in self.tracks.items() if path in sources}
        self._glimpses = {
            path: glimpse
            for path, glimpse in self._glimpses.items()
            if path in sources and sources[path].stamp == glimpse.stamp
        }
        self._searched_for.clear()
        for path, source in sources.items():
            if path not in self.tracks and self._could_count(source, selection):
                self.tracks[path] = Track(path, self._store)

    def read(self, selection: Selection, deadline: float) -> list[Family]:
        """Read on until `deadline`, a monotonic time. Returns the sessions that count or still might."""
        fresh = list(self.tracks.values())
        while True:
            self._advance(fresh, selection.until, deadline)
            families = families_of(self.tracks)
            counted = [f for f in families if f.is_loading or self._counts(f, selection)]
            fresh = self._open_relatives([f for f in counted if not f.is_loading])
            if not fresh:
                break
        kept = {family.main.path for family in counted}
        for family in families:
            if family.main.path not in kept and not self._may_yet_assist(family.main):
                self._close(family)
        return counted

    def _advance(self, tracks: list[Track], until: float, deadline: float) -> None:
        """Every file gets a turn, so that one huge transcript cannot hold back the others."""
        for track in tracks:
            track.advance(until, _SLICE_BYTES if time.monotonic() < deadline else _SLICE_BYTES >> 4)
        for track in sorted((t for t in tracks if t.is_loading), key=lambda t: t.tail.unread_bytes):
            while track.is_loading and time.monotonic() < deadline:
                track.advance(until, _SLICE_BYTES)

    def _could_count(self, source: Source, selection: Selection) -> bool:
        if source.helper_only:
            return False
        if source.path in self.catalog.files:
            return True
        glimpse = self._glimpses.get(source.path)
        if glimpse is None:
            return source.modified_at >= selection.active_since or source.place.session in selection.running
        return (
            min(source.modified_at, glimpse.last_at) >= selection.active_since
            or glimpse.id in selection.running
        )

    def _counts(self, family: Family, selection: Selection) -> bool:
        sources = self.catalog.sources
        return any(
            track.path in self.catalog.files
            or track.heading.id in selection.running
            or (track.heading.last_at >= selection.active_since and not sources[track.path].helper_only)
            for track in family.tracks
        )

    def _may_yet_assist(self, track: Track) -> bool:
        """In a replay, a subagent's file names its session only once the clock reaches its first line."""
        return track.tail.is_held_back and self.catalog.sources[track.path].helper_only

    def _open_relatives(self, families: list[Family]) -> list[Track]:
        """A session's parent and subagents count with it, however long ago they were written."""
        members = [t for family in families for t in family.tracks if t.path not in self._searched_for]
        if not members:
            return []
        self._searched_for.update(track.path for track in members)
        sources = self.catalog.sources
        ids = {track.heading.id for track in members}
        parents = {track.heading.parent_id for track in members}
        began: dict[str, float] = {}
        for track in members:
            scope = sources[track.path].place.scope
            began[scope] = min(began.get(scope, math.inf), track.heading.first_at or math.inf)

        opened = []
        for path, source in sources.items():
            place = source.place
            if path in self.tracks:
                continue
            by_name = place.session in ids or (place.session in parents and not source.helper_only)
            if by_name or (place.may_assist and source.modified_at >= began.get(place.scope, math.inf)):
                glimpse = self._glimpses.get(path) or (None if by_name else self._peek(path))
                if glimpse is None or glimpse.parent_id in ids or (by_name and glimpse.id in parents):
                    self.tracks[path] = Track(path, self._store)
                    opened.append(self.tracks[path])
        return opened

    def _peek(self, path: str) -> _Glimpse | None:
        tail = Tail(path)
        try:
            for _ in range(_PEEK_LINES):
                if not tail.ledger.heading.first_at:
                    tail.advance(max_bytes=1)
        except OSError:
            return _Glimpse(None, "", None, math.inf)
        return self._remember(tail, tail.ledger.heading, math.inf)

    def _close(self, family: Family) -> None:
        for track in family.tracks:
            track.save(after_bytes=SAVE_EVERY_BYTES)
            self._remember(track.tail, track.heading, track.heading.last_at)
            self._searched_for.discard(track.path)
            del self.tracks[track.path]

    def _remember(self, tail: Tail, heading: Heading, last_at: float) -> _Glimpse:
        self._glimpses[tail.path] = _Glimpse(tail.bookmark.stamp, heading.id, heading.parent_id, last_at)
        return self._glimpses[tail.path]
