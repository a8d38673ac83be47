"""Checks imported sessions as strictly as transcripts, since every report will read them.

Overlong names are cut, and numbers out of range are refused.
"""

import zlib
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import fields

from ctxwatch.ledger.call import LABEL_LENGTH, LAST_PLAUSIBLE_TIME, PATH_LENGTH, Call
from ctxwatch.ledger.call_log import HASH_BYTES
from ctxwatch.ledger.ledger import Ledger

T = TypeVar("T")

LARGEST_NUMBER = 2**53
_PATHS = ("path", "cwd", "repository", "remote", "login")
_IDS = ("id", "parent_id", "key")
_LONGEST_PATH = 2 * PATH_LENGTH
_CALL_TEXTS = [field.name for field in fields(Call) if field.type is str]
_texts_of = attrgetter(*_CALL_TEXTS)
_numbers_of = attrgetter(*(field.name for field in fields(Call) if field.type in (int, float, int | None)))


def vetted(value: T, name: str = "") -> T:
    """Cut every name in a newly decoded value to length. A number out of range raises `ValidationError`."""
    if not value:
        return value
    found: Any = value
    if isinstance(value, str):
        found = _cut(value, name)
    elif isinstance(value, int | float):
        if not 0 <= value <= (LAST_PLAUSIBLE_TIME if isinstance(value, float) else LARGEST_NUMBER):
            raise msgspec.ValidationError(f"{name} is out of range")
    elif isinstance(value, Struct):
        found = type(value)(*[vetted(getattr(value, field), field) for field in value.__struct_fields__])
    elif isinstance(value, dict):
        found = {vetted(key, name): vetted(member, name) for key, member in value.items()}
    elif isinstance(value, list | tuple):
        found = type(value)(vetted(member, name) for member in value)
    return found  # type: ignore[no-any-return]


def vetted_ledger(ledger: Ledger) -> Ledger:
    if not all(rebuild.first_context for rebuild in ledger.info.rebuilds):  # it is a divisor
        raise msgspec.ValidationError("first_context is out of range")
    if len(ledger.withdrawn) % HASH_BYTES:
        raise msgspec.ValidationError("withdrawn is cut short")
    return vetted(ledger)


def vetted_call(call: Call) -> Call:
    """Vet a call without visiting each field, since an export can hold millions."""
    numbers = _numbers_of(call)
    if (
        min(filter(None, numbers), default=0) < 0
        or max(filter(None, numbers), default=0) > LAST_PLAUSIBLE_TIME
    ):
        raise msgspec.ValidationError("a call has a count or a time out of range")
    if max(map(len, _texts_of(call))) > LABEL_LENGTH:
        for name in _CALL_TEXTS:
            setattr(call, name, _cut(getattr(call, name), name))
    return call.without_content()


def _cut(text: str, name: str) -> str:
    if name in _IDS and len(text) > PATH_LENGTH:  # the checksum keeps two long ones apart
        return f"{text[:LABEL_LENGTH]}{zlib.crc32(text.encode()):08x}"
    return text if name in _IDS else text[: _LONGEST_PATH if name in _PATHS else LABEL_LENGTH]
