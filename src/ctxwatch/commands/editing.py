"""Changing one key in a client's settings: shown first, agreed to, backed up, and all else left as it is."""

import glob
import json
import os
import re
import stat
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ctxwatch.errors import UserError
from ctxwatch.system.drafts import written_privately
from ctxwatch.system.files import read_small, tilde
from ctxwatch.text import clean

_BYTE_ORDER_MARK = "\ufeff"
_BETWEEN_TOKENS = re.compile(r"[\s,:]*")
_UNTOUCHED = "Nothing was changed."


def read_settings(path: str) -> dict[str, Any]:
    """A JSON or TOML file's keys. A missing file has none, and one that cannot be parsed is an error."""
    return _parse(path, _text(path))


def change_setting(path: str, key: str, value: object, agreed: bool, within: tuple[str, ...] = ()) -> bool:
    """Sets a key, or removes it if `value` is None. Returns whether the user let it.

    `within` names the JSON objects that hold the key. Those that are missing are made.
    """
    old = _value(path, read_settings(path), key, within)
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise UserError(f"{tilde(path)} is read-only. {_UNTOUCHED}")
    print(clean(f"In {tilde(path)}, under {' > '.join(within)}:" if within else f"In {tilde(path)}:"))
    for sign, shown in (("-", old), ("+", value)):
        if shown is not None:
            print(f"  {sign} {clean(_spelling(path, key, shown))}")
    if not (agreed or _ask()):
        print(_UNTOUCHED)
        return False
    before = _text(path)  # read again, since the client may have saved while the question was open
    try:
        backup = _replace(path, before, _edited(path, before, key, value, within))
    except OSError as error:
        raise UserError(f"cannot write {tilde(path)}: {error.strerror}. {_UNTOUCHED}") from None
    print(f"Done. The file as it was: {clean(tilde(backup))}" if backup else "Done.")
    return True


def changed_at(path: str, key: str, value: object, within: tuple[str, ...] = ()) -> float:
    """When ctxwatch gave the key this value. If it did not, the file has held it since it was last saved."""
    if _value(path, read_settings(path), key, within) == value:
        for backup in _backups(path):
            with suppress(UserError):
                if _value(path, _parse(path, _text(backup)), key, within) != value:
                    return os.path.getmtime(backup)
    return os.path.getmtime(path)


def earlier_settings(path: str) -> Iterator[dict[str, Any]]:
    """What the file held before each of ctxwatch's changes, latest first."""
    for backup in _backups(path):
        with suppress(UserError):
            yield _parse(path, _text(backup))


def _value(path: str, values: dict[str, Any], key: str, within: tuple[str, ...]) -> object:
    for outer in within:
        if not isinstance(values := values.get(outer, {}), dict):
            raise UserError(f'{tilde(path)}: "{clean(outer)}" is not a JSON object. {_UNTOUCHED}')
    return values.get(key)


def _backups(path: str) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(path)}.ctxwatch-*.bak"), reverse=True)


def _ask() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise UserError(f"there is no terminal to ask at, so add --yes to make this change. {_UNTOUCHED}")
    try:
        return input("Make this change? [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def _is_toml(path: str) -> bool:
    return path.endswith(".toml")


def _spelling(path: str, key: str, value: object) -> str:
    written = json.dumps(value, ensure_ascii=False, default=str)
    return f"{key} = {written}" if _is_toml(path) else f'"{key}": {written}'


def _text(path: str) -> str:
    try:
        return read_small(path).decode()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise UserError(f"cannot read {tilde(path)}: {error.strerror}. {_UNTOUCHED}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{tilde(path)}, line {line}: not UTF-8 text. {_UNTOUCHED}") from None


def _parse(path: str, text: str) -> dict[str, Any]:
    text = text.removeprefix(_BYTE_ORDER_MARK)
    try:
        values = tomllib.loads(text) if _is_toml(path) else json.loads(text if text.strip() else "{}")
    except json.JSONDecodeError as error:
        raise UserError(
            f"{tilde(path)}, line {error.lineno}: not valid JSON ({error.msg}). {_UNTOUCHED}"
        ) from None
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}")
        raise UserError(f"{tilde(path)} cannot be parsed: {cause}. {_UNTOUCHED}") from None
    if not isinstance(values, dict):
        raise UserError(f"{tilde(path)}, line 1: not a JSON object. {_UNTOUCHED}")
    return values


def _edited(path: str, text: str, key: str, value: object, within: tuple[str, ...]) -> str:
    _value(path, _parse(path, text), key, within)
    body = text.removeprefix(_BYTE_ORDER_MARK)
    edited = _edited_toml(body, key, value) if _is_toml(path) else _edited_json(body, (*within, key), value)
    if "\r\n" in body:
        edited = re.sub(r"(?<!\r)\n", "\r\n", edited)
    return text.removesuffix(body) + edited


def _edited_toml(text: str, key: str, value: object) -> str:
    import tomlkit  # it keeps comments and order, and nothing else needs it

    document = tomlkit.parse(text)
    if value is None:
        document.pop(key, None)
    else:
        document[key] = value
    return tomlkit.dumps(document)


def _edited_json(text: str, keys: tuple[str, ...], value: object) -> str:
    """Rewrites only the one member, so that the file's layout survives and its diff is small."""
    text = text if text.strip() else "{}\n"
    opening = text.index("{") + 1
    members, end = _members(text, opening)
    key, inner = keys[0], keys[1:]
    if inner and (holder := dict(members).get(key)):
        _, name_end = json.JSONDecoder().raw_decode(holder, _next_token(holder, 0))
        if json.loads(holder[_next_token(holder, name_end) :]):
            edited = holder[:name_end] + _edited_json(holder[name_end:], inner, value)
            listed = (edited if member is holder else member for _, member in members)
            return text[:opening] + ",".join(listed) + text[end:]
    for outer in reversed(inner):
        value = {outer: value}
    lead = members[0][1].partition('"')[0] if members else "\n  "
    kept = [member for name, member in members if name != key]
    if value is not None:
        indent = lead.rpartition("\n")[2] if "\n" in lead else None
        written = json.dumps(value, ensure_ascii=False, indent=indent).replace("\n", f"\n{indent}")
        place = next((number for number, (name, _) in enumerate(members) if name == key), len(kept))
        kept.insert(place, f"{lead}{json.dumps(key, ensure_ascii=False)}: {written}")
    closing = text[end:] if members and kept else ("\n" if kept else "") + text[end:].lstrip()
    return text[:opening] + ",".join(kept) + closing


def _members(text: str, start: int) -> tuple[list[tuple[str, str]], int]:
    """Each key of a valid object, with its member's text from the comma before it; and where they end."""
    members: list[tuple[str, str]] = []
    decode, end = json.JSONDecoder().raw_decode, start
    while text[at := _next_token(text, end)] != "}":
        start = text.index(",", end) + 1 if members else end
        name, at = decode(text, at)
        _, end = decode(text, _next_token(text, at))
        members.append((name, text[start:end]))
    return members, end


def _next_token(text: str, at: int) -> int:
    return gap.end() if (gap := _BETWEEN_TOKENS.match(text, at)) else at


def _replace(path: str, before: str, after: str) -> str | None:
    """Writes through a link, and all at once. Returns the backup, if there was a file to back up."""
    target = os.path.realpath(path)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if not os.path.exists(target):
        _write(target, after, None)
        return None
    found, stamp = os.stat(target), time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    names = (f"{path}.ctxwatch-{stamp}-{number:02}.bak" for number in range(1, 100))
    backup = next(name for name in names if not os.path.lexists(name))
    _write(backup, before, found)
    _write(target, after, found)
    return backup


def _write(path: str, text: str, like: os.stat_result | None) -> None:
    with written_privately(path) as file:
        file.write(text.encode(errors="backslashreplace"))  # a lone surrogate becomes a JSON escape
        if like and hasattr(os, "fchown"):  # Windows has neither owners nor modes of this kind
            with suppress(PermissionError):
                os.fchown(file.fileno(), like.st_uid, like.st_gid)
            os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
