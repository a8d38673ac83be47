"""One open file: its reader, the fold over what has been read, and their saved progress."""

from itertools import islice

import msgspec
from msgspec import Struct

from ctxwatch.agents.registry import AGENTS
from ctxwatch.agents.tail import Bookmark, Tail
from ctxwatch.economics.terms import Terms
from ctxwatch.economics.thread import Thread
from ctxwatch.ledger.call_log import OPEN_CALLS
from ctxwatch.ledger.ledger import Heading, Ledger
from ctxwatch.system.store import Store

SAVE_EVERY_BYTES = 16 << 20


class _Settled(Struct):
    """The fold over the calls that are no longer expected to change, and what it depended on."""

    basis: str = ""
    thread: Thread = msgspec.field(default_factory=Thread)


class _Saved(Struct):
    agent: str
    bookmark: Bookmark
    decoder: msgspec.Raw
    settled: _Settled


class Track:
    def __init__(self, path: str, store: Store | None, with_items: bool = True) -> None:
        self.path = path
        self.tail = Tail(path, with_items)
        self.problem: str | None = None
        self.is_gone = False
        self.revision = 0
        self._store = store
        self._saved_kind = "progress" if with_items else "bare"
        self._settled = _Settled()
        self._current: tuple[tuple[int, str], Thread] | None = None
        if store and (saved := store.load(self._saved_kind, path, _Saved)):
            self.tail.bookmark, self._settled = saved.bookmark, saved.settled
            self.tail.decoder = msgspec.msgpack.decode(saved.decoder, type=AGENTS[saved.agent].decoder)
        self._saved_as = (0, self._settled.basis)
        self._saved_offset = self.tail.bookmark.offset

    @property
    def ledger(self) -> Ledger:
        return self.tail.ledger

    @property
    def heading(self) -> Heading:
        return self.tail.ledger.heading

    @property
    def is_loading(self) -> bool:
        return self.problem is None and self.tail.unread_bytes > 0

    def advance(self, until: float, max_bytes: float) -> None:
        ledger = self.ledger
        try:
            self.revision += self.tail.advance(until, max_bytes)
            self.problem, self.is_gone = None, False
        except OSError as error:
            self.problem = error.strerror or str(error)
            self.is_gone = isinstance(error, FileNotFoundError)
        if self.ledger is not ledger:  # the file was read again from its start
            self._settled = _Settled()

    def thread(self, terms: Terms, copies: int = 0) -> Thread:
        """The fold over every call. Another file pays for the first `copies` of them."""
        log = self.ledger.calls
        basis = f"{terms.fingerprint}:{log.rewrites}:{copies}"
        if self._current and self._current[0] == (self.revision, basis):
            return self._current[1]
        if self._settled.basis != basis:
            self._settled = _Settled(basis)
        settled = self._settled.thread
        calls = log.since(settled.folded)
        for call in islice(calls, max(0, len(log) - OPEN_CALLS - settled.folded)):
            settled.add(call, terms, paid_elsewhere=call.index < copies)
        thread = settled.copy()
        for call in calls:
            thread.add(call, terms, paid_elsewhere=call.index < copies)
        self._current = (self.revision, basis), thread
        return thread

    def save(self, after_bytes: int = 0) -> None:
        """If there is news, and at least `after_bytes` have been read since the last time."""
        state, offset = (self.revision, self._settled.basis), self.tail.bookmark.offset
        if self._store and state != self._saved_as and abs(offset - self._saved_offset) >= after_bytes:
            decoder = msgspec.Raw(msgspec.msgpack.encode(self.tail.decoder))
            saved = _Saved(self.heading.agent, self.tail.bookmark, decoder, self._settled)
            self._store.save(self._saved_kind, self.path, saved)
            self._saved_as, self._saved_offset = state, offset
