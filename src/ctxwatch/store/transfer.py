"""Ledgers and plan readings in a file, to carry to another machine: JSON lines, checksummed by gzip."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, BinaryIO

import msgspec
from msgspec import Meta, Struct
from msgspec.json import Decoder
from msgspec.structs import replace

from ctxwatch.ledger.call import Call
from ctxwatch.ledger.call_log import PAGE_CALLS, CallLog
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.manifest import pack, unpack
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.store.json_stream import MAX_VALUE_LENGTH, JsonStream, TooLongError
from ctxwatch.store.staging import Staging
from ctxwatch.store.vetting import LARGEST_NUMBER, vetted, vetted_call, vetted_ledger

FORMAT = 1
MAX_FILE_BYTES = 512 << 20
_MAX_UNPACKED_BYTES = 2 << 30
_MAX_LINE_BYTES = 128 << 20
# The history keeps a session in one piece. No real one reaches these within the limit on its line.
_MAX_CALLS, _MAX_MODELS, _MAX_PAGES_BYTES = 1_000_000, 1_000, 40 << 20
_CHUNK_BYTES = 128 << 10
_OPENING = b'{"ctxwatch_export":'
_LONGEST_HEADER = 4_096
_LEDGER, _CALL, _READING = Decoder(Ledger), Decoder(Call), Decoder(PlanReading)


class _Header(Struct):
    """The first line. Each after it has a ledger and its calls, and the last has the plan readings."""

    ctxwatch_export: int
    ledgers: Annotated[int, Meta(ge=0, le=LARGEST_NUMBER)] = 0


def write_export(
    file: BinaryIO, ledgers: Iterable[Ledger], count: int, readings: Sequence[PlanReading]
) -> int:
    """Write an export. Returns the number of plan readings, with those that the ledgers brought."""
    by_slot = {reading.slot: reading for reading in readings}
    encode = msgspec.json.Encoder().encode
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as lines:
        lines.write(encode(_Header(FORMAT, count)) + b"\n")
        for ledger in ledgers:
            by_slot |= ledger.readings
            lasting = unpack(pack(ledger))  # what the history keeps, so none of the user's words
            lines.write(encode((replace(lasting, calls=CallLog()), list(lasting.calls))) + b"\n")
        lines.write(encode(list(by_slot.values())) + b"\n")
    return len(by_slot)


def is_export(file: BinaryIO) -> bool:
    try:
        return gzip.GzipFile(fileobj=file).read(len(_OPENING)) == _OPENING
    except (OSError, EOFError, zlib.error):
        return False


def read_export(file: BinaryIO, staging: Staging, progress: Callable[[float], None]) -> None:
    """Check an export as it is read into `staging`. `progress` gets the share that is done.

    Raises `ValueError`, with the cause in the user's terms.
    """
    unzipped = gzip.GzipFile(fileobj=file)
    try:
        opening = unzipped.readline(_LONGEST_HEADER)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        opening = b""
    if not opening.startswith(_OPENING):
        raise ValueError("not a file from `ctxwatch history --export`, or its start is damaged")
    try:
        header = msgspec.json.decode(opening, type=_Header)
        if header.ctxwatch_export > FORMAT:
            formats = f"format {header.ctxwatch_export}; this one reads up to {FORMAT}"
            raise ValueError(f"it is from a newer ctxwatch ({formats})")
        progress(0)
        _check_size(unzipped)
        unzipped.seek(len(opening))
        _stage(JsonStream(_chunks(unzipped), uncut="withdrawn"), header.ledgers, staging, progress)
    except EOFError:
        raise ValueError("it is cut short; copy it again") from None
    except TooLongError:
        raise _over_limit(f"{MAX_VALUE_LENGTH >> 20} MB for a call, or for all but its calls") from None
    except (gzip.BadGzipFile, zlib.error, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"it is damaged ({str(error)[:80]}); export it again") from None


def _chunks(unzipped: gzip.GzipFile) -> Iterator[bytes]:
    return iter(partial(unzipped.read, min(_CHUNK_BYTES, _MAX_LINE_BYTES)), b"")


def _check_size(unzipped: gzip.GzipFile) -> None:
    """Unpack it all without decoding any, so that a file that is too large or damaged is refused quickly."""
    line_bytes = 0
    for chunk in _chunks(unzipped):
        end = chunk.find(b"\n")
        line_bytes += len(chunk) if end < 0 else end
        if line_bytes > _MAX_LINE_BYTES:
            raise _over_limit(f"{_MAX_LINE_BYTES >> 20} MB")
        if unzipped.tell() > _MAX_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to over the limit of {_MAX_UNPACKED_BYTES >> 30} GB")
        if end >= 0:
            line_bytes = len(chunk) - chunk.rfind(b"\n") - 1


def _stage(stream: JsonStream, ledgers: int, staging: Staging, progress: Callable[[float], None]) -> None:
    for done in range(1, ledgers + 1):
        staging.add_ledger(pack(_next_ledger(stream, staging)))
        progress(done / ledgers)
    staging.add_readings(map(vetted, stream.items(_READING)))
    stream.expect("")


def _next_ledger(stream: JsonStream, staging: Staging) -> Ledger:
    """Read a ledger. Its call log is built here, so nothing in the file can make it disagree with itself."""
    stream.expect("[")
    ledger = vetted_ledger(replace(stream.value(_LEDGER), calls=CallLog()))
    stream.expect(",")
    log, pages_bytes = ledger.calls, 0
    for call in staging.distinct(_calls(stream)):
        log.append(call)
        if log.pages and len(log) % PAGE_CALLS == 0:
            pages_bytes += len(log.pages[-1].calls)
        if pages_bytes > _MAX_PAGES_BYTES:
            raise _over_limit(f"{_MAX_PAGES_BYTES >> 20} MB when compressed")
        if len(log.models) > _MAX_MODELS:
            raise _over_limit(f"{_MAX_MODELS:,} models")
    stream.expect("]")
    return ledger


def _calls(stream: JsonStream) -> Iterator[Call]:
    for count, call in enumerate(stream.items(_CALL), 1):
        if count > _MAX_CALLS:
            raise _over_limit(f"{_MAX_CALLS:,} calls")
        yield vetted_call(call)


def _over_limit(limit: str) -> ValueError:
    return ValueError(f"a session in it is over the limit of {limit}")
