"""Follows one file, and gives its decoder only the bytes that are new."""

import math
import os
import zlib
from functools import partial
from typing import BinaryIO

from msgspec import Struct

from ctxwatch.agents.agent import Decoder, LaterLine
from ctxwatch.agents.registry import agent_for
from ctxwatch.agents.repair import repaired, split_at_crash
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.system.files import open_regular

MAX_LINE_BYTES = 64 << 20
_PIECE_BYTES = 2 << 20  # a longer line is measured before it is held
_BUFFER_BYTES = 256 << 10
_FINGERPRINT_BYTES = 512


class Stamp(Struct, array_like=True, frozen=True, gc=False):
    """Equal stamps mean that a file has not changed."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, stat: os.stat_result) -> "Stamp":
        return cls(stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


class Bookmark(Struct, array_like=True):
    offset: int = 0
    stamp: Stamp | None = None
    fingerprint: int = 0  # of the file's first bytes, and of those before the offset
    finished: bool = False  # nothing more can be read until the file changes
    unterminated: bool = False  # the last line was taken before its newline came
    skipping: bool = False  # the offset is inside a line that is over the limit


class Tail:
    def __init__(self, path: str, with_items: bool = True) -> None:
        self.path = path
        self._with_items = with_items
        self.bookmark = Bookmark()
        self.decoder: Decoder = agent_for(path, b"").decoder.start(path)
        self.is_held_back = False  # the next line is stamped later than the time to read up to
        self._until = -math.inf

    @property
    def ledger(self) -> Ledger:
        return self.decoder.ledger

    @property
    def unread_bytes(self) -> int:
        mark = self.bookmark
        if mark.finished or mark.stamp is None or self.is_held_back:
            return 0
        return max(1, mark.stamp.size - mark.offset)

    def advance(self, until: float = math.inf, max_bytes: float = math.inf) -> bool:
        """Read about `max_bytes` more. Returns whether the file had to be read. Raises `OSError`."""
        if until < self._until:
            self.bookmark = Bookmark()
        mark = self.bookmark
        at_rest = mark.finished or (self.is_held_back and until == self._until)
        self._until = until
        if at_rest and Stamp.of(os.stat(self.path)) == mark.stamp:
            return False
        with open_regular(self.path, _BUFFER_BYTES) as file:
            stamp = Stamp.of(os.fstat(file.fileno()))
            if not self._continues(file, stamp):
                self.bookmark = mark = Bookmark()
            if mark.offset == 0:
                self.decoder = agent_for(self.path, os.pread(file.fileno(), 256, 0)).decoder.start(self.path)
                self.decoder.with_items = self._with_items
            mark.stamp, mark.finished, self.is_held_back = stamp, False, False
            try:
                mark.finished = self._read(file, until, mark.offset + max_bytes)
            except LaterLine:
                self.is_held_back = True
            mark.fingerprint = _fingerprint(file, mark.offset)
        return True

    def _continues(self, file: BinaryIO, stamp: Stamp) -> bool:
        """Whether what was read is still how the file begins."""
        mark, known = self.bookmark, self.bookmark.stamp
        if known is None or stamp.inode != known.inode or stamp.size < known.size:
            return False
        if stamp.size == known.size and stamp.modified_ns != known.modified_ns:
            return False
        if mark.unterminated:
            following = os.pread(file.fileno(), 2, mark.offset).lstrip(b"\r")
            if following and not following.startswith(b"\n"):
                return False
        return _fingerprint(file, mark.offset) == mark.fingerprint

    def _read(self, file: BinaryIO, until: float, stop: float) -> bool:
        """Returns whether it reached the end."""
        mark, feed = self.bookmark, self.decoder.feed
        file.seek(mark.offset)
        if mark.skipping and not self._skip_line(file):
            return True
        for line in iter(partial(file.readline, _PIECE_BYTES), b""):
            if line[-1] != 10:
                if not self._read_awkward_line(file, len(line), until):
                    return True
            else:
                try:
                    feed(line, until)
                except (ValueError, RecursionError):
                    self._salvage(line, until)
                mark.offset += len(line)
                mark.unterminated = False
            if mark.offset >= stop:
                return not file.read(1)
        return True

    def _read_awkward_line(self, file: BinaryIO, seen: int, until: float) -> bool:
        """A line that is very long, or has no newline yet. Returns whether it ended."""
        mark = self.bookmark
        rest, ended = _measure_line(file, MAX_LINE_BYTES) if seen == _PIECE_BYTES else (0, False)
        length = seen + rest
        if length - ended > MAX_LINE_BYTES:
            self.ledger.heading.skipped_lines += 1
            mark.offset += length
            return ended or self._skip_line(file)
        ending = os.pread(file.fileno(), 8, mark.offset + max(0, length - 8))
        if not ended and not ending.rstrip().endswith(b"}"):
            return False
        line = os.pread(file.fileno(), length, mark.offset)
        if not self._try(line, until):
            if ended:
                self._salvage(line, until)
            elif not self._try(repaired(line), until):
                return False
        mark.offset += length
        mark.unterminated = not ended
        return ended

    def _skip_line(self, file: BinaryIO) -> bool:
        length, ended = _measure_line(file, math.inf)
        self.bookmark.offset += length
        self.bookmark.skipping = not ended
        return ended

    def _salvage(self, line: bytes, until: float) -> None:
        pieces = [piece for piece in map(repaired, split_at_crash(line)) if piece.strip()]
        read = [self._try(piece, until) for piece in pieces]
        if not all(read) or (not read and b"\0" in line):
            self.ledger.heading.skipped_lines += 1

    def _try(self, line: bytes, until: float) -> bool:
        try:
            self.decoder.feed(line, until)
        except (ValueError, RecursionError):
            return False
        return True


def _measure_line(file: BinaryIO, limit: float) -> tuple[int, bool]:
    """Moves to the line's end, or past `limit` bytes of it. Returns the distance, and whether it ended."""
    length = 0
    while length <= limit and (piece := file.readline(_PIECE_BYTES)):
        length += len(piece)
        if piece.endswith(b"\n"):
            return length, True
    return length, False


def _fingerprint(file: BinaryIO, offset: int) -> int:
    size = min(offset, _FINGERPRINT_BYTES)
    return zlib.crc32(os.pread(file.fileno(), size, 0) + os.pread(file.fileno(), size, offset - size))
