"""Writes and reads an export: ledgers and plan readings as JSON lines under gzip, for another machine.

The first line is `{"ctxwatch_export":2,"ledgers":N}`, each of the next N lines has a ledger and its calls,
and the last has the plan readings. An import's memory follows the longest line. It was about 45 MB for 20,000
small sessions, and 115 MB for one session of 200,000 calls, whose line is 49 MB.
"""

import gzip
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, BinaryIO

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from ctxwatch.ledger.call import Call
from ctxwatch.ledger.call_log import CallLog
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.manifest import pack, unpack
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.store.vetting import LARGEST_NUMBER, vetted, vetted_call, vetted_ledger

FORMAT = 2  # raise it, like the history's, whenever a stored class gains a field
MAX_LINE_BYTES = 256 << 20  # over a million calls. A line is read whole, so this bounds the memory
_OPENING = b'{"ctxwatch_export":'
_LONGEST_HEADER = 4_096
_encode = msgspec.json.Encoder().encode
_decode_ledger = msgspec.json.Decoder(tuple[Ledger, list[Raw]]).decode
_decode_call = msgspec.json.Decoder(Call).decode
_decode_readings = msgspec.json.Decoder(list[PlanReading]).decode


class _Header(Struct):
    """An export's first line. A line for each ledger follows, and then one with all the plan readings."""

    ctxwatch_export: int
    ledgers: Annotated[int, Meta(ge=0, le=LARGEST_NUMBER)] = 0


class NotImportableError(Exception):
    """An export was given up, because an import would refuse it. The message names the cause and a remedy."""


def write_export(
    file: BinaryIO, ledgers: Iterable[Ledger], count: int, readings: Sequence[PlanReading]
) -> int:
    """Write an export, and return the number of plan readings, including those that the ledgers held.

    Each line first passes the checks of an import. If one fails, this raises `NotImportableError`.
    """
    by_slot = {reading.slot: reading for reading in readings}
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as lines:
        lines.write(_encode(_Header(FORMAT, count)) + b"\n")
        for ledger in ledgers:
            by_slot |= ledger.readings
            session = ledger.info.parent_key or ledger.info.key
            remedy = "Leave it out with a period or a filter, or remove it with `ctxwatch forget`"
            lines.write(_importable(_line_of(ledger), _check_ledger, f"session {session}", remedy))
        remedy = "Export a shorter period, with --since and --until"
        line = _encode(list(by_slot.values())) + b"\n"
        lines.write(_importable(line, _readings_in, "the plan readings", remedy))
    return len(by_slot)


def _line_of(ledger: Ledger) -> bytes:
    """Encode what the history keeps, so none of the user's words."""
    lasting = unpack(pack(replace(ledger, calls=CallLog())))
    return _encode((lasting, [call.without_content() for call in ledger.calls])) + b"\n"


def _importable(line: bytes, read: Callable[[bytes], object], subject: str, remedy: str) -> bytes:
    try:
        read(_within_limit(line))
    except ValueError as error:
        raise NotImportableError(f"an import would refuse {subject} ({error}). {remedy}") from None
    return line


def is_export(file: BinaryIO) -> bool:
    try:
        return gzip.GzipFile(fileobj=file).read(len(_OPENING)) == _OPENING
    except (OSError, EOFError, zlib.error):
        return False


def read_export(
    file: BinaryIO, keep: Callable[[Ledger], None], progress: Callable[[float], None]
) -> list[PlanReading]:
    """Check an export, hand each of its ledgers to `keep`, and return its plan readings.

    The file is sound only once this returns. Raises `ValueError`, with the cause in the user's terms.
    """
    progress(0)
    with _faults_explained():
        if file.seekable():  # unpacking alone is quick, and finds a cut, a bad checksum or a long line
            start = file.tell()
            deque(_lines(*_opened(file)), maxlen=0)
            file.seek(start)
        unzipped, count = _opened(file)
        lines = _lines(unzipped, count)
        for done in range(1, count + 1):
            keep(_ledger_in(next(lines)))
            progress(done / count)
        (readings,) = map(_readings_in, lines)
        return readings


@contextmanager
def _faults_explained() -> Iterator[None]:
    try:
        yield
    except EOFError:
        raise ValueError("it is cut short; copy it again") from None
    except (gzip.BadGzipFile, zlib.error, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"it is damaged ({str(error)[:80]}); export it again") from None


def _opened(file: BinaryIO) -> tuple[gzip.GzipFile, int]:
    """Read the header. Return the rest of the file, and the number of ledgers in it."""
    unzipped = gzip.GzipFile(fileobj=file, mode="rb")
    try:
        opening = unzipped.readline(_LONGEST_HEADER)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        opening = b""
    if not opening.startswith(_OPENING):
        raise ValueError("not a file from `ctxwatch history --export`, or its start is damaged")
    header = msgspec.json.decode(opening, type=_Header)
    if header.ctxwatch_export > FORMAT:
        formats = f"format {header.ctxwatch_export}; this one reads up to {FORMAT}"
        raise ValueError(f"it is from a newer ctxwatch ({formats})")
    return unzipped, header.ledgers


def _lines(unzipped: gzip.GzipFile, ledgers: int) -> Iterator[bytes]:
    """Yield the ledgers' lines and then the plan readings' line, and check that the file ends there."""
    for _ in range(ledgers + 1):
        if not unzipped.peek(1).startswith(b"["):
            raise msgspec.DecodeError("a line is missing")
        yield _within_limit(unzipped.readline(MAX_LINE_BYTES + 1))
    if unzipped.read(1):  # only at the end does gzip compare its checksum
        raise msgspec.DecodeError("it goes on past its end")


def _within_limit(line: bytes) -> bytes:
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"a line of the export is over the limit of {MAX_LINE_BYTES >> 20} MB")
    return line


def _ledger_in(line: bytes) -> Ledger:
    """Decode and validate a ledger. Of several calls with one key, the last takes the place of the first.

    The call log is built here, so that nothing in the file can make it disagree with itself.
    """
    ledger, calls = _vetted_parts(line)
    for call in calls:
        if ledger.calls.find(call.key):
            ledger.calls.revise(call)
        else:
            ledger.calls.append(call)
    return ledger


def _check_ledger(line: bytes) -> None:
    _, calls = _vetted_parts(line)
    deque(calls, maxlen=0)


def _vetted_parts(line: bytes) -> tuple[Ledger, Iterator[Call]]:
    """Return a ledger without its calls, and then those one at a time, since there can be a million."""
    ledger, calls = _decode_ledger(line)
    return vetted_ledger(replace(ledger, calls=CallLog())), map(vetted_call, map(_decode_call, calls))


def _readings_in(line: bytes) -> list[PlanReading]:
    return list(map(vetted, _decode_readings(line)))
