"""Decides which sessions the monitor shows, and keeps their sources open and no others."""

import math
import time

from ctxwatch.agents.agent import Source
from ctxwatch.engine.books import Books
from ctxwatch.engine.reader import Reader
from ctxwatch.ledger.succession import SAME_MOMENT_SECONDS
from ctxwatch.snapshot import Progress

_SLICE_BYTES = 2 << 20


class Live:
    def __init__(self, books: Books) -> None:
        self.sessions: list[str] = []  # keys of `Books.families`
        self._books = books
        self._shelf = books.shelf
        self._running: frozenset[str] = frozenset()
        self._is_stale = True
        self._needed_since = math.inf
        self._settled_between = (math.inf, -math.inf)  # no session ages in or out while `since` stays here

    @property
    def progress(self) -> Progress | None:
        readers = self._shelf.readers.values()
        if not any(reader.is_loading for reader in readers):
            return None
        sizes = [max(reader.cursor.offset, reader.source.stamp.size) for reader in readers]
        return Progress(sum(reader.cursor.offset for reader in readers), sum(sizes))

    def is_loading(self, session: str) -> bool:
        return any(self._shelf.readers[path].is_loading for path in self._books.paths_of(session))

    def reconsider(self) -> None:
        """For when the catalog has changed."""
        self._is_stale = True

    def also_know(self, since: float) -> bool:
        """Have the books cover every session active since then. Returns whether that takes another `read`."""
        is_earlier, self._needed_since = since < self._needed_since, since
        self._is_stale |= is_earlier
        return is_earlier

    def read(self, since: float, running: frozenset[str], deadline: float) -> None:
        """Read on until `deadline`, a monotonic time. Sessions count if they run, or were active `since`."""
        books, readers = self._books, self._shelf.readers
        earliest, latest = self._settled_between
        is_stale = self._is_stale or running != self._running or not earliest < since <= latest
        self._running, self._is_stale = running, False
        if not self._advance(list(readers.values()), deadline) and not is_stale:
            return
        while opened := self._choose(since):
            self._advance(opened, deadline, are_new=True)
        needed = self._needed_paths()
        self._shelf.close([path for path in readers if path not in needed and not readers[path].is_loading])
        ends = (max(books.headings[key].last_at for key in books.families[one]) for one in self.sessions)
        self._settled_between = since - 1, min((end for end in ends if end >= since), default=math.inf)

    def _advance(self, readers: list[Reader], deadline: float, are_new: bool = False) -> bool:
        """Every source gets a turn, so that one huge transcript cannot hold back the others."""
        shelf, changed = self._shelf, []
        for reader in readers:
            size = _SLICE_BYTES if time.monotonic() < deadline else _SLICE_BYTES >> 4
            if shelf.advance(reader, size) or are_new:
                changed.append(reader)
        for reader in sorted(changed, key=lambda one: one.source.stamp.size - one.cursor.offset):
            while reader.is_loading and time.monotonic() < deadline:
                shelf.advance(reader, _SLICE_BYTES)
            shelf.note(reader)
        return bool(changed)

    def _choose(self, since: float) -> list[Reader]:
        """Updates `sessions`, and opens whatever more has to be read to be sure of them and their figures."""
        shelf, sources = self._shelf, self._books.catalog.sources
        if unknown := shelf.outdated(one for one in sources.values() if self._could_count(one, since)):
            return [shelf.open(source, with_items=True) for source in unknown]
        while True:
            self._books.index()
            self.sessions = [session for session in self._books.in_scope() if self._counts(session, since)]
            known = dict(shelf.contents)
            if opened := self._open_relatives():
                return opened
            if shelf.contents == known and not shelf.recall(self._began_at()):
                break
        ready = {path for path, reader in shelf.readers.items() if reader.cursor.with_items}
        return [shelf.open(sources[path], with_items=True) for path in self._needed_paths() - ready]

    def _open_relatives(self) -> list[Reader]:
        """A session's subagents, and any session that it copied calls from, were written after it began."""
        books, began_at = self._books, self._began_at()
        headings = [books.headings[key] for session in self.sessions for key in books.families[session]]
        ids = {heading.id for heading in headings}
        parents = {heading.parent_id for heading in headings}
        unknown = self._shelf.outdated(
            source
            for source in books.catalog.sources.values()
            if source.modified_at >= began_at
            or source.session in ids
            or (source.session in parents and not source.helper_only)
        )
        for source in unknown:
            if source.is_far_fetched:
                self._shelf.peek(source)
        return [self._shelf.open(source, with_items=False) for source in unknown if not source.is_far_fetched]

    def _needed_paths(self) -> set[str]:
        return {path for session in self.sessions for path in self._books.paths_of(session)}

    def _began_at(self) -> float:
        """A little early, to take in a session that was cleared to start one of these."""
        starts = [self._books.headings[one].first_at or math.inf for one in self.sessions]
        return min([self._needed_since, *starts]) - SAME_MOMENT_SECONDS

    def _could_count(self, source: Source, since: float) -> bool:
        is_recent = source.modified_at >= since or source.session in self._running
        return not source.helper_only and (is_recent or source.path in self._books.catalog.files)

    def _counts(self, session: str, since: float) -> bool:
        """The monitor is for what is on disk. A session that only the history has is the report's."""
        books = self._books
        on_disk = (books.headings[key] for key in books.families[session] if key in books.paths)
        return books.is_named(session) or any(
            one.id in self._running or one.was_active_since(since) for one in on_disk
        )
