"""The seam: everything that ctxwatch needs to know about one agent."""

from abc import ABC, abstractmethod
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Self, TypeVar

import msgspec
from msgspec import Meta, Struct

from ctxwatch.ledger.call import LAST_PLAUSIBLE_TIME, MAX_TOKENS
from ctxwatch.ledger.dialect import Client, Dialect, IdleCompaction
from ctxwatch.ledger.ledger import Ledger

T = TypeVar("T")

_REMEMBERED_USES = 128
_IMAGE_CHARACTERS = 6_000  # an image takes about 1,500 tokens, whatever its size on disk
CHARACTERS_PER_TOKEN = 4

Count = Annotated[int, Meta(ge=0, le=MAX_TOKENS)] | None


class LaterLine(Exception):  # noqa: N818 - not an error: reading resumes at this line
    """The line is stamped after the time to read up to."""


class Decoder(Struct):
    """Reads one file's lines into its ledger. Being a Struct, it can be saved between any two lines."""

    ledger: Ledger
    with_items: bool = True  # if not, a decoder may save time by leaving out what entered the context

    @classmethod
    def start(cls, path: str) -> Self:
        raise NotImplementedError

    def feed(self, line: bytes, until: float) -> None:
        """Take one line, or change nothing and raise `LaterLine`, `ValueError` or `RecursionError`."""
        raise NotImplementedError

    def time_of(self, stamp: datetime | None, until: float) -> float:
        if stamp is None:
            return self.ledger.heading.last_at
        at = (stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)).timestamp()
        if not 0 <= at < LAST_PLAUSIBLE_TIME:
            raise ValueError("the timestamp is out of range")
        if at > until:
            raise LaterLine
        return at


class Place(Struct, frozen=True, gc=False):
    """What a path suggests about a file. It decides what to open; the contents decide the rest."""

    session: str  # the file's own session, or the one whose folder it is in
    scope: str  # a session's subagents share this with it
    may_assist: bool  # it could be a subagent's file


class Root(Struct, frozen=True):
    """Somewhere to look for transcripts."""

    path: str
    recursive: bool = True
    prefix: str = ""
    helpers_only: bool = False  # searched for the subagents of a file that was named outright


class Agent(ABC):
    dialect: ClassVar[Dialect]
    decoder: ClassVar[type[Decoder]]

    @abstractmethod
    def default_folders(self) -> list[str]: ...

    @abstractmethod
    def place(self, folder: str, name: str) -> Place | None:
        """None if the name is not that of one of this agent's transcripts."""

    @abstractmethod
    def neighbours(self, path: str) -> list[Root]:
        """Where the subagents of the transcript at `path` would be."""

    def recognises(self, first_line: bytes) -> bool:
        """Whether a file is this agent's, whatever it has been renamed to."""
        return False

    def home_of(self, folder: str) -> str | None:
        """The client's own folder, given one that holds its transcripts."""
        return None

    def clients(self, home: str) -> dict[str, Client]:
        """The running clients, by session id."""
        return {}

    def describe_subagent(self, path: str) -> str | None:
        """A better name for a subagent than its first prompt."""
        return None

    def idle_compaction(self, home: str | None, version: str) -> IdleCompaction | None:
        return None


class _Typed(Struct):
    type: object = None


def type_of(json: bytes | msgspec.Raw) -> object:
    """The `type` of an object whose other fields did not fit, to tell damage from a kind that we ignore."""
    return msgspec.json.decode(json, type=_Typed).type


def length_of(content: object) -> int:
    """The characters that the model saw of some text, or of blocks however nested."""
    if isinstance(content, str):
        return len(content)
    length, parts = 0, [content]
    for part in parts:
        match part:
            case str():
                length += len(part)
            case list():
                parts += part
            case {"type": "image" | "input_image" | "document"}:
                length += _IMAGE_CHARACTERS
            case dict():
                parts.append(part.get("text") or part.get("content"))
    return length


def remember(memo: dict[str, T], key: str, value: T, most: int = _REMEMBERED_USES) -> None:
    """Past `most` entries the oldest goes, since the line that would claim it may never come."""
    memo[key] = value
    if len(memo) > most:
        del memo[next(iter(memo))]


def text_of(value: object) -> str:
    """For optional labels, where a value of another type should not cost the whole line."""
    return value if isinstance(value, str) else ""
