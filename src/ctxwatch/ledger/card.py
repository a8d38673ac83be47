"""A ledger's index card, by which sessions are listed and compared without opening their calls."""

import zlib
from collections.abc import Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.ledger.ledger import Heading, Ledger

_decode = msgspec.msgpack.Decoder(Ledger).decode


class Card(Struct, array_like=True, frozen=True, gc=False):
    heading: Heading
    marks: bytes  # as in `CallLog`
    version: int  # the checksum of the packed ledger
    models: tuple[str, ...] = ()
    window: int | None = None


def pack(ledger: Ledger) -> tuple[Card, bytes]:
    """The bytes are all that the history keeps: counts and names, and none of the user's words."""
    heading = replace(ledger.heading, versions=list(ledger.heading.versions))
    packed = msgspec.msgpack.encode(
        replace(ledger, heading=heading.lasting(), calls=ledger.calls.sealed(), readings={})
    )
    return Card(
        heading, bytes(ledger.calls.marks), zlib.crc32(packed), tuple(ledger.calls.models), ledger.window
    ), packed


def unpack(packed: bytes, version: int) -> Ledger:
    """Raises `ValueError` if the bytes are damaged."""
    if zlib.crc32(packed) != version:
        raise ValueError("a session's checksum does not match")
    ledger = _decode(packed)
    return replace(ledger, calls=ledger.calls.unsealed())


def families(headings: Mapping[str, Heading]) -> dict[str, list[str]]:
    """Each session's key, then those of its subagents. A subagent whose parent is missing stands alone."""
    keys = sorted(headings)
    by_id = {(headings[key].agent, headings[key].id): key for key in reversed(keys)}
    found: dict[str, list[str]] = {}
    for key in keys:
        line, heading = [key], headings[key]
        while (parent := by_id.get((heading.agent, heading.parent_id or ""))) and parent not in line:
            line.append(parent)
            heading = headings[parent]
        root = key if parent else line[-1]  # ledgers that name each other as parent all stand alone
        members = found.setdefault(root, [root])
        if key != root:
            members.append(key)
    return found
