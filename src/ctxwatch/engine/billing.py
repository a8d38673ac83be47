"""Gets each file's bill: from the cache folder if the file is unchanged, else by reading on every core."""

import math
import os
import signal
from collections.abc import Generator, Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.engine.track import SAVE_EVERY_BYTES, Track
from ctxwatch.history.bill import Bill, bill_of
from ctxwatch.ledger.ledger import Heading
from ctxwatch.settings.settings import Settings
from ctxwatch.system.store import Store
from ctxwatch.transcripts.catalog import Source
from ctxwatch.transcripts.tail import Stamp

_SAVED_KIND = "bill"
_PARALLEL_FROM_BYTES = 24 << 20  # below this, starting the workers takes longer than they save
_BATCH_BYTES = 4 << 20
_MAX_WORKERS = 8


class Statement(Struct, array_like=True):
    heading: Heading
    bill: Bill
    actual: Bill | None  # only if `bill` is priced as another model
    is_compaction_record: bool


class _Saved(Struct, array_like=True):
    stamp: Stamp | None
    statement: bytes  # left encoded until it is wanted, so that only one file's calls are in memory


class Biller:
    def __init__(self, settings: Settings, store: Store | None) -> None:
        self._settings = settings
        self._until = math.inf if settings.at is None else settings.at
        self._store = store if settings.at is None else None
        self._basis = f"{settings.terms_for('').fingerprint}:{settings.project_floors}"

    def statements(self, sources: list[Source]) -> Iterator[tuple[Source, Statement | str]]:
        """In the order given. A string says why the file could not be read."""
        saved = {source.path: found for source in sources if (found := self._saved(source))}
        fresh = self._read_all([source for source in sources if source.path not in saved])
        try:
            for source in sources:
                result = saved.pop(source.path, None) or next(fresh)
                yield (
                    source,
                    result if isinstance(result, str) else msgspec.msgpack.decode(result, type=Statement),
                )
        finally:
            fresh.close()

    def _saved(self, source: Source) -> bytes | None:
        saved = self._store and self._store.load(_SAVED_KIND, source.path + self._basis, _Saved)
        return saved.statement if saved and saved.stamp == source.stamp else None

    def _read_all(self, sources: list[Source]) -> Generator[bytes | str, None, None]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        if cores == 1 or sum(source.stamp.size for source in sources) < _PARALLEL_FROM_BYTES:
            yield from (self._read(source.path) for source in sources)
            return
        import multiprocessing  # a repeated report does not need it

        with multiprocessing.get_context("fork").Pool(
            min(cores, _MAX_WORKERS), _leave_signals_to_parent
        ) as pool:
            for results in pool.imap(self._read_batch, _batches(sources)):
                yield from results

    def _read_batch(self, paths: list[str]) -> list[bytes | str]:
        return [self._read(path) for path in paths]

    def _read(self, path: str) -> bytes | str:
        track = Track(path, self._store)
        track.advance(self._until, math.inf)
        if track.problem:
            return track.problem
        ledger, terms = track.ledger, self._settings.terms_for(track.heading.cwd)
        first = next(ledger.calls.since(), None)
        statement = msgspec.msgpack.encode(
            Statement(
                track.heading,
                bill_of(ledger, terms),
                bill_of(ledger, replace(terms, as_model=None)) if terms.as_model else None,
                is_compaction_record=first is not None and first.role == "compaction",
            )
        )
        if self._store:
            track.save(after_bytes=SAVE_EVERY_BYTES)
            self._store.save(
                _SAVED_KIND, track.path + self._basis, _Saved(track.tail.bookmark.stamp, statement)
            )
        return statement


def _batches(sources: list[Source]) -> Iterator[list[str]]:
    batch, size = [], 0
    for source in sources:
        batch.append(source.path)
        size += source.stamp.size
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _leave_signals_to_parent() -> None:
    """The parent ends the pool. A worker that took Ctrl-C itself would print a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
