"""Adds up a run: all that a session does between one thing that a person types and the next."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics import loops
from ctxwatch.economics.step import Spend
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.rules.registry import RUN_RULES, STOPPING_RUN_RULES
from ctxwatch.rules.rule import GuardLimits, first_breach
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import QUIET_SECONDS, Breach, Intervention, PlanWindow, Run, Session

_WINDING_DOWN_SECONDS = 60  # the main thread can be in mid-call when a subagent is stopped


class RunPart(Struct, array_like=True, frozen=True):
    """One session's or subagent's part of a run: its spending, and its tool calls that keep failing."""

    spend: Spend
    failing: tuple[tuple[int, str], ...]  # the count and label of each streak that still stands
    is_subagent: bool
    busy_at: float

    @classmethod
    def of(cls, ledger: Ledger, spend: Spend, began_at: float, is_subagent: bool) -> "RunPart":
        streaks = ledger.streaks.standing.values() if ledger.order else ledger.streaks.all()
        standing = (streak for streak in streaks if not streak.ended_at)
        failing = [(count, streak.label) for streak in standing if (count := streak.count_since(began_at))]
        return cls(spend, tuple(failing), is_subagent, ledger.info.last_at if ledger.mid_turn else 0.0)


def starts_of(ledger: Ledger, has_transcript: bool) -> Sequence[float]:
    """List when each of a session's runs began. Version 0.2.0 stored only which calls followed a prompt."""
    if ledger.typed_at or has_transcript:
        return ledger.typed_at
    return sorted(
        {call.started for call in ledger.calls if call.trigger == "prompt" and call.role == "thread"}
    )


def run_of(
    began_at: float, parts: Sequence[RunPart], plan_windows: tuple[PlanWindow, ...], limits: GuardLimits
) -> Run:
    spend = Spend.total([part.spend for part in parts])
    streaks = [(*streak, part.is_subagent) for part in parts for streak in part.failing]
    repeats, label, _ = max(streaks, default=(0, "", False))
    alike = [(count, is_subagent) for count, other, is_subagent in streaks if other == label]
    run = Run(
        began_at,
        spend.calls,
        spend.usd,
        repeats,
        failing=clean(label),
        failures=sum(count for count, _ in alike),
        failing_subagents=sum(is_subagent for _, is_subagent in alike),
        budget_usd=limits["run"],
        subagent_busy_at=max([part.busy_at for part in parts if part.is_subagent], default=0.0),
        plan_windows=plan_windows,
    )
    return replace(run, breach=first_breach(STOPPING_RUN_RULES, run, limits))


def with_stop(run: Run | None, stop: Intervention | None, last_call_at: float) -> Run | None:
    """Mark a run as stopped if the guard's latest stop came during it, and it has not gone on since."""
    if run is None or stop is None:
        return run
    # A run's own stop names it, which holds even if the clock has stepped back.
    if stop.began_at != run.began_at and (stop.rule in RUN_RULES or stop.at < run.began_at):
        return run
    has_gone_on = last_call_at >= (stop.again_at or stop.at) + _WINDING_DOWN_SECONDS
    return run if has_gone_on else replace(run, stopped_by=stop.rule)


def runaway_breach(session: Session, limits: GuardLimits, now: float) -> Breach | None:
    """Return the broken rule that makes a session a runaway. A session that is not working is never one."""
    if session.run is None or not is_working(session, now):
        return None
    return session.run.breach or first_breach(RUN_RULES.values(), session.run, limits)


def is_working(session: Session, now: float) -> bool:
    """Tell whether a session is spending, or soon will be, with nobody typing.

    An idle session counts if it has a busy subagent or a running loop.
    """
    if session.status == "closed" or session.is_stopped:
        return False
    if (run := session.run) is None:
        return session.is_busy(now)
    loop = session.loop
    is_looping = loop is not None and loop.last_at >= run.began_at and loops.is_running(loop, now)
    return session.is_busy(now) or has_busy_subagent(session, run, now) or is_looping


def has_busy_subagent(session: Session, run: Run, now: float) -> bool:
    idle_since = session.status_since or 0 if session.status == "waiting" else 0
    return run.subagent_busy_at > max(idle_since, now - QUIET_SECONDS)
