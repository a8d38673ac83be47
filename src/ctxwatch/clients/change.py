"""Describes, makes and reverses a change to one key in a client's parsed settings. No file is touched."""

import json
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from ctxwatch.clients.settings_file import table
from ctxwatch.clients.syntax import SettingsTable

Keys = tuple[str, ...]  # a key, after the tables that hold it


class Added(Struct, frozen=True):
    """A new value for a list that means: keep the items already there, and add these."""

    items: list[Any]
    to: list[Any] | None = None  # the items that stay, if not all do


class Change(Struct, frozen=True):
    """One key's value before and after a change. Either is `UNSET` where the key is absent."""

    keys: Keys
    before: Any = UNSET
    after: Any = UNSET
    new_tables: int = 0  # how many of the innermost tables around the key were made for it
    added: list[Any] = []  # the items that a list gained. Its other items are not ours


def value_at(values: SettingsTable, keys: Keys) -> Any:
    return table(values, *keys[:-1]).get(keys[-1], UNSET)


def with_value(values: SettingsTable, keys: Keys, value: object) -> SettingsTable:
    """Return a copy with the key set, or removed if `value` is `UNSET`."""
    holder = changed = deepcopy(values)
    if value is UNSET:
        table(changed, *keys[:-1]).pop(keys[-1], None)
        return changed
    for key in keys[:-1]:
        holder = holder.setdefault(key, {})
    holder[keys[-1]] = value
    return changed


def change_to(values: SettingsTable, keys: Keys, value: object) -> Change:
    """Describe setting a key, or raise `ValueError` if something other than a table is in the way."""
    holders = [value_at(values, keys[:depth]) for depth in range(1, len(keys))]
    for key, holder in zip(keys, holders, strict=False):
        if holder is not UNSET and not isinstance(holder, dict):
            raise ValueError(f'"{key}" is not a JSON object')
    before, new_tables = value_at(values, keys), holders.count(UNSET)
    if not isinstance(value, Added):
        return Change(keys, before, value, new_tables)
    if not isinstance(held := [] if before is UNSET else before, list):
        raise ValueError(f'"{keys[-1]}" is not a list')
    held = held if value.to is None else value.to
    added = [item for item in value.items if item not in held]
    return Change(keys, before, held + added, new_tables, added)


def without_others(change: Change) -> Change:
    """Leave out a list's other items. Undoing does not need them, and they can hold the user's secrets."""
    if not change.added:
        return change
    return replace(change, before=UNSET if change.before is UNSET else [], after=change.added)


def substance(changes: Iterable[Change]) -> set[tuple[str, Keys, str]]:
    """Return the single values and list items that go ("-") or come ("+"), whatever is around them."""
    found = set[tuple[str, Keys, str]]()
    for change in changes:
        before, after = set(_leaves(change.keys, change.before)), set(_leaves(change.keys, change.after))
        found |= {("-", *leaf) for leaf in before - after} | {("+", *leaf) for leaf in after - before}
    return found


def _leaves(keys: Keys, value: object) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves((*keys, key), inner)
    elif value is not UNSET:
        for item in value if isinstance(value, list) else [value]:
            yield keys, json.dumps(item, sort_keys=True, default=str)


def stands(values: SettingsTable, change: Change) -> bool:
    """Tell whether the key still holds what the change wrote. For a list, any one added item is enough."""
    value = value_at(values, change.keys)
    if change.added:
        return isinstance(value, list) and any(item in value for item in change.added)
    return bool(value == change.after)


def is_taken_back(values: SettingsTable, change: Change) -> bool:
    return not stands(values, change) if change.added else value_at(values, change.keys) == change.before


def reversal(values: SettingsTable, change: Change) -> tuple[Keys, object] | None:
    """Return the key and value that take `change` back, or None if the key no longer holds what it wrote."""
    if not stands(values, change):
        return None
    keys = change.keys
    if change.added:
        others = [item for item in value_at(values, keys) if item not in change.added]
        if others or change.before is not UNSET:
            return keys, others
    for _ in range(change.new_tables):
        if len(value_at(values, keys[:-1])) == 1:  # a table that has gained other keys stays
            keys = keys[:-1]
    return keys, change.before
