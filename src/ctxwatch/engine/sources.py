"""Tracks which ledgers each transcript or client's database holds, and stores them in the history."""

import math
import time
from collections.abc import Collection, Iterable

from msgspec import Raw
from msgspec.structs import replace

from ctxwatch.agents.agent import Source
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.reader import Reader, SavedCursor, SourceContents
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.manifest import Manifest, manifest_of, pack
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.store.history import forgotten_keys
from ctxwatch.store.store import Store

_PEEK_LINES = 4
_NO_CONTENTS = SourceContents(None, {})


class Sources:
    """The open readers, and every source's manifests.

    Ledgers go to the history, and each source's cursor to the cache, so that no source is read twice.
    """

    def __init__(
        self, catalog: Catalog, store: Store, stored: StoredLedgers, until: float = math.inf
    ) -> None:
        """Records after `until` are not read."""
        self.until = until
        self.now = time.time()
        self.readers: dict[str, Reader] = {}  # the sources that are held open
        self.loading: set[str] = set()  # the open sources with more to read
        self.readings: dict[tuple[str, str], list[PlanReading]] = {}  # of open sources, by path and key
        self.contents: dict[str, SourceContents] = {}  # by path
        self.manifests: dict[str, dict[str, Manifest]] = {}  # by key, then by path
        self.unreadable: dict[str, str] = {}  # the reason, by path
        self._catalog = catalog
        self._cache = store.cache
        self._is_frequent = store.is_frequent
        self._stored = stored
        self._changed: set[str] = set()
        self._last_read: Reader | None = None  # kept, as one database serves many ledgers in turn

    @property
    def problems(self) -> tuple[str, ...]:
        return self._catalog.problems_with(self.unreadable | self._stored.problems)

    def scan(self) -> None:
        """List the sources again, and drop those that have gone."""
        self._catalog.scan()
        listed = self._catalog.sources
        self.close([path for path in self.readers if path not in listed])
        for path in self.contents.keys() - listed.keys():
            self.note_contents(path, _NO_CONTENTS)
            del self.contents[path]

    def take_changed(self) -> set[str]:
        """Return the keys whose manifests have changed since this was last asked."""
        changed, self._changed = self._changed, set()
        return changed

    def outdated(self, sources: Iterable[Source]) -> list[Source]:
        """Return the sources that must be read, because neither memory nor the cache is current for them."""
        unsure = [source for source in sources if not self._is_known(source)]
        names = {f"contents {source.path}": source.path for source in unsure}
        for name, contents in self._cache.load_many(names, SourceContents).items():
            if contents.latest <= self.until and all(
                key in self._stored.forgotten for key in contents.forgotten
            ):
                self.note_contents(names[name], contents)
        return [source for source in unsure if not self._is_known(source)]

    def peek(self, source: Source) -> None:
        """Read the first lines of a source to find its session's id and folder, unless those are known."""
        if _has_start_time(self.contents.get(source.path, _NO_CONTENTS).manifests):
            return
        reader = Reader(source, with_items=False)
        for _ in range(_PEEK_LINES):
            if reader.is_loading and not _has_start_time(reader.manifests):
                reader.advance(self.now, self.until, max_bytes=1)
        self.note_contents(source.path, reader.contents(), reader.error_message)
        if not reader.cursor.held_back:
            self.cache_contents(source.path, replace(reader.contents(), stamp=None), None)

    def saved_cursor(self, source: Source) -> SavedCursor | None:
        return self._cache.load(f"cursor {source.path}", tuple[str, Raw])

    def open(self, source: Source, with_items: bool) -> Reader:
        self.readers[source.path] = Reader(source, with_items, self.saved_cursor(source))
        return self.readers[source.path]

    def advance(self, reader: Reader, max_bytes: float) -> bool:
        """Read more of a source, and return whether anything may have changed.

        If the source was rewritten or deleted, the ledgers that it held before are stored in the history.
        """
        changed = reader.advance(self.now, self.until, max_bytes)
        if dropped := reader.take_dropped():
            pairs = ((manifest_of(ledger), ledger) for ledger in dropped)
            self._stored.add(
                [
                    (manifest, pack(ledger))
                    for manifest, ledger in pairs
                    if self._stored.needs_storing(manifest)
                ]
            )
        return changed

    def note(self, reader: Reader) -> None:
        """Record the manifests and plan readings that an open reader has gained."""
        path, changed = reader.source.path, reader.take_changed()
        self.note_contents(path, reader.contents(), reader.error_message, changed)
        for key in changed:
            if readings := reader.readings([key]):
                self.readings[path, key] = readings
        if reader.is_loading:
            self.loading.add(path)
        else:
            self.loading.discard(path)

    def note_contents(
        self, path: str, contents: SourceContents, problem: str | None = None, changed: Iterable[str] = ()
    ) -> None:
        """Record the manifests that a source holds.

        `changed` is needed only for manifests that an open reader has changed in place.
        """
        before, self.contents[path] = self.contents.get(path, _NO_CONTENTS).manifests, contents
        if before is not contents.manifests:
            changed = before.keys() | contents.manifests.keys()
        for key in changed:
            by_path = self.manifests.setdefault(key, {})
            if (manifest := contents.manifests.get(key)) != by_path.get(path):
                self._changed.add(key)
            if manifest:
                by_path[path] = manifest
            elif by_path.pop(path, None) and not by_path:
                del self.manifests[key]
        self.unreadable.pop(path, None)
        if problem:
            self.unreadable[path] = problem

    def close(self, paths: Collection[str]) -> None:
        if paths:
            self.save_readers([self.readers.pop(path) for path in paths])
            self.loading.difference_update(paths)
            self.readings = {name: kept for name, kept in self.readings.items() if name[0] in self.readers}

    def save_readers(self, readers: Collection[Reader]) -> None:
        """Save what these readers have read to the history, and their progress to the cache."""
        for reader in readers:
            self._cache_progress(reader)
        self._store_ledgers(readers)
        self._cache.flush()

    def _cache_progress(self, reader: Reader) -> None:
        if self._is_frequent and reader.has_gained_little:
            return
        if reader.is_unsaved and not reader.problem and not reader.cursor.held_back:
            if not (reader.is_loading and reader.is_overtaken_by(self.saved_cursor(reader.source))):
                self.cache_contents(reader.source.path, reader.contents(), reader.saved())
            reader.is_unsaved = False

    def _store_ledgers(self, readers: Collection[Reader]) -> None:
        finished = (reader for reader in readers if reader.cursor.finished)
        unstored = [
            (reader, key)
            for reader in finished
            for key, manifest in reader.manifests.items()
            if self._stored.needs_storing(manifest)
        ]
        self._stored.add(
            [(reader.manifests[key], pack(reader.ledgers[key])) for reader, key in unstored],
            [reading for reader, key in unstored for reading in reader.readings([key])],
        )
        for reader, key in unstored:
            stored, version = self._stored.manifests.get(key), reader.manifests[key].version
            if stored and stored.version == version:
                reader.covers_stored[key] = version

    def cache_contents(self, path: str, contents: SourceContents, cursor: SavedCursor | None) -> None:
        """Cache a source's contents and cursor.

        For a forgotten session that has not been used since, only its key is saved, and no cursor.
        """
        hidden = {
            key for key, manifest in contents.manifests.items() if self._stored.is_hidden(manifest.info)
        }
        if hidden:
            shown = {key: manifest for key, manifest in contents.manifests.items() if key not in hidden}
            infos, forgotten = (contents.manifests[key].info for key in hidden), self._stored.forgotten
            keys = tuple(sorted({key for info in infos for key in forgotten_keys(info, forgotten)}))
            contents, cursor = replace(contents, manifests=shown, forgotten=keys), None
        self._cache.save(f"contents {path}", contents)
        if cursor:
            self._cache.save(f"cursor {path}", cursor)

    def reader_of(self, path: str, with_items: bool = False) -> Reader:
        """Return a source's open reader, or else one that has read all of it."""
        reader, source = self.readers.get(path) or self._last_read, self._catalog.sources[path]
        is_other = reader is None or (path not in self.readers and reader.source is not source)
        if reader is None or is_other or (with_items and not reader.cursor.with_items):
            reader = self._last_read = Reader(source, with_items, self.saved_cursor(source))
            reader.advance(self.now, self.until, math.inf)
        return reader

    def _is_known(self, source: Source) -> bool:
        contents = self.contents.get(source.path, _NO_CONTENTS)
        return source.path in self.readers or (
            contents.stamp == source.stamp and self.now <= contents.good_until
        )


def _has_start_time(manifests: dict[str, Manifest]) -> bool:
    return any(manifest.info.first_at for manifest in manifests.values())
