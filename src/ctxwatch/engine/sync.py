"""Brings the index and the history up to date with every source, reading on every core."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from functools import partial

import msgspec
from msgspec import Struct

from ctxwatch.agents.agent import Source
from ctxwatch.engine.access import LedgerAccess
from ctxwatch.engine.batches import batches_of
from ctxwatch.engine.reader import Reader, SavedCursor, SourceContents
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.manifest import Manifest, pack
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.snapshot import Progress

_PARALLEL_FROM_BYTES = 24 << 20  # below this, starting the workers takes longer than they save
_BATCH_BYTES = 8 << 20
_COMMIT_BYTES = 64 << 20

Derive = Callable[[Ledger, Manifest], Mapping[str, object]]
"""Computes results from a ledger while it is in memory, and returns them by their names in the cache."""
ItemsOf = Callable[[list[Source]], Iterable[Source]]
"""Picks the sources whose items will be needed, out of those about to be read, to save reading them twice."""


class _SourceResult(Struct, array_like=True):
    """All that reading one source produced, in a form that a worker process can send back."""

    problem: str | None
    contents: SourceContents
    cursor: SavedCursor | None
    packed: dict[str, bytes]  # the ledgers to store in the history, by key
    readings: list[PlanReading]
    derived: dict[str, msgspec.Raw]


class Sync:
    """One pass that reads changed sources into the index, the cache and the history."""

    def __init__(
        self,
        access: LedgerAccess,
        parallel: bool,
        progress: Callable[[Progress], None] = lambda _: None,
        derive: Derive = lambda *_: {},
        with_items: bool = False,
        items_of: ItemsOf | None = None,
    ) -> None:
        """`parallel` allows worker processes. `items_of` counts only for a source that is read anew."""
        self._access = access
        self._sources, self._stored, self._cache = access.sources, access.stored, access.store.cache
        self._parallel = parallel
        self._progress = progress
        self._derive = derive
        self._with_items = with_items
        self._items_of = items_of
        self._has_forked = False
        self._paths_with_items: set[str] = set()

    def __getstate__(self) -> dict[str, object]:
        """Leave the engine out of the copy that a spawned worker gets, since it cannot be pickled."""
        return vars(self) | {"_access": None}

    def run(self) -> bool:
        """Read every source that has changed, and return whether that took worker processes."""
        sources, index = self._sources, self._access.index
        sources.scan()
        self._stored.catch_up()
        self._stored.load_all()
        outdated = sources.outdated(self._access.catalog.sources.values())
        to_peek_at = [source for source in outdated if source.needs_peek]
        wanted = [source for source in outdated if not source.needs_peek]
        if to_peek_at:
            for source in to_peek_at:
                sources.peek(source)
            self.read(wanted)
            index.refresh()
            related = {path for session in index.in_scope() for path in index.paths_of(session)}
            wanted = [source for source in to_peek_at if source.path in related]
        self.read(wanted + self._unstored({source.path for source in wanted}))
        index.refresh()
        return self._has_forked

    def _unstored(self, besides: set[str]) -> list[Source]:
        """List the sources, other than `besides`, with ledgers that still need storing in the history.

        The cache can be ahead of the history: after a crash, or after a command that stored nothing.
        """
        return [
            self._access.catalog.sources[path]
            for path, contents in self._sources.contents.items()
            if path not in besides
            and contents.stamp
            and any(map(self._stored.needs_storing, contents.manifests.values()))
        ]

    def read(self, wanted: list[Source]) -> None:
        # The large ones go first, or a worker could be left to finish one alone.
        wanted = sorted(wanted, key=lambda source: source.stamp.size < _BATCH_BYTES)
        done = committed = 0
        size = sum(source.stamp.size for source in wanted)
        packed: list[tuple[Manifest, bytes]] = []
        readings: list[PlanReading] = []
        with closing(self._read_all(wanted, self._parallel and is_worth_forking(wanted))) as results:
            for source, read in zip(wanted, results, strict=True):
                self._sources.note_contents(source.path, read.contents, read.problem)
                if read.cursor:
                    self._sources.cache_contents(source.path, read.contents, read.cursor)
                for name, value in read.derived.items():
                    self._cache.save(name, value)
                packed += [(read.contents.manifests[key], ledger) for key, ledger in read.packed.items()]
                readings += read.readings
                done += source.stamp.size
                self._progress(Progress(done, size))
                if done - committed >= _COMMIT_BYTES or source is wanted[-1]:
                    self._stored.add(packed, readings)
                    self._cache.flush()
                    packed, readings, committed = [], [], done

    def _read_all(self, wanted: list[Source], parallel: bool) -> Generator[_SourceResult, None, None]:
        # A worker must not use the parent's database connection, so the saved cursors are fetched first.
        known = (source for source in wanted if source.path in self._sources.contents)
        read = partial(
            self._read_batch, {source.path: self._sources.saved_cursor(source) for source in known}
        )
        if self._items_of:
            self._paths_with_items = {source.path for source in self._items_of(wanted)}
        if parallel:
            from ctxwatch.system.parallel import map_on_every_core  # slow to import, and seldom needed

            self._has_forked = True
            for agent in {source.agent for source in wanted}:
                _ = agent.cursor  # imports its decoder once, and not again in every worker
            batches = map_on_every_core(
                read,
                list(batches_of(wanted, lambda source: source.stamp.size, _BATCH_BYTES)),
            )
        else:
            batches = (read([source]) for source in wanted)
        with closing(batches):
            for batch in batches:
                yield from msgspec.msgpack.decode(batch, type=list[_SourceResult])

    def _read_batch(self, saved: dict[str, SavedCursor | None], batch: list[Source]) -> bytes:
        return msgspec.msgpack.encode([self._read(source, saved.get(source.path)) for source in batch])

    def _read(self, source: Source, saved: SavedCursor | None) -> _SourceResult:
        with_items = self._with_items or (source.path in self._paths_with_items and saved is None)
        reader = Reader(source, with_items, saved)
        reader.advance(time.time(), self._sources.until, math.inf)
        before = self._sources.contents.get(source.path)  # of a database's ledgers, few have changed
        summed = (
            {manifest.version for manifest in before.manifests.values()} if before and before.stamp else set()
        )
        derived: dict[str, object] = {}
        for key, manifest in reader.manifests.items():
            if manifest.version not in summed and not self._stored.is_forgotten(manifest.info):
                derived |= self._derive(reader.ledgers[key], manifest)
        unstored = [key for key, manifest in reader.manifests.items() if self._stored.needs_storing(manifest)]
        return _SourceResult(
            reader.error_message,
            reader.contents(),
            reader.saved() if reader.cursor.finished and not reader.problem else None,
            {key: pack(reader.ledgers[key]) for key in unstored},
            reader.readings(unstored),
            {name: msgspec.Raw(msgspec.msgpack.encode(value)) for name, value in derived.items()},
        )


def is_worth_forking(sources: list[Source]) -> bool:
    return sum(source.stamp.size for source in sources) >= _PARALLEL_FROM_BYTES
