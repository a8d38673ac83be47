"""A lever is one way to spend less by changing how a client is set."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Generic, Literal, Protocol, TypeVar

import msgspec
from msgspec import Struct

from ctxwatch.economics.step import Spend
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.ledger import LedgerInfo, Offer
from ctxwatch.ledger.setting import Extra, Forecast, Limit, LimitInputs, Setting
from ctxwatch.levers.scenario import Effect, RerunResult, Scenario
from ctxwatch.past.scope import Scope
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import PricedLedger, Summary
from ctxwatch.prices.book import PriceBook

LEAST_USD, _LEAST_CHANGE_SHARE = 5.0, 0.01  # what a change must save, cautiously: in dollars, and of the bill

# Make the change; it is made already; it is not worth making; there is too little history to tell.
Verdict = Literal["set", "held", "nothing", "unknown"]


class InstalledClient(Protocol):
    """What a lever may ask about one agent's client, as it is installed and set today.

    It fills in a situation's home, version and start-up context.
    """

    @property
    def cwd(self) -> str:
        """The folder that ctxwatch runs in, or "" if it has gone."""

    def limits(self, inputs: LimitInputs) -> list[Limit]:
        """List where it would compact such a session, strongest first. No model means any."""

    def limit_today(self, inputs: LimitInputs) -> Limit | None:
        """Return the limit that the monitor would show, which also follows what recent sessions did."""

    def window(self, inputs: LimitInputs, largest: int) -> int | None:
        """Return the model's window, given a session's largest context."""

    def limit_setting(self, tokens: int, provider: str, model: str) -> Setting | None: ...

    def lifetime(self, of_subagents: bool) -> int | None:
        """Return the cache lifetime that the user has chosen, in seconds."""

    def lifetime_setting(self, seconds: int, of_subagents: bool) -> Setting | None: ...

    def unused_extras(self, offers: Collection[Offer]) -> dict[Offer, Extra]:
        """Say what would take out each offer that no session has called, whatever the period and filters."""

    def has_guard(self) -> bool: ...


class Rerun(Protocol):
    def __call__(self, scenarios: Mapping[str, Scenario]) -> dict[str, RerunResult]:
        """Replay the period's calls of some ledgers, by their keys. It opens them, so ask for few."""


class Usage(Struct, frozen=True, kw_only=True):
    """One agent's sessions in the period, and its client."""

    sessions: list[PastSession]
    client: InstalledClient
    rerun: Rerun
    book: PriceBook
    until: float  # when the period ends
    as_model: str | None
    cold_usd: float | None  # the guard's rule
    limit: int = 0  # a threshold that is set already, which some of the history went past

    @property
    def dialect(self) -> Dialect:
        return self.sessions[0].dialect

    def effects(self, scenarios: Mapping[str, Scenario]) -> dict[str, Effect]:
        return {key: Effect(scenarios[key], alone) for key, alone in self.rerun(scenarios).items()}


class Proposal(Struct, frozen=True, kw_only=True):
    """What a lever makes of one agent's history. A subclass can add its evidence."""

    verdict: Verdict
    action: str = ""  # a sentence without its full stop: what to do, or what is right already
    gives_up: str = ""  # whole sentences
    evidence: str = ""  # the same
    saves_usd: float = 0.0  # by making the change, or by keeping what is held
    saves_cautious_usd: float = 0.0
    is_at_most: bool = False  # the saving depends on what the person does each time
    is_return: bool = False  # the history had it already, so it saves nothing off that bill
    command: str = ""  # what makes the change, if `tune --apply` does not
    effects: dict[str, Effect] = {}  # by the ledger's key
    alternative: str = "The alternative"  # what something that is held is compared with
    keeps: Setting | None = None  # the setting that stands for what is held
    startup_tokens: int | None = None  # how many fewer a session would start with


Result = TypeVar("Result")
ProposalT = TypeVar("ProposalT", bound=Proposal, covariant=True)
OwnProposal = TypeVar("OwnProposal", bound=Proposal)


class Recommendation(Struct, Generic[ProposalT], frozen=True, kw_only=True):
    """A lever's advice for one agent, with the period that it rests on and all that it would write."""

    lever: str
    dialect: Dialect
    scope: Scope
    proposal: ProposalT
    changes: tuple[Setting, ...]
    is_offered: bool  # it is a change, and saves enough to be recommended
    is_applied: bool  # by `tune --apply`, with no lever named
    forecast: Forecast | None

    @property
    def command(self) -> str | None:
        """The command that makes the change, if there is one."""
        if not self.changes:
            return self.proposal.command or None
        return self.scope.command("tune", "--apply", *(() if self.is_applied else ("--lever", self.lever)))


class Lever(ABC, Generic[Result, OwnProposal]):
    """A change whose effect is replayed on the history and then advised on.

    To add one, subclass this in a file of its own, and list it in `levers.py`.
    """

    name: str
    writes: Literal["always", "by name", "never"] = "never"  # when `tune --apply` makes its changes
    of_subagents: bool = False  # it acts on subagents' calls, and not on the main threads'
    result: type[Result]  # what `measure` returns: any type that msgspec can encode

    def measure(self, priced: PricedLedger) -> Result | None:
        """Work out what the lever needs to know of one ledger. The result is cached with its summary."""
        return None

    @abstractmethod
    def recommend(self, usage: Usage) -> OwnProposal | None:
        """Weigh the `results` of the sessions against the client's settings. None means no advice."""

    def changes(self, proposal: OwnProposal, client: InstalledClient) -> Iterable[Setting]:
        """List what to write, for advice whose verdict is "set"."""
        return ()

    def is_worth(self, proposal: OwnProposal, bill: float) -> bool:
        return is_worth(proposal.saves_cautious_usd, bill)

    def ledgers(self, session: PastSession) -> Iterable[tuple[LedgerInfo, Summary]]:
        """List the ledgers that the lever acts on."""
        if self.of_subagents:
            return zip(session.infos[1:], session.summaries[1:], strict=True)
        return [(session.info, session.main)]

    def spend(self, sessions: Iterable[PastSession]) -> Spend:
        """Add up the calls that it acts on."""
        summaries = (summary for session in sessions for _, summary in self.ledgers(session))
        return Spend.total(
            slice_.spend for summary in summaries for slice_ in summary.slices if slice_.role == "thread"
        )

    def results(self, sessions: Iterable[PastSession]) -> Iterator[tuple[PastSession, str, Result]]:
        """Yield each result, after its session and its ledger's key."""
        decode = msgspec.msgpack.Decoder(self.result).decode
        for session in sessions:
            for info, summary in self.ledgers(session):
                if saved := summary.lever_results.get(self.name):
                    yield session, info.key, decode(saved)


def is_worth(cautious_usd: float, bill: float) -> bool:
    return cautious_usd >= max(LEAST_USD, _LEAST_CHANGE_SHARE * bill)


def total_of(effects: Mapping[str, Effect]) -> RerunResult:
    return RerunResult.total(effect.alone for effect in effects.values())
