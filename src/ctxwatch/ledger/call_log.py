"""Holds a ledger's calls in order, mostly compressed, and finds one by its key without unpacking the rest."""

import sys
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Callable, Container, Iterator
from functools import cached_property, lru_cache
from heapq import merge
from itertools import islice, takewhile
from operator import attrgetter

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.ledger.call import SHORT_WINDOW, Call, Content

PAGE_CALLS = 64
HASH_BYTES = 4
STEP_SECONDS = 120  # lines are often stamped a little out of order; by more, the clock may have stepped back
_KEPT_MARKS = 64
_OPEN_CALLS = 8  # the newest calls stay unpacked, since later lines are expected to revise them


class CallPage(Struct, array_like=True, frozen=True, gc=False):
    """Consecutive calls, compressed together.

    Their content is compressed separately, because it has text that the history must not keep.
    """

    calls: bytes
    content: bytes
    latest: float
    checksum: int

    @classmethod
    def of(cls, calls: list[Call]) -> "CallPage":
        content = b""
        if any(call.items or call.reply or call.words for call in calls):
            content = zlib.compress(msgspec.msgpack.encode([call.content for call in calls]), 1)
            calls = [call.without_content() for call in calls]
        packed = zlib.compress(msgspec.msgpack.encode(calls), 1)
        return cls(packed, content, max([call.at for call in calls], default=0.0), zlib.crc32(packed))


class CallLog(Struct, array_like=True, dict=True):
    """A ledger's calls, in order.

    Older calls are packed into pages, so a long session is small in memory and quick to resume.
    """

    pages: list[CallPage] = []
    recent: dict[str, Call] = {}
    call_hashes: bytearray = bytearray()  # of each key in order, to find a call without unpacking every page
    models: list[str] = []
    long_at: dict[str, float] = {}  # by model, when the thread last had a context over the short window

    def __len__(self) -> int:
        return len(self.call_hashes) // HASH_BYTES

    def __iter__(self) -> Iterator[Call]:
        return self.from_page(0)

    @property
    def last(self) -> Call | None:
        """The call that was written last, whatever its time, unless the log has been sealed."""
        return next(reversed(self.recent.values()), None)

    def from_page(self, first: int) -> Iterator[Call]:
        for page in self.pages[first:]:
            yield from unpack(page).values()
        yield from self.recent.values()

    def append(self, call: Call) -> None:
        self.call_hashes.extend(hash_of(call.key))
        self.recent[call.key] = call
        if call.model not in self.models:
            self.models.append(call.model)
        if call.context > SHORT_WINDOW and call.role == "thread":
            self.long_at[call.model] = call.at
        if len(self.recent) >= PAGE_CALLS + _OPEN_CALLS:
            if "_packed_hashes" in vars(self):  # a log that is never searched is spared its memory
                self._packed_hashes.update(
                    array("I", self.call_hashes[len(self.pages) * PAGE_CALLS * HASH_BYTES :])
                )
            oldest = list(islice(self.recent, PAGE_CALLS))
            self.pages.append(CallPage.of([self.recent.pop(key) for key in oldest]))

    def find(self, key: str) -> Call | None:
        call = self.recent.get(key)
        if call is not None or not self.pages or (number := self._page_of(key)) is None:
            return call
        return unpack(self.pages[number])[key]

    def revise(self, call: Call) -> None:
        """Put `call` in the place of the one with its key."""
        if call.model not in self.models:
            self.models.append(call.model)
        if call.key in self.recent:
            self.recent[call.key] = call
        elif (number := self._page_of(call.key)) is not None:
            self.pages[number] = CallPage.of(list((unpack(self.pages[number]) | {call.key: call}).values()))

    def checksum(self) -> int:
        """Return a checksum of all that the history would keep. It reads no packed call."""
        recent = [call.without_content() for call in self.recent.values()]
        pages = array("I", map(attrgetter("checksum"), self.pages))
        return zlib.crc32(msgspec.msgpack.encode(recent), zlib.crc32(pages))

    def pages_until(self, at: float) -> int:
        """Count how many of the first pages hold no call made after `at`."""
        return sum(1 for _ in takewhile(lambda page: page.latest <= at, self.pages))

    def until(self, at: float) -> tuple["CallLog", Call | None]:
        """Return the calls ahead of the first one made after `at`, and that first later call."""
        whole = self.pages_until(at)
        log = self._first_pages(whole)
        for call in self.from_page(whole):
            if call.at > at:
                return log, call
            log.append(call)
        return log, None

    def joined(self, newer: "CallLog") -> "CallLog":
        """Return a log with every call of either log, once. Only a few pages are unpacked at a time."""
        pairs = zip(self.pages, newer.pages, strict=False)
        alike = sum(1 for _ in takewhile(lambda pair: pair[0].calls == pair[1].calls, pairs))
        find_older, find_newer = self._finder(alike), newer._finder(alike)
        missing = (call for call in self.from_page(alike) if not find_newer(call.key))
        others = (
            twin.joined(call) if (twin := find_older(call.key)) else call for call in newer.from_page(alike)
        )
        log = newer._first_pages(alike)
        for call in merge(missing, others, key=lambda call: call.at):
            log.append(call)
        return log

    def without(self, keys: Container[str]) -> "CallLog":
        log = CallLog()
        for call in self:
            if call.key not in keys:
                log.append(call)
        return log

    def sealed(self) -> "CallLog":
        """Return the log as the history stores it: no content, and the recent calls as one more page."""
        pages = [*self.pages, CallPage.of(list(self.recent.values()))]
        return replace(self, pages=[replace(page, content=b"") for page in pages], recent={})

    def unsealed(self) -> "CallLog":
        """Undo `sealed`: the last page becomes the recent calls again."""
        return replace(self, pages=self.pages[:-1], recent=dict(unpack(self.pages[-1])))

    def _first_pages(self, count: int) -> "CallLog":
        call_hashes = self.call_hashes[: count * PAGE_CALLS * HASH_BYTES]
        return CallLog(self.pages[:count], {}, call_hashes, list(self.models), dict(self.long_at))

    def _finder(self, first: int) -> Callable[[str], Call | None]:
        """Return a `find` for the calls from a page on, which is quick enough to ask about every call."""
        call_hashes = array("I", self.call_hashes[: len(self.pages) * PAGE_CALLS * HASH_BYTES])
        places = range(first * PAGE_CALLS, len(call_hashes))
        index = array("Q", sorted(call_hashes[place] << 32 | place // PAGE_CALLS for place in places))

        def find(key: str) -> Call | None:
            (call_hash,) = array("I", hash_of(key))
            for entry in index[bisect_left(index, call_hash << 32) : bisect_left(index, call_hash + 1 << 32)]:
                if call := unpack(self.pages[entry & 0xFFFF_FFFF]).get(key):
                    return call
            return self.recent.get(key)

        return find

    @cached_property
    def _packed_hashes(self) -> set[int]:
        return set(array("I", self.call_hashes))

    def _page_of(self, key: str) -> int | None:
        call_hash, position = hash_of(key), -1
        if int.from_bytes(call_hash, sys.byteorder) in self._packed_hashes:
            while (position := self.call_hashes.find(call_hash, position + 1)) >= 0:
                number = position // HASH_BYTES // PAGE_CALLS
                if number < len(self.pages) and key in unpack(self.pages[number]):
                    return number
        return None


class Prompt(Struct, array_like=True, frozen=True, gc=False):
    """Where a typed prompt stands in its transcript."""

    place: int  # the number of calls before it
    at: float
    latest_before: float  # the greatest stamp before it, if that is later than its own


class Order(Struct, array_like=True):
    """What a transcript's order shows and its times may not, since a clock can step back.

    A *place* is a number of calls. A *stamp* is a time as it was written, even if that is in the future.
    """

    prompt: Prompt | None = None  # the latest
    moved_prompts: list[float] = []  # the stamps of those that were given another time
    launches: list[tuple[int, float]] = []  # the places and stamps of the latest calls to start a subagent
    ahead: dict[int, float] = {}  # by place, the stamps that were in the future
    began: float = 0.0  # the first record's stamp, if the ledger's `first_at` may be a guess
    behind: int = -1  # the last place with a record that is stamped well before an earlier one
    latest: float = 0.0  # the greatest stamp, as of the last record that was ahead or behind
    step: tuple[int, float] | None = None  # the place of the latest step back, and the stamp that it left
    # The latest prompts' times, and whether a person or a script gave each, where the transcript says.
    at_keyboard: list[tuple[float, bool]] = []

    def note(self, place: int, stamp: float, in_future: bool) -> None:
        if stamp < self.latest - STEP_SECONDS:
            self.behind = place
            if self.step is None or self.step[1] != self.latest:
                self.step = place, self.latest
        self.latest = max(self.latest, stamp)
        if in_future:
            self.ahead[place] = stamp
        else:
            self.ahead.pop(place, None)

    def note_prompt(self, place: int, stamp: float, at: float, is_at_keyboard: bool | None) -> None:
        """Take a prompt that the ledger has at the time `at`."""
        if is_at_keyboard is not None:
            self.at_keyboard = [*self.at_keyboard, (at, is_at_keyboard)][-_KEPT_MARKS:]
        if at != stamp:
            self.moved_prompts = [*self.moved_prompts, stamp][-_KEPT_MARKS:]
        is_near = abs(at - stamp) <= STEP_SECONDS and not self.ahead
        self.prompt = Prompt(place, at if is_near else stamp, self.latest)

    def note_launch(self, place: int, stamp: float) -> None:
        self.launches = [*self.launches, (place, stamp)][-_KEPT_MARKS:]

    def stamp(self, place: int, at: float) -> float:
        """Return the stamp of the call at a place, or of the record in hand, whose time is `at`."""
        return max(at, self.ahead.get(place, 0))

    def is_steady_from(self, place: int) -> bool:
        return self.behind < place and not self.ahead


def hash_of(key: str) -> bytes:
    """Return a call hash: a short checksum of a call's key."""
    return zlib.crc32(key.encode()).to_bytes(HASH_BYTES)


def split_hashes(call_hashes: bytes) -> list[bytes]:
    return [call_hashes[at : at + HASH_BYTES] for at in range(0, len(call_hashes), HASH_BYTES)]


_decode_calls = msgspec.msgpack.Decoder(list[Call]).decode
_decode_content = msgspec.msgpack.Decoder(list[Content]).decode


@lru_cache(maxsize=4)
def unpack(page: CallPage) -> dict[str, Call]:
    calls = _decode_calls(zlib.decompress(page.calls))
    if page.content:
        for call, content in zip(calls, _decode_content(zlib.decompress(page.content)), strict=True):
            call.items, call.reply, call.words = content
    return {call.key: call for call in calls}
