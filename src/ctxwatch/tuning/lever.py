"""A lever is one way to spend less by changing a client's settings."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import ClassVar, Generic, Literal, Protocol, TypeVar

import msgspec
from msgspec import Struct

from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import PricedLedger
from ctxwatch.tuning.scope import Scope

# Make the change; it is made already; it is not worth making; there is too little history to tell.
Verdict = Literal["set", "held", "nothing", "unknown"]


class Client(Protocol):
    """What a lever may ask about one agent's client, as it is installed and set today."""

    @property
    def cwd(self) -> str:
        """The folder that ctxwatch runs in, or "" if it has gone."""

    def limits(self, cwd: str, model: str, window: int) -> list[Limit]:
        """List where it would compact such a session, strongest first. No `model` means any."""

    def limit_today(self, cwd: str, model: str, window: int) -> Limit | None:
        """Return the limit that the monitor would show, which also follows what recent sessions did."""

    def window(self, model: str, largest: int) -> int | None:
        """Return the model's window, given a session's largest context."""

    def limit_setting(self, tokens: int, provider: str, model: str) -> Setting | None: ...

    def lifetime(self) -> int | None:
        """Return the cache lifetime that the user has chosen, in seconds."""

    def lifetime_setting(self, seconds: int) -> Setting | None: ...


class Usage(Struct, frozen=True):
    """One agent's sessions in the period, and its client."""

    sessions: list[PastSession]
    client: Client


class Advice(Struct, frozen=True, kw_only=True):
    """What a lever makes of one agent's history. A subclass can add its evidence."""

    verdict: Verdict
    action: str = ""  # a sentence without its full stop: what to do, or what is right already
    saves_usd: float = 0.0  # by making the change, or by keeping what is held
    alternative: str = "The alternative"  # what something that is held is compared with
    keeps: Setting | None = None  # the setting that stands for what is held


Result = TypeVar("Result")
AdviceT = TypeVar("AdviceT", bound=Advice, covariant=True)
OwnAdvice = TypeVar("OwnAdvice", bound=Advice)


class Recommendation(Struct, Generic[AdviceT], frozen=True):
    """A lever's advice for one agent, with the period that it rests on and all that it would write."""

    lever: str
    dialect: Dialect
    scope: Scope
    advice: AdviceT
    changes: tuple[Setting, ...]
    is_applied: bool  # by `tune --apply`

    @property
    def command(self) -> str | None:
        """The command that makes the changes, if there is one."""
        return self.scope.command("tune", "--apply") if self.changes and self.is_applied else None


class Lever(ABC, Generic[Result, OwnAdvice]):
    """A setting whose effect is replayed on the history and then advised on.

    To add one, subclass this in a file of its own, and list it in `levers.py`.
    """

    name: ClassVar[str]
    is_applied: ClassVar[bool] = False  # whether `tune --apply` makes its changes
    result: type[Result]  # what `replay` returns: any type that msgspec can encode

    @abstractmethod
    def replay(self, priced: PricedLedger) -> Result | None:
        """Work out what the lever would have done to one ledger. The result is cached with its summary."""

    @abstractmethod
    def recommend(self, usage: Usage) -> OwnAdvice | None:
        """Weigh the `results` of the sessions against the client's settings. None means no advice."""

    @abstractmethod
    def changes(self, advice: OwnAdvice, client: Client) -> Iterable[Setting]:
        """List what to write, for advice whose verdict is "set"."""

    def results(self, sessions: Iterable[PastSession]) -> Iterator[tuple[PastSession, Result]]:
        """Yield each session whose main thread has a result, with that result."""
        decode = msgspec.msgpack.Decoder(self.result).decode
        for session in sessions:
            if saved := session.main.replays.get(self.name):
                yield session, decode(saved)
