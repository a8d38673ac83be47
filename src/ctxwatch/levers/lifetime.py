"""The `lifetime` levers: whether a prompt cache of five minutes or an hour suits the gaps between calls."""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, assert_never

from msgspec import Struct

from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR
from ctxwatch.ledger.setting import Setting
from ctxwatch.levers.lever import InstalledClient, Lever, Proposal, Usage, total_of
from ctxwatch.levers.rerun import has_choice, newly_written, rerun, saved_today
from ctxwatch.levers.scenario import Effect, RerunResult, Scenario
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import PricedLedger

_LEAST_BILL_USD = 0.5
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
    extra_today_usd: float = 0.0  # by today's compactions, which the two above include

    def saves_usd(self, seconds: int | None) -> float:
        """Return the saving against the calls as they ran. With no lifetime, each call keeps its own."""
        if seconds is None:
            return -self.extra_today_usd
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
        actual = extra_5m = extra_1h = saved = 0.0
        for step in filter(has_choice, priced.steps):
            call, rates = step.call, step.rates
            actual += step.total
            extra_5m += call.write * rates.write_5m - step.write
            extra_1h += call.write * rates.write_1h - step.write
            if step.previous and call.started - step.previous.started > FIVE_MINUTES:
                extra_5m += newly_written(step, FIVE_MINUTES) * (rates.write_5m - rates.read)
                extra_1h += newly_written(step, ONE_HOUR) * (rates.write_1h - rates.read)
        if priced.today.limit or priced.today.idle:
            saved, _ = saved_today(priced)
            scenarios = (
                Scenario(lifetime=seconds, today=priced.today) for seconds in (FIVE_MINUTES, ONE_HOUR)
            )
            extra_5m, extra_1h = (-saved - result.saves_usd for result in rerun(priced, scenarios))
        return Repriced(actual, extra_5m, extra_1h, -saved) if actual else None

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
        sessions = self._settable(usage.sessions, usage.client)
        bills = self.bills(sessions)
        if bills is None or bills.actual_usd < _LEAST_BILL_USD:
            return None
        seconds = bills.cheaper_seconds
        better, other = _NAMES[seconds]
        if (usage.client.lifetime(self.of_subagents) or self._used(sessions)[-1]) == seconds:
            return LifetimeProposal(
                verdict="held",
                action=f"The {better} cache suits your {'subagents' if self.of_subagents else 'breaks'}",
                saves_usd=bills.difference_usd,
                saves_cautious_usd=bills.difference_usd,
                alternative=f"The {other} one",
                keeps=usage.client.lifetime_setting(seconds, self.of_subagents),
                seconds=seconds,
            )
        effects, chosen = {}, self._today(sessions, usage.client)
        for _, key, result in self.results(sessions):
            saved = result.saves_usd(seconds) - result.saves_usd(chosen)
            effects[key] = Effect(usage.on_today(key, Scenario(lifetime=seconds)), RerunResult(saved, saved))
        saves_usd = total_of(effects).saves_usd
        return LifetimeProposal(
            verdict="set",
            action=f"Use the {better} cache{' for subagents' if self.of_subagents else ''}",
            gives_up=_GIVES_UP[seconds],
            saves_usd=saves_usd,
            saves_cautious_usd=saves_usd,
            effects=effects,
            seconds=seconds,
        )

    def cost_today(self, usage: Usage) -> float:
        sessions = self._settable(usage.sessions, usage.client)
        chosen, settable = self._today(sessions, usage.client), {session.info.key for session in sessions}
        saved = sum(
            result.saves_usd(chosen if session.info.key in settable else None)
            for session, _, result in self.results(usage.sessions)
        )
        return self.spend(usage.sessions).priced_usd - saved

    def changes(self, proposal: LifetimeProposal, client: InstalledClient) -> list[Setting]:
        return [setting] if (setting := client.lifetime_setting(proposal.seconds, self.of_subagents)) else []

    def differing(self, sessions: list[PastSession], client: InstalledClient) -> dict[str, int]:
        """Give today's lifetime under the key of each ledger that wrote on the other one.

        A default is only inferred, so the calls keep their own lifetimes unless the advice is to change it.
        """
        sessions = self._settable(sessions, client)
        if (seconds := self._today(sessions, client)) is None or (bills := self.bills(sessions)) is None:
            return {}
        if seconds == bills.cheaper_seconds and not client.lifetime(self.of_subagents):
            return {}
        found = {}
        for info, summary in (ledger for session in sessions for ledger in self.ledgers(session)):
            spend = summary.spent("thread")
            if self.name in summary.lever_results and spend.write_1h != (
                spend.write if seconds == ONE_HOUR else 0
            ):
                found[info.key] = seconds
        return found

    def _settable(self, sessions: list[PastSession], client: InstalledClient) -> list[PastSession]:
        """Keep the sessions whose lifetime the user's setting would decide."""
        folders = {session.info.cwd for session in sessions}
        overridden = {cwd for cwd in folders if client.overrides_lifetime(cwd, self.of_subagents)}
        return [session for session in sessions if session.info.cwd not in overridden]

    def _today(self, sessions: list[PastSession], client: InstalledClient) -> int | None:
        """Return the lifetime that is set, or that the client has changed to for good.

        A client picks its default by how the person pays, so a history can go on mixing both. That is None.
        """
        if chosen := client.lifetime(self.of_subagents):
            return chosen
        used = self._used(sessions)
        return used[-1] if len(used) == 2 else None

    def _used(self, sessions: list[PastSession]) -> list[int]:
        """List the lifetimes that the ledgers wrote on, oldest first, once for each spell."""
        summaries = (summary for session in sessions for _, summary in self.ledgers(session))
        measured = (summary for summary in summaries if self.name in summary.lever_results)
        spends = (each.spent("thread") for each in sorted(measured, key=lambda each: each.last_call_at))
        lifetimes = (ONE_HOUR if 2 * spend.write_1h > spend.write else FIVE_MINUTES for spend in spends)
        return [seconds for seconds, _ in groupby(lifetimes)]


LIFETIME = LifetimeLever("lifetime", of_subagents=False)
SUBAGENT_LIFETIME = LifetimeLever("subagent-lifetime", of_subagents=True)
