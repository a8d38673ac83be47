"""Turns a ledger into the two forms that the history stores: a small manifest, and the packed whole."""

import zlib
from functools import lru_cache
from sys import intern
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.ledger.call import SHORT_WINDOW
from ctxwatch.ledger.call_log import CallLog
from ctxwatch.ledger.ending import NO_ENDING
from ctxwatch.ledger.ledger import Ledger, LedgerInfo

_decode = msgspec.msgpack.Decoder(Ledger).decode
_NO_CALLS = CallLog()
_EMPTY: dict[str, Any] = {}  # nothing changes a manifest once it is made
_COMPACTIONS_LOOKED_AT = 8


class LimitSeen(Struct, array_like=True, frozen=True, gc=False):
    """A session's latest evidence of the context size at which its client compacts, for one model."""

    model: str
    at: float
    compacted_at: int | None  # the size of an automatic compaction; None for a context over the short window


class Manifest(Struct, array_like=True, frozen=True, gc=False):
    """A small description of a ledger: its info, a hash of each call's key, and a checksum of its contents.

    With manifests alone, sessions can be listed, changes noticed and copied calls suspected, so a ledger's
    calls are unpacked only when they must be priced.
    """

    info: LedgerInfo
    call_hashes: bytes  # four bytes for each call, in order
    version: int  # a checksum of all that the history keeps of the ledger
    models: tuple[str, ...] = ()
    window: int | None = None  # the model's context window, if the transcript gives it
    limits_seen: tuple[LimitSeen, ...] = ()


def manifest_of(ledger: Ledger) -> Manifest:
    """Make a ledger's manifest. It unpacks no call, so a long session can have a new one at every call."""
    info, calls = replace(ledger.info, versions=list(ledger.info.versions)), ledger.calls
    latest_prompt = [len(ledger.typed_at), *ledger.typed_at[-1:]]
    version = zlib.crc32(_encode_for_history(ledger, _NO_CALLS, latest_prompt), calls.checksum())
    return Manifest(
        info, bytes(calls.call_hashes), version, tuple(calls.models), ledger.window, _limits_seen(ledger)
    )


def compact(manifest: Manifest) -> Manifest:
    """Make a newly decoded manifest share equal values with other manifests, to save a third of its size."""
    info = manifest.info
    info.agent, info.cwd = intern(info.agent), intern(info.cwd)
    info.repository, info.remote = intern(info.repository), intern(info.remote)
    info.versions = _shared_list(*info.versions)
    info.closings, info.rebuilds = info.closings or _shared_list(), info.rebuilds or _shared_list()
    info.client_totals, info.providers = info.client_totals or _EMPTY, info.providers or _EMPTY
    return replace(manifest, models=_shared_tuple(manifest.models))


@lru_cache(maxsize=1024)
def _shared_list(*items: Any) -> list[Any]:
    return list(items)


@lru_cache(maxsize=1024)
def _shared_tuple(items: tuple[str, ...]) -> tuple[str, ...]:
    return items


def pack(ledger: Ledger) -> bytes:
    """Encode all that the history keeps: counts and names, and none of the user's words."""
    return _encode_for_history(ledger, ledger.calls.sealed(), ledger.typed_at)


def unpack(packed: bytes) -> Ledger:
    """Decode a packed ledger. Raises `ValueError` if the bytes are not a ledger."""
    ledger = _decode(packed)
    return replace(ledger, calls=ledger.calls.unsealed())


def _encode_for_history(ledger: Ledger, calls: CallLog, typed_at: list[float]) -> bytes:
    info, streaks = ledger.info.lasting(), ledger.streaks.lasting()
    lasting = replace(ledger, info=info, streaks=streaks, ending=NO_ENDING, order=None)
    return msgspec.msgpack.encode(replace(lasting, calls=calls, typed_at=typed_at, readings={}, scheduled=[]))


def _limits_seen(ledger: Ledger) -> tuple[LimitSeen, ...]:
    if ledger.info.parent_id:
        return ()
    seen = {model: LimitSeen(model, at, None) for model, at in ledger.calls.long_at.items()}
    for event in ledger.compactions[-_COMPACTIONS_LOOKED_AT:]:
        if event.automatic and event.tokens_before and event.model:
            # The next cycle passes the short window again on its way to a limit above that.
            long_at = ledger.calls.long_at.get(event.model, 0)
            is_outgrown = event.tokens_before <= SHORT_WINDOW and event.at < long_at
            if not is_outgrown:
                seen[event.model] = LimitSeen(event.model, event.at, event.tokens_before)
    return tuple(seen.values())
