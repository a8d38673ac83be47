"""Sets or removes one key in the text of a TOML file. tomlkit keeps the comments and the layout."""

from typing import Any

import tomlkit
from msgspec import UNSET


def with_value(text: str, keys: tuple[str, ...], value: object) -> str:
    """Return valid `text` with the key at the path `keys` set to `value`, or removed if that is `UNSET`."""
    document = tomlkit.parse(text)
    holder: Any = document
    for key in keys[:-1]:
        if key not in holder and value is UNSET:
            return text
        holder = holder.setdefault(key, {})
    if value is UNSET:
        holder.pop(keys[-1], None)
    else:
        holder[keys[-1]] = value
    return tomlkit.dumps(document)
