"""Brings the index and the history up to date with every source, reading on every core."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial

import msgspec
from msgspec import Struct

from ctxwatch.agents.agent import Source
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.index import Index
from ctxwatch.engine.reader import Contents, Reader, SavedCursor
from ctxwatch.engine.sources import Sources
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.manifest import Manifest, pack
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.snapshot import Progress
from ctxwatch.store.cache import Cache

_PARALLEL_FROM_BYTES = 24 << 20  # below this, starting the workers takes longer than they save
_BATCH_BYTES = 4 << 20
_COMMIT_BYTES = 128 << 20

Derive = Callable[[Ledger, Manifest], tuple[str, object]]
"""Work to do on a ledger while it is in hand. It returns a name and a value for the cache."""


class _Read(Struct, array_like=True):
    """All that a worker learnt from one source."""

    problem: str | None
    contents: Contents
    cursor: SavedCursor | None
    packed: dict[str, bytes]  # the ledgers that the history lacks, by key
    readings: list[PlanReading]
    derived: list[tuple[str, msgspec.Raw]]


class Sync(Struct, frozen=True):
    """One pass that reads every changed source into the index, the cache and the history."""

    catalog: Catalog
    sources: Sources
    stored: StoredLedgers
    index: Index
    cache: Cache
    derive: Derive
    progress: Callable[[Progress], None]
    parallel: bool  # it forks, so it is only for a process that has no other threads

    def run(self) -> None:
        sources, index = self.sources, self.index
        sources.scan()
        self.stored.catch_up()
        self.stored.load_all()
        outdated = sources.outdated(self.catalog.sources.values())
        doubtful = [source for source in outdated if source.needs_peek]
        wanted = [source for source in outdated if not source.needs_peek]
        if doubtful:
            for source in doubtful:
                sources.peek(source)
            self._take(wanted)
            index.refresh()
            related = {path for session in index.in_scope() for path in index.paths_of(session)}
            wanted = [source for source in doubtful if source.path in related]
        self._take(wanted + self._unstored({source.path for source in wanted}))
        index.refresh()

    def _unstored(self, besides: set[str]) -> list[Source]:
        """List the sources with ledgers that the history lacks.

        The cache can be ahead of the history: after a crash, or a run that kept none.
        """
        return [
            self.catalog.sources[path]
            for path, contents in self.sources.contents.items()
            if path not in besides
            and contents.stamp
            and any(map(self.stored.lacks, contents.manifests.values()))
        ]

    def _take(self, wanted: list[Source]) -> None:
        done = committed = 0
        size = sum(source.stamp.size for source in wanted)
        packed: list[tuple[Manifest, bytes]] = []
        readings: list[PlanReading] = []
        with closing(self._read_all(wanted, self.parallel and size >= _PARALLEL_FROM_BYTES)) as results:
            for source, read in zip(wanted, results, strict=True):
                self.sources.note_contents(source.path, read.contents, read.problem)
                if read.cursor:
                    self.sources.save(source.path, read.contents, read.cursor)
                for name, value in read.derived:
                    self.cache.save(name, value)
                packed += [(read.contents.manifests[key], ledger) for key, ledger in read.packed.items()]
                readings += read.readings
                done += source.stamp.size
                self.progress(Progress(done, size))
                if done - committed >= _COMMIT_BYTES or source is wanted[-1]:
                    self.stored.add(packed, readings)
                    self.cache.flush()
                    packed, readings, committed = [], [], done

    def _read_all(self, wanted: list[Source], parallel: bool) -> Generator[_Read, None, None]:
        # A worker must not use the parent's database connection, so the saved cursors are fetched first.
        known = (source for source in wanted if source.path in self.sources.contents)
        read = partial(self._read_batch, {source.path: self.sources.saved_cursor(source) for source in known})
        if parallel:
            from ctxwatch.system.parallel import map_on_every_core  # slow to import, and seldom needed

            batches = map_on_every_core(read, list(_batches(wanted)))
        else:
            batches = (read([source]) for source in wanted)
        with closing(batches):
            for batch in batches:
                yield from msgspec.msgpack.decode(batch, type=list[_Read])

    def _read_batch(self, saved: dict[str, SavedCursor | None], batch: list[Source]) -> bytes:
        return msgspec.msgpack.encode([self._read(source, saved.get(source.path)) for source in batch])

    def _read(self, source: Source, saved: SavedCursor | None) -> _Read:
        reader = Reader(source, with_items=False, saved=saved)
        reader.advance(time.time(), self.sources.until, math.inf)
        before = self.sources.contents.get(source.path)  # of a database's ledgers, few have changed
        summed = (
            {manifest.version for manifest in before.manifests.values()} if before and before.stamp else set()
        )
        derived = [
            self.derive(reader.ledgers[key], manifest)
            for key, manifest in reader.manifests.items()
            if manifest.version not in summed and not self.stored.is_forgotten(manifest.info)
        ]
        news = [key for key, manifest in reader.manifests.items() if self.stored.lacks(manifest)]
        return _Read(
            reader.complaint,
            reader.contents(),
            reader.saved() if reader.cursor.finished and not reader.problem else None,
            {key: pack(reader.ledgers[key]) for key in news},
            reader.readings(news),
            [(name, msgspec.Raw(msgspec.msgpack.encode(value))) for name, value in derived],
        )


def _batches(sources: list[Source]) -> Iterator[list[Source]]:
    batch, size = [], 0
    for source in sources:
        batch.append(source)
        size += source.stamp.size
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
