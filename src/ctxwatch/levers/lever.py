"""The base class of a lever, which is one way to spend less by changing how a client is set up.

A lever is given one agent's `Usage` and returns a `Proposal`, which `tune` wraps in a `Recommendation`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Generic, Literal, Protocol, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.step import Spend
from ctxwatch.ledger.dialect import Dialect, IdleCompaction
from ctxwatch.ledger.ledger import LedgerInfo, Offer
from ctxwatch.ledger.setting import Baseline, Extra, Forecast, Limit, LimitInputs, Setting
from ctxwatch.levers.scenario import AsToday, Effect, RerunResult, Scenario
from ctxwatch.past.scope import Scope
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import PricedLedger, Summary
from ctxwatch.prices.book import PriceBook
from ctxwatch.rules.rule import GuardLimits

LEAST_USD, _LEAST_CHANGE_SHARE = 5.0, 0.01  # the least cautious saving: in dollars, and of the bill

# set: make the change. held: it is made already. nothing: it is not worth making. unknown: too few calls.
Verdict = Literal["set", "held", "nothing", "unknown"]


class InstalledClient(Protocol):
    """What a lever may ask about one agent's client, as it is installed and set today.

    A lever need not set the home, version or start-up context in a `LimitInputs`: they are filled in for it.
    """

    @property
    def cwd(self) -> str:
        """The folder that ctxwatch runs in, or "" if it has gone."""

    def limits(self, inputs: LimitInputs) -> list[Limit]:
        """List the sizes at which the client would compact such a session, strongest setting first."""

    def limit_today(self, inputs: LimitInputs) -> Limit | None:
        """Return the limit that the monitor would show, which also follows what recent sessions did."""

    def idle_compaction(self, version: str) -> IdleCompaction | None:
        """Tell when a release of the client can compact an idle session, under today's settings."""

    def window(self, inputs: LimitInputs, largest: int) -> int | None:
        """Return the model's window, given a session's largest context."""

    def limit_setting(self, tokens: int, provider: str, model: str) -> Setting | None: ...

    def lifetime(self, of_subagents: bool) -> int | None:
        """Return the cache lifetime that the user has chosen, in seconds."""

    def overrides_lifetime(self, cwd: str, of_subagents: bool) -> bool:
        """Tell whether the user's choice of cache lifetime has no effect on sessions in a folder."""

    def lifetime_setting(self, seconds: int, of_subagents: bool) -> Setting | None: ...

    def unused_extras(self, offers: Collection[Offer]) -> dict[Offer, Extra]:
        """Find the offered tools and skills that no session has ever called, and how to remove each."""

    def has_guard(self) -> bool: ...


class Rerun(Protocol):
    """A function that prices past ledgers again, as if the settings had been different."""

    def __call__(self, scenarios: Mapping[str, Scenario]) -> dict[str, RerunResult]:
        """Price each ledger, by its key, under its scenario. This opens the ledgers, so ask for few."""


class Usage(Struct, frozen=True, kw_only=True):
    """All that a lever is given about one agent: the past sessions to judge, its client, and the prices."""

    sessions: list[PastSession]  # this machine's, with the levers' results as of their baselines
    imported: list[PastSession]
    baselines: dict[str, Baseline]  # by key, for the ledgers that would run differently today
    today: dict[str, AsToday]  # for the main threads among those
    client: InstalledClient
    rerun: Rerun
    book: PriceBook
    until: float  # when the period ends
    as_model: str | None
    guard: GuardLimits

    @property
    def dialect(self) -> Dialect:
        return self.sessions[0].dialect

    def on_today(self, key: str, scenario: Scenario) -> Scenario:
        return replace(scenario, today=self.baselines[key]) if key in self.baselines else scenario

    def effects(self, scenarios: Mapping[str, Scenario]) -> dict[str, Effect]:
        placed = {key: self.on_today(key, scenario) for key, scenario in scenarios.items()}
        return {key: Effect(placed[key], alone) for key, alone in self.rerun(placed).items()}


class Proposal(Struct, frozen=True, kw_only=True):
    """A lever's verdict for one agent, with the change and what it saves. A subclass can add evidence."""

    verdict: Verdict
    action: str = ""  # a sentence without its full stop: what to do, or what is right already
    gives_up: str = ""  # whole sentences
    evidence: str = ""  # whole sentences
    saves_usd: float = 0.0  # beyond today's settings, or by keeping what is held
    saves_cautious_usd: float = 0.0
    is_at_most: bool = False  # it depends on what the person does each time, so it is in no total
    command: str = ""  # what makes the change, if `tune --apply` does not
    effects: dict[str, Effect] = {}  # by the ledger's key
    alternative: str = "The alternative"  # for the verdict "held": what the setting is compared with
    keeps: Setting | None = None  # for the verdict "held": the setting to keep
    startup_tokens: int | None = None  # how many fewer a session would start with


Result = TypeVar("Result")
ProposalT = TypeVar("ProposalT", bound=Proposal, covariant=True)
OwnProposal = TypeVar("OwnProposal", bound=Proposal)


class Recommendation(Struct, Generic[ProposalT], frozen=True, kw_only=True):
    """A lever's proposal for one agent, with the period that it rests on and the settings to write."""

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
    """One way to spend less. `measure` looks at each ledger, and `recommend` weighs the results.

    To add a lever, subclass this in a file of its own, and list it in `registry.py`.
    """

    name: str
    writes: Literal["always", "by name", "never"] = "never"  # when `tune --apply` makes its changes
    of_subagents: bool = False  # it acts on subagents' calls, and not on the main threads'
    result: type[Result]  # what `measure` returns: any type that msgspec can encode

    def measure(self, priced: PricedLedger) -> Result | None:
        """Work out what the lever needs to know of one ledger. The result is cached with its summary.

        A main thread that would run differently today is measured again, with `priced.today` set.
        """
        return None

    @abstractmethod
    def recommend(self, usage: Usage) -> OwnProposal | None:
        """Weigh the sessions' `results` against the client's settings. None means nothing to propose."""

    def changes(self, proposal: OwnProposal, client: InstalledClient) -> Iterable[Setting]:
        """List the settings to write for a proposal whose verdict is "set"."""
        return ()

    def is_worth(self, proposal: OwnProposal, bill: float) -> bool:
        return is_worth(proposal.saves_cautious_usd, bill)

    def cost_today(self, usage: Usage) -> float:
        """Price the calls that the lever acts on, as today's client and settings would have run them."""
        saved = sum(each.saves_usd for each in usage.today.values())
        return self.spend(usage.sessions).priced_usd - saved

    def ledgers(self, session: PastSession) -> Iterable[tuple[LedgerInfo, Summary]]:
        """List the ledgers that the lever acts on."""
        if self.of_subagents:
            return zip(session.infos[1:], session.summaries[1:], strict=True)
        return [(session.info, session.main)]

    def spend(self, sessions: Iterable[PastSession]) -> Spend:
        """Add up the calls that the lever acts on."""
        summaries = (summary for session in sessions for _, summary in self.ledgers(session))
        return Spend.total(
            slice_.spend for summary in summaries for slice_ in summary.slices if slice_.role == "thread"
        )

    def results(self, sessions: Iterable[PastSession]) -> Iterator[tuple[PastSession, str, Result]]:
        """Yield what `measure` returned for each ledger, after the session and the ledger's key."""
        decode = msgspec.msgpack.Decoder(self.result).decode
        for session in sessions:
            for info, summary in self.ledgers(session):
                if saved := summary.lever_results.get(self.name):
                    yield session, info.key, decode(saved)


def is_worth(cautious_usd: float, bill: float) -> bool:
    return cautious_usd >= max(LEAST_USD, _LEAST_CHANGE_SHARE * bill)


def total_of(effects: Mapping[str, Effect]) -> RerunResult:
    return RerunResult.total(effect.alone for effect in effects.values())
