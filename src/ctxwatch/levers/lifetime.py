"""The `lifetime` levers: whether a prompt cache of five minutes or an hour suits the gaps between calls."""

from collections.abc import Iterable
from typing import Literal, assert_never

from msgspec import Struct

from ctxwatch.economics.step import Step
from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR
from ctxwatch.ledger.setting import Setting
from ctxwatch.levers.lever import InstalledClient, Lever, Proposal, Usage
from ctxwatch.levers.scenario import Effect, RerunResult, Scenario
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import PricedLedger

_LEAST_BILL_USD, _LEAST_SAVING_USD = 0.5, 0.005
_NAMES = {FIVE_MINUTES: ("5-minute", "1-hour"), ONE_HOUR: ("1-hour", "5-minute")}  # each with the other
_GIVES_UP = {
    FIVE_MINUTES: "A pause of over five minutes then rewrites the cache.",
    ONE_HOUR: "Cache writes cost 60% more, so it pays only if you go on pausing for over five minutes.",
}


class Repriced(Struct, array_like=True, frozen=True, gc=False):
    """What calls with a choice of cache lifetime cost, and the change in cost at five minutes or an hour."""

    actual_usd: float
    extra_5m_usd: float
    extra_1h_usd: float

    def saves_usd(self, seconds: int) -> float:
        return -(self.extra_1h_usd if seconds == ONE_HOUR else self.extra_5m_usd)


class LifetimeBills(Struct, frozen=True):
    """The bill for the calls whose cache lifetime could be chosen: as it was, and under either lifetime."""

    actual_usd: float
    five_minute_usd: float
    one_hour_usd: float
    cheaper: Literal["5m", "1h"]
    difference_usd: float

    @property
    def cheaper_seconds(self) -> int:
        match self.cheaper:
            case "5m":
                return FIVE_MINUTES
            case "1h":
                return ONE_HOUR
            case _:
                assert_never(self.cheaper)

    @property
    def saves_usd(self) -> float:
        """What using only the cheaper lifetime would have saved."""
        return self.actual_usd - min(self.five_minute_usd, self.one_hour_usd)


class LifetimeProposal(Proposal, frozen=True, kw_only=True):
    """A proposal of which cache lifetime to use."""

    seconds: int  # the better lifetime


class LifetimeLever(Lever[Repriced, LifetimeProposal]):
    """Compares the bill under a five-minute cache with that under a one-hour cache."""

    writes = "always"
    result = Repriced

    def __init__(self, name: str, of_subagents: bool) -> None:
        self.name, self.of_subagents = name, of_subagents

    def measure(self, priced: PricedLedger) -> Repriced | None:
        """Price the calls again with every write on one lifetime, which turns reads into writes or back."""
        if priced.pricing.as_model:
            return None
        actual = extra_5m = extra_1h = 0.0
        for step in filter(has_choice, priced.steps):
            call, rates = step.call, step.rates
            actual += step.total
            extra_5m += call.write * rates.write_5m - step.write
            extra_1h += call.write * rates.write_1h - step.write
            if step.previous and call.started - step.previous.started > FIVE_MINUTES:
                extra_5m += newly_written(step, FIVE_MINUTES) * (rates.write_5m - rates.read)
                extra_1h += newly_written(step, ONE_HOUR) * (rates.write_1h - rates.read)
        return Repriced(actual, extra_5m, extra_1h) if actual else None

    def bills(self, sessions: Iterable[PastSession]) -> LifetimeBills | None:
        """Add up the sessions' results. Return None if no call's lifetime could have been chosen."""
        results = [result for *_, result in self.results(sessions)]
        if not results:
            return None
        actual = sum(result.actual_usd for result in results)
        short = actual + sum(result.extra_5m_usd for result in results)
        long = actual + sum(result.extra_1h_usd for result in results)
        return LifetimeBills(actual, short, long, "5m" if short <= long else "1h", abs(short - long))

    def recommend(self, usage: Usage) -> LifetimeProposal | None:
        bills = self.bills(usage.sessions)
        if bills is None or bills.actual_usd < _LEAST_BILL_USD:
            return None
        seconds = bills.cheaper_seconds
        better, other = _NAMES[seconds]
        chosen = usage.client.lifetime(self.of_subagents)
        if (chosen or self._latest_lifetime(usage.sessions)) == seconds:
            return LifetimeProposal(
                verdict="held",
                action=f"The {better} cache suits your {'subagents' if self.of_subagents else 'breaks'}",
                saves_usd=bills.difference_usd,
                saves_cautious_usd=bills.difference_usd,
                alternative=f"The {other} one",
                keeps=usage.client.lifetime_setting(seconds, self.of_subagents),
                seconds=seconds,
            )
        # If the history was on the better lifetime, the saving is against the one that is set now.
        is_return = bills.saves_usd < _LEAST_SAVING_USD
        saves_usd = bills.difference_usd if is_return else bills.saves_usd
        evidence = f"Your history had it, and today's {other} one would have added that much."
        scenario = Scenario(lifetime=seconds)
        return LifetimeProposal(
            verdict="set",
            action=f"Use the {better} cache{' for subagents' if self.of_subagents else ''}",
            gives_up=_GIVES_UP[seconds],
            evidence=evidence if is_return else "",
            is_return=is_return,
            saves_usd=saves_usd,
            saves_cautious_usd=saves_usd,
            effects={
                key: Effect(scenario, RerunResult(result.saves_usd(seconds), result.saves_usd(seconds)))
                for _, key, result in self.results(usage.sessions)
            },
            seconds=seconds,
        )

    def changes(self, proposal: LifetimeProposal, client: InstalledClient) -> list[Setting]:
        return [setting] if (setting := client.lifetime_setting(proposal.seconds, self.of_subagents)) else []

    def _latest_lifetime(self, sessions: list[PastSession]) -> int:
        """Infer the client's default lifetime from the cache writes of the latest ledger."""
        summaries = (summary for session in sessions for _, summary in self.ledgers(session))
        measured = (summary for summary in summaries if self.name in summary.lever_results)
        spend = max(measured, key=lambda summary: summary.last_call_at).spent("thread")
        return ONE_HOUR if 2 * spend.write_1h > spend.write else FIVE_MINUTES


LIFETIME = LifetimeLever("lifetime", of_subagents=False)
SUBAGENT_LIFETIME = LifetimeLever("subagent-lifetime", of_subagents=True)


def has_choice(step: Step) -> bool:
    """Tell whether the call could have bought either lifetime."""
    return bool(step.lifetime) and step.priced and step.rates.write_1h != step.rates.write_5m


def newly_written(step: Step, seconds: int) -> int:
    """Count the call's reads that a lifetime would have turned into writes. The other way is negative."""
    call, previous, miss = step.call, step.previous, step.miss
    if previous is None or (gap := call.started - previous.started) <= FIVE_MINUTES:
        return 0
    if not miss or miss.cause != "idle":
        return call.reused if gap > seconds else 0
    return -min(miss.tokens, call.write) if gap <= seconds and previous.model == call.model else 0
