"""Brings the books up to date with every source, reading on every core, and the history with the books."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial

import msgspec
from msgspec import Struct

from ctxwatch.agents.agent import Source
from ctxwatch.engine.books import Books
from ctxwatch.engine.reader import Contents, Reader, SavedCursor
from ctxwatch.engine.shelf import Shelf
from ctxwatch.ledger.card import Card
from ctxwatch.ledger.ledger import Ledger, PlanReading
from ctxwatch.snapshot import Progress

_PARALLEL_FROM_BYTES = 24 << 20  # below this, starting the workers takes longer than they save
_BATCH_BYTES = 4 << 20
_COMMIT_BYTES = 128 << 20

Derive = Callable[[Ledger, Card], tuple[str, object]]
"""Work to do on a ledger while it is in hand. It returns a name and a value for the cache."""


class _Read(Struct, array_like=True):
    """All that a worker learnt from one source."""

    problem: str | None
    contents: Contents
    cursor: SavedCursor | None
    packed: list[bytes]
    readings: list[PlanReading]
    derived: list[tuple[str, msgspec.Raw]]


def sync(
    books: Books,
    derive: Derive | None = None,
    progress: Callable[[Progress], None] = lambda _: None,
    parallel: bool = True,
) -> None:
    """`parallel` forks, so it is only for a process that has no other threads."""
    shelf = books.shelf
    books.scan()
    shelf.recall(-math.inf)
    sources = books.catalog.sources.values()
    outdated = shelf.outdated(sources)
    for source in outdated:
        if source.is_far_fetched:
            shelf.peek(source)
    wanted = [source for source in outdated if not source.is_far_fetched]
    if len(wanted) < len(outdated):
        _take(shelf, wanted, derive, progress, parallel)
        books.index()
        related = {
            path for root in books.in_scope() for key in books.families[root] for path in books.paths[key]
        }
        wanted = [source for source in outdated if source.is_far_fetched and source.path in related]
    _take(shelf, _with_unremembered(shelf, wanted), derive, progress, parallel)
    books.index()
    books.settle_ownership()


def _with_unremembered(shelf: Shelf, wanted: list[Source]) -> list[Source]:
    """The cache can be ahead of the history: after a crash, or a run that kept none."""
    paths = {source.path for source in wanted}
    behind = (
        shelf.catalog.sources[path]
        for path, contents in shelf.contents.items()
        if path not in paths and contents.stamp and any(map(shelf.is_news, contents.cards))
    )
    return [*wanted, *behind]


def _take(
    shelf: Shelf,
    sources: list[Source],
    derive: Derive | None,
    progress: Callable[[Progress], None],
    parallel: bool,
) -> None:
    done = committed = 0
    size = sum(source.stamp.size for source in sources)
    packed: list[tuple[Card, bytes]] = []
    readings: list[PlanReading] = []
    with closing(_read_all(shelf, sources, derive, parallel and size >= _PARALLEL_FROM_BYTES)) as results:
        for source, read in zip(sources, results, strict=True):
            shelf.contents[source.path] = read.contents
            if read.problem:
                shelf.unreadable[source.path] = read.problem
            if read.cursor:
                shelf.save(source.path, read.contents, read.cursor)
            for name, value in read.derived:
                shelf.store.cache.save(name, value)
            news = [
                pair for pair in zip(read.contents.cards, read.packed, strict=True) if shelf.is_news(pair[0])
            ]
            packed, readings = packed + news, readings + (read.readings if news else [])
            done += source.stamp.size
            progress(Progress(done, size))
            if done - committed >= _COMMIT_BYTES or source is sources[-1]:
                shelf.remember(packed, readings)
                shelf.store.cache.flush()
                packed, readings, committed = [], [], done


def _read_all(
    shelf: Shelf, sources: list[Source], derive: Derive | None, parallel: bool
) -> Generator[_Read, None, None]:
    # A worker must not use the parent's database connection, so the saved cursors are fetched first.
    saved = {source.path: shelf.saved_cursor(source) for source in sources if source.path in shelf.contents}
    read = partial(_read_batch, shelf, saved, derive)
    if parallel:
        from ctxwatch.system.parallel import map_on_every_core  # slow to import, and seldom needed

        batches = map_on_every_core(read, list(_batches(sources)))
    else:
        batches = (read([source]) for source in sources)
    with closing(batches):
        for batch in batches:
            yield from msgspec.msgpack.decode(batch, type=list[_Read])


def _batches(sources: list[Source]) -> Iterator[list[Source]]:
    batch, size = [], 0
    for source in sources:
        batch.append(source)
        size += source.stamp.size
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _read_batch(
    shelf: Shelf, saved: dict[str, SavedCursor | None], derive: Derive | None, sources: list[Source]
) -> bytes:
    results = []
    for source in sources:
        reader = Reader(source, with_items=False, saved=saved.get(source.path))
        reader.advance(time.time(), shelf.until, math.inf)
        pairs = zip(reader.ledgers, reader.packed, strict=True)
        before = shelf.contents.get(source.path)  # of a database's ledgers, few have changed
        summed = {card.version for card in before.cards} if before and before.stamp else set()
        derived = [
            derive(ledger, card)
            for ledger, (card, _) in pairs
            if derive and card.version not in summed and not shelf.is_forgotten(card.heading)
        ]
        results.append(
            _Read(
                reader.complaint,
                reader.contents(),
                reader.saved() if reader.cursor.finished and not reader.problem else None,
                [packed for _, packed in reader.packed],
                reader.readings,
                [(name, msgspec.Raw(msgspec.msgpack.encode(value))) for name, value in derived],
            )
        )
    return msgspec.msgpack.encode(results)
