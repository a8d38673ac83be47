"""Checks imported sessions as strictly as transcripts, since every report will read them.

Overlong names are cut, and numbers out of range are refused.
"""

import zlib
from operator import attrgetter
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, fields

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
        members = zip(astuple(value), value.__struct_fields__, strict=True)
        found = type(value)(*[member and vetted(member, field) for member, field in members])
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
    for number in _numbers_of(call):
        if number and not 0 < number <= LAST_PLAUSIBLE_TIME:
            raise msgspec.ValidationError("a call has a count or a time out of range")
    if len("".join(_texts_of(call))) > LABEL_LENGTH:  # or else none is too long
        for name in _CALL_TEXTS:
            setattr(call, name, _cut(getattr(call, name), name))
    return call.without_content()


def _cut(text: str, name: str) -> str:
    if name in _IDS and len(text) > PATH_LENGTH:  # the checksum keeps two long ones apart
        return f"{text[:LABEL_LENGTH]}{zlib.crc32(text.encode()):08x}"
    return text if name in _IDS else text[: _LONGEST_PATH if name in _PATHS else LABEL_LENGTH]
