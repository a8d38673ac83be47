"""Sets or removes one key in the text of a JSON or JSONC file, and leaves every other character alone.

Offsets are found in a copy whose comments are replaced with spaces, so they hold for the original too.
"""

import json
import re

from msgspec import UNSET, Struct

from ctxwatch.clients.syntax import blank_comments, blank_trailing_commas

_SEPARATORS = re.compile(r"[\s,:]*")
_USUAL_INDENT = "  "


class _Member(Struct, frozen=True):
    """One `"name": value` of an object, or one item of a list, with its offsets in the text."""

    name: str | None
    value: object
    start: int
    value_start: int
    end: int
    comma: int | None  # the offset of the comma after it


class _Container(Struct, frozen=True):
    """A JSON object or list: its members, and the offsets of its brackets."""

    opening: int
    members: list[_Member]
    closing: int


def with_value(text: str, keys: tuple[str, ...], value: object) -> str:
    """Return valid `text` with the key at the path `keys` set to `value`, or removed if that is `UNSET`."""
    if not blank_comments(text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    return _edit(text, blank_comments(text).index("{"), keys, value)


def _edit(text: str, opening: int, keys: tuple[str, ...], value: object) -> str:
    container, name, inner = _container_at(text, opening), keys[0], keys[1:]
    # Of two members with one name, the last counts.
    member = next((member for member in reversed(container.members) if member.name == name), None)
    if member is None:
        for key in reversed(keys[1:]):
            value = value if value is UNSET else {key: value}
        return text if value is UNSET else _append(text, container, name, value)
    if inner:
        return _edit(text, member.value_start, inner, value)
    if value is UNSET:
        return _edit(_remove(text, container, member), opening, keys, UNSET)
    if isinstance(value, dict) and isinstance(member.value, dict):
        # Member by member, so that the comments and the layout inside the object stay too.
        for key in value | member.value:
            text = _edit(text, member.value_start, (key,), value.get(key, UNSET))
        return text
    if isinstance(value, list) and isinstance(member.value, list):
        return _edit_list(text, member.value_start, value)
    if value == member.value and type(value) is type(member.value):
        return text
    return (
        text[: member.value_start] + _to_json(value, text, _indent(text, member.start)) + text[member.end :]
    )


def _edit_list(text: str, opening: int, wanted: list[object]) -> str:
    """Remove and append items, so that those which stay keep their comments and layout."""
    kept = 0
    while kept < len((container := _container_at(text, opening)).members):
        if wanted[kept : kept + 1] == [container.members[kept].value]:
            kept += 1
        else:
            text = _remove(text, container, container.members[kept])
    for item in wanted[kept:]:
        text = _append(text, _container_at(text, opening), None, item)
    return text


def _container_at(text: str, opening: int) -> _Container:
    with_commas = blank_comments(text)
    plain, decode = blank_trailing_commas(with_commas), json.JSONDecoder().raw_decode

    def skip_separators(offset: int) -> int:
        return gap.end() if (gap := _SEPARATORS.match(plain, offset)) else offset

    members, start = [], skip_separators(opening + 1)
    while plain[start] not in "}]":
        name, name_end = decode(plain, start) if plain[opening] == "{" else (None, start)
        value, end = decode(plain, skip_separators(name_end))
        comma = with_commas.find(",", end, skip_separators(end))
        members.append(
            _Member(name, value, start, skip_separators(name_end), end, None if comma < 0 else comma)
        )
        start = skip_separators(end)
    return _Container(opening, members, start)


def _append(text: str, container: _Container, name: str | None, value: object) -> str:
    """Add a member after the last one and its comments, in the style of the last one."""
    end = len(text[: container.closing].rstrip())
    last = container.members[-1] if container.members else None
    outer = re.findall(r"[ \t]*", text[text.rfind("\n", 0, container.opening) + 1 : container.opening])[0]
    indent = _indent(text, last.start) if last else None
    if indent is None and (last is None or "//" in text[last.end : end]):
        indent = outer + _indent_unit(text)
    lead = " " if indent is None else f"\n{indent}"
    label = "" if name is None else f"{_to_json(name, text, None)}: "
    added = lead + label + _to_json(value, text, indent)
    if last is None:
        closing = (
            text[end:] if "\n" in text[end : container.closing] else f"\n{outer}{text[container.closing :]}"
        )
        return text[:end] + added + closing
    if last.comma is None:
        return f"{text[: last.end]},{text[last.end : end]}{added}{text[end:]}"
    return f"{text[:end]}{added},{text[end:]}"


def _remove(text: str, container: _Container, member: _Member) -> str:
    """Take out a member, one comma, and the member's line if nothing else is on it."""
    before, after = text[: member.start], text[member.end :]
    if member.comma is not None:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(container.members) > 1 and (comma := container.members[-2].comma) is not None:
        before = text[:comma] + text[comma + 1 : member.start]
    if len(before.rstrip()) == container.opening + 1 and after.lstrip().startswith(("}", "]")):
        return before.rstrip() + after.lstrip()
    if _indent(text, member.start) is None:
        return before + after.lstrip(" ") if before.endswith(("{", "[")) else before.rstrip(" ") + after
    if not after.partition("\n")[0].strip():
        return re.sub(r"\r?\n[ \t]*\Z", "", before) + after
    return before + after.lstrip(" ")


def _indent(text: str, offset: int) -> str | None:
    """Return the spaces before `offset` on its line, or None if something else is there too."""
    lead = text[text.rfind("\n", 0, offset) + 1 : offset]
    return None if lead.strip() else lead


def _indent_unit(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else _USUAL_INDENT


def _to_json(value: object, text: str, indent: str | None) -> str:
    """Write a value for a member that is indented by `indent`, or on one line if that is None."""
    unit = None if indent is None else _indent_unit(text)
    encoded = json.dumps(value, ensure_ascii=False, indent=unit).replace("\n", f"\n{indent}")
    return encoded.encode(errors="backslashreplace").decode()  # a lone surrogate becomes a JSON escape
