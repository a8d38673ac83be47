"""A client's own settings, as data: where it will compact, and what to write to change that."""

from typing import Literal

from msgspec import Struct


class Limit(Struct, frozen=True):
    """A context size at which the client would compact, and what puts it there."""

    tokens: int
    source: str
    rank: Literal["stronger", "user", "default"]  # against the `Setting` that ctxwatch offers to write


class Setting(Struct, frozen=True):
    """A key in one of the client's files."""

    path: str  # as its owner would write it, with a tilde
    key: str
    value: float | str | dict[str, int]
    text: str  # the line to paste into that file
    command: str = ""  # what does the same from inside the client
    within: tuple[str, ...] = ()  # the JSON objects that hold the key, outermost first
