"""A file's calls in order, found by key, at a cost that does not grow with their number."""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import msgspec
from msgspec import Struct

from ctxwatch.ledger.call import Call

OPEN_CALLS = 8  # the newest calls, which later lines are still expected to revise
_PAGE_CALLS = 256
_BUCKETS = 256


class CallLog(Struct, array_like=True):
    """Older calls are packed into pages, so a long session is small in memory and quick to resume."""

    pages: list[bytes] = []
    recent: dict[str, Call] = {}
    packed_keys: dict[int, bytearray] = {}  # runs of (key checksum, page number), 4 bytes each
    first_key: str = ""
    rewrites: int = 0  # revisions to calls that were no longer open

    def __len__(self) -> int:
        return len(self.pages) * _PAGE_CALLS + len(self.recent)

    def append(self, call: Call) -> None:
        call.index = len(self.pages) * _PAGE_CALLS + len(self.recent)
        self.first_key = self.first_key or call.key
        self.recent[call.key] = call
        if len(self.recent) >= _PAGE_CALLS + OPEN_CALLS:
            self._pack_oldest()

    def find(self, key: str) -> Call | None:
        call = self.recent.get(key)
        if call is not None or not self.pages:
            return call
        checksum = zlib.crc32(key.encode())
        bucket = self.packed_keys.get(checksum % _BUCKETS, b"")
        position = -1
        while (position := bucket.find(checksum.to_bytes(4), position + 1)) >= 0:
            if position % 8 == 0:
                page = _unpack(self.pages[int.from_bytes(bucket[position + 4 : position + 8])])
                if key in page:
                    return page[key]
        return None

    def revise(self, call: Call) -> None:
        """Put `call` in the place of the one with its key."""
        if call.index < len(self) - OPEN_CALLS:
            self.rewrites += 1
        if call.key in self.recent:
            self.recent[call.key] = call
        else:
            number = call.index // _PAGE_CALLS
            self.pages[number] = _pack(_unpack(self.pages[number]) | {call.key: call})

    def since(self, start: int = 0) -> Iterator[Call]:
        for number in range(start // _PAGE_CALLS, len(self.pages)):
            yield from islice(
                _unpack(self.pages[number]).values(), max(0, start - number * _PAGE_CALLS), None
            )
        yield from islice(self.recent.values(), max(0, start - len(self.pages) * _PAGE_CALLS), None)

    def _pack_oldest(self) -> None:
        page = {key: self.recent.pop(key) for key in list(islice(self.recent, _PAGE_CALLS))}
        number = len(self.pages).to_bytes(4)
        for key in page:
            checksum = zlib.crc32(key.encode())
            self.packed_keys.setdefault(checksum % _BUCKETS, bytearray()).extend(
                checksum.to_bytes(4) + number
            )
        self.pages.append(_pack(page))


def _pack(page: dict[str, Call]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(list(page.values())), level=1)


@lru_cache(maxsize=2)
def _unpack(page: bytes) -> dict[str, Call]:
    return {call.key: call for call in msgspec.msgpack.decode(zlib.decompress(page), type=list[Call])}
