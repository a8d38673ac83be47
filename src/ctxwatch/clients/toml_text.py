"""Sets or removes one key in the text of a TOML file, and leaves every other line alone.

tomlkit only spells single statements. Given the whole file, it would part a comment from its table.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import tomlkit
from msgspec import UNSET, Struct

from ctxwatch.clients.change import Keys


class _Statement(Struct, frozen=True):
    """One line of the file, or all the lines of a value that has several."""

    kind: Literal["blank", "comment", "header", "pair"]
    text: str
    table: Keys  # the table that it is in, or opens
    keys: Keys = ()  # the whole path of what it defines


def with_value(text: str, keys: Keys, value: object) -> str:
    """Return valid `text` with the key at the path `keys` set to `value`, or removed if that is `UNSET`."""
    if text and not text.endswith("\n"):
        newline = "\r\n" if "\r\n" in text else "\n"
        return re.sub(r"\r?\n\Z", "", with_value(text + newline, keys, value))
    statements = list(_statements(text))
    texts = [statement.text for statement in statements]
    for index, statement in enumerate(statements):
        is_holder = statement.kind == "pair" and _is_within(keys, statement.keys)
        if is_holder and (value is not UNSET or keys != statement.keys):
            texts[index] = _changed(statement.text, keys[len(statement.table) :], value)
            return "".join(texts)
    return _removed(statements, keys) if value is UNSET else _inserted(statements, keys, value)


def _statements(text: str) -> Iterator[_Statement]:
    table: Keys = ()
    pending = ""
    for line in re.findall(r".*\n", text):
        pending += line
        if (keys := _defined_by(pending)) is None:
            continue
        if not keys:
            yield _Statement("comment" if pending.strip() else "blank", pending, table)
        elif pending.lstrip().startswith("["):
            table = keys
            yield _Statement("header", pending, table, table)
        else:
            names = (_defined_by(f"{pending[: sign.start()]}= 0") for sign in re.finditer("=", pending))
            yield _Statement("pair", pending, table, table + next(filter(None, names)))
        pending = ""


def _defined_by(statement: str) -> Keys | None:
    """Return the path of the first key that a statement sets, or None if it is not a whole statement."""
    with suppress(tomllib.TOMLDecodeError):
        keys, inner = [], tomllib.loads(statement)
        while isinstance(inner, dict) and inner:
            key, inner = next(iter(inner.items()))
            keys.append(key)
        return tuple(keys)
    return None


def _is_within(keys: Keys, outer: Keys) -> bool:
    return keys[: len(outer)] == outer


def _changed(pair: str, keys: Keys, value: object) -> str:
    document = tomlkit.parse(pair)
    holder: Any = document
    for key in keys[:-1]:
        holder = holder.setdefault(key, {})
    if value is UNSET:
        holder.pop(keys[-1], None)
    elif type(value) is int and re.search(r"=\s*\d+_\d", pair):  # digits stay grouped
        holder[keys[-1]] = tomlkit.value(f"{value:_}")
    else:
        holder[keys[-1]] = value
    return tomlkit.dumps(document)


def _inserted(statements: list[_Statement], keys: Keys, value: object) -> str:
    """Add a key right after the last one of its table, since any comment below is about what follows."""
    table = max((each.table for each in statements if _is_within(keys[:-1], each.table)), key=len, default=())
    holder = tomlkit.array()  # in which a table is spelt on one line
    holder.append(value)
    line = f"{tomlkit.key(keys[len(table) :]).as_string()} = {holder.as_string()[1:-1]}\n"
    defining = [index for index, each in enumerate(statements) if each.keys]
    if own := [index for index in defining if statements[index].table == table]:
        at = own[-1] + 1
    elif defining:
        at, line = defining[0], f"{line}\n"
        while at and _is_about_next(statements[at - 1]):
            at -= 1
    else:
        at = len(statements)
    texts = [statement.text for statement in statements]
    return "".join([*texts[:at], line, *texts[at:]])


def _removed(statements: list[_Statement], keys: Keys) -> str:
    """Take out a key or a table, and the blank line that `_inserted` puts after a file's first key."""
    gone = {index for index, each in enumerate(statements) if _is_within(each.keys, keys)}
    match [index for index, each in enumerate(statements) if each.keys and not each.table]:
        case [only] if only in gone and not (only and _is_about_next(statements[only - 1])):
            gone |= {only + 1 for each in statements[only + 1 : only + 2] if each.kind == "blank"}
    return "".join(each.text for index, each in enumerate(statements) if index not in gone)


def _is_about_next(statement: _Statement) -> bool:
    return statement.kind == "comment" and not statement.text.startswith("#:")  # as `#:schema` is not
