"""Keeps the fields that a newer ctxwatch gave a stored ledger, when this one writes the ledger again."""

import zlib
from typing import Any

import msgspec
from msgspec import Struct

from ctxwatch.ledger.call import Call
from ctxwatch.ledger.call_log import CallLog
from ctxwatch.ledger.ledger import Compaction, Ledger, LedgerInfo

_decode, _encode = msgspec.msgpack.decode, msgspec.msgpack.encode
_CALL_FIELDS = len(Call.__struct_fields__)


def with_newer_fields(packed: bytes, stored: bytes) -> bytes:
    """Return `packed`, which is to replace `stored`, with the fields of `stored` that are unknown here."""
    old, new = _decode(stored), _decode(packed)
    kept = _copy_unknown(old, new, Ledger) | _copy_unknown(old["heading"], new["heading"], LedgerInfo)
    events = {event["at"]: event for event in old.get("compactions", ())}
    for event in new.get("compactions", ()):
        kept |= _copy_unknown(events.get(event["at"], {}), event, Compaction)
    if extra := old["calls"][len(CallLog.__struct_fields__) :]:
        new["calls"] += extra
        kept = True
    kept |= _copy_call_fields(old["calls"][0], new["calls"][0])
    return _encode(new) if kept else packed


def _copy_unknown(old: dict[str, Any], new: dict[str, Any], shape: type[Struct]) -> bool:
    unknown = {name: value for name, value in old.items() if name not in shape.__struct_encode_fields__}
    new.update(unknown)
    return bool(unknown)


def _copy_call_fields(old_pages: list[list[Any]], new_pages: list[list[Any]]) -> bool:
    """Copy the calls' unknown fields to the new pages, and return whether there were any.

    A page that has not changed has nothing to lose, which spares unpacking nearly all of them.
    """
    unchanged = {page[0] for page in new_pages}
    replaced = (call for page in old_pages if page[0] not in unchanged for call in _calls_in(page))
    extras = {call[0]: call[_CALL_FIELDS:] for call in replaced if len(call) > _CALL_FIELDS}
    for page in new_pages if extras else ():
        calls = [call[:_CALL_FIELDS] + extras.get(call[0], call[_CALL_FIELDS:]) for call in _calls_in(page)]
        page[0] = zlib.compress(_encode(calls), 1)
        page[3] = zlib.crc32(page[0])
    return bool(extras)


def _calls_in(page: list[Any]) -> Any:
    return _decode(zlib.decompress(page[0]))
