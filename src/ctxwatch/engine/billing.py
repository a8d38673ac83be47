"""Gets each file's bill: from the cache folder if the file is unchanged, else by reading on every core."""

import math
import os
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import groupby

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.catalog import Source
from ctxwatch.agents.tail import Stamp
from ctxwatch.engine.track import SAVE_EVERY_BYTES, Track
from ctxwatch.history.bill import Bill, bill_of
from ctxwatch.ledger.ledger import Heading
from ctxwatch.settings.settings import Settings
from ctxwatch.system.store import Store

_SAVED_KIND = "bills"
_PARALLEL_FROM_BYTES = 24 << 20  # below this, starting the workers takes longer than they save
_BATCH_BYTES = 4 << 20


class Statement(Struct, array_like=True):
    heading: Heading
    bill: Bill
    actual: Bill | None  # only if `bill` is priced as another model
    is_compaction_record: bool


class _Saved(Struct, array_like=True):
    stamp: Stamp | None
    statement: bytes  # left encoded until it is wanted, so that only one file's calls are in memory


_Binder = dict[bytes, _Saved]  # one project's, by path: a cache file for each transcript is slow to write


def statements(
    sources: list[Source], settings: Settings, store: Store | None
) -> Iterator[tuple[Source, Statement | str]]:
    """In the order given. A string says why the file could not be read."""
    basis = f":{settings.terms_for('').fingerprint}:{settings.project_floors}"
    binders = {
        scope: (store.load(_SAVED_KIND, scope + basis, _Binder) if store else None) or {}
        for scope in {source.place.scope for source in sources}
    }
    stale = {source.path: source for source in sources if not _is_saved(source, binders[source.place.scope])}
    with closing(_read_all(list(stale.values()), settings, store)) as fresh:
        for scope, group in groupby(sources, key=lambda source: source.place.scope):
            binder, has_news = binders[scope], False
            for source in group:
                name = os.fsencode(source.path)
                result = next(fresh) if source.path in stale else binder[name]
                if isinstance(result, str):
                    yield source, result
                    continue
                binder[name], has_news = result, has_news or source.path in stale
                yield source, msgspec.msgpack.decode(result.statement, type=Statement)
            if store and has_news:
                kept = {name: saved for name, saved in binder.items() if os.path.exists(name)}
                store.save(_SAVED_KIND, scope + basis, kept)


def _is_saved(source: Source, binder: _Binder) -> bool:
    saved = binder.get(os.fsencode(source.path))
    return saved is not None and saved.stamp == source.stamp


def _read_all(
    sources: list[Source], settings: Settings, store: Store | None
) -> Generator[_Saved | str, None, None]:
    read = partial(_read_batch, settings=settings, store=store)
    if sum(source.stamp.size for source in sources) < _PARALLEL_FROM_BYTES:
        yield from read([source.path for source in sources])
        return
    from ctxwatch.system.parallel import map_on_every_core  # slow to import, and a repeat has little to read

    with closing(map_on_every_core(read, list(_batches(sources)))) as batches:
        for batch in batches:
            yield from batch


def _batches(sources: list[Source]) -> Iterator[list[str]]:
    batch, size = [], 0
    for source in sources:
        batch.append(source.path)
        size += source.stamp.size
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _read_batch(paths: list[str], settings: Settings, store: Store | None) -> list[_Saved | str]:
    return [_read(path, settings, store) for path in paths]


def _read(path: str, settings: Settings, store: Store | None) -> _Saved | str:
    track = Track(path, store, with_items=False)
    track.advance(math.inf if settings.at is None else settings.at, math.inf)
    if track.problem:
        return track.problem
    track.save(after_bytes=SAVE_EVERY_BYTES)
    ledger, terms = track.ledger, settings.terms_for(track.heading.cwd)
    first = next(ledger.calls.since(), None)
    statement = Statement(
        track.heading,
        bill_of(ledger, terms),
        bill_of(ledger, replace(terms, as_model=None)) if terms.as_model else None,
        is_compaction_record=first is not None and first.role == "compaction",
    )
    return _Saved(track.tail.bookmark.stamp, msgspec.msgpack.encode(statement))
