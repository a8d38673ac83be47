"""Runaways and the guard in words. A phrase in a list comes in several lengths, longest first."""

import math

from ctxwatch import figures
from ctxwatch.economics.trace import RATE_SECONDS
from ctxwatch.figures import counted, rough, span, usd
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.ledger.projects import own_name
from ctxwatch.safe_text import clean, shorten
from ctxwatch.snapshot import QUIET_SECONDS, Day, Intervention, Run, Session

HEADLESS_WAYS = (
    "Raise `day` under [guard], or set CTXWATCH_GUARD=off for a job, to let headless prompts through."
)
_LABEL_WIDTHS = (60, 28, 14)


def spent(session: Session, run: Run, now: float) -> list[str]:
    """Say what the run has cost, to follow the session's name."""
    amount, ago = _amount(run), f"{span(max(0, now - run.began_at))} ago"
    pace = (
        f", at {rough(session.usd_per_hour)}/h" if session.usd_per_hour and session.usd_per_hour >= 1 else ""
    )
    pace += " over 15m" * (bool(pace) and now - run.began_at < RATE_SECONDS)
    since = f"{amount} since you last typed"
    return [
        f"has spent {since}, {ago}{pace}",
        f"spent {since}, {ago}",
        f"spent {since}",
        f"spent {amount} unattended",
        f"spent {amount}",
    ]


def failing(run: Run) -> list[str]:
    """Say which tool call keeps failing. It is empty if none does."""
    if run.repeats < 3 and run.broken != "repeats":
        return []
    times = f"failed {counted(run.failures, 'time')}"
    where = f" in {counted(run.failing_subagents, 'subagent')}" if run.failing_subagents else ""
    names = (
        [f"`{shorten(run.failing, width)}`" for width in _LABEL_WIDTHS] if run.failing else ["One tool call"]
    )
    return [
        *(f"{name} {times}{where}" for name in names[:2]),
        *(f"{name} {times}" for name in names[1:] or names),
    ]


def why(session: Session, run: Run) -> list[str]:
    """Say which rule makes it a runaway."""
    if run.broken == "run":
        return [*failing(run), f"That is over the {rough(run.budget_usd)} budget for a run"]
    return (
        failing(run)
        if run.broken
        else [*failing(run), f"A pace of {rough(session.usd_per_hour)}/h is over the limit"]
    )


def in_brief(session: Session, run: Run) -> list[str]:
    """Sum a runaway up, for a row or a status line."""
    if run.broken == "repeats":
        return [
            f"runaway: failed {counted(run.failures, 'time')}, {_amount(run)}",
            f"runaway: failed {run.failures:,}×",
            "runaway",
        ]
    if run.broken is None:
        pace = session.usd_per_hour or 1
        step = 10 ** math.floor(math.log10(pace))  # one figure, so that a status line can be used again
        return [f"runaway: over {rough(pace // step * step)}/h", "runaway"]
    return [f"runaway: {_amount(run)} since you typed", f"runaway {_amount(run)}", "runaway"]


def per_hour(session: Session) -> str:
    return figures.per_hour(session.burn_rate, session.unpriced_models)


def how_to_stop(session: Session) -> str:
    """Say what stops it in the client. Esc does not reach subagents that run in the background."""
    has_busy_subagent = session.run and session.last_active_at - session.run.subagent_busy_at < QUIET_SECONDS
    tasks = session.dialect.tasks
    return f"{tasks} stops its subagents" if tasks and has_busy_subagent else "Esc stops it"


def day_use(day: Day) -> str:
    budget = "" if day.budget_usd is None else f" of {rough(day.budget_usd)}"
    return f"{'≥' * day.is_lower_bound}{rough(day.cost_usd)}{budget} today"


def day_alert(cost_usd: float | None, budget_usd: float | None) -> str:
    return (
        f"{day_reason(cost_usd, budget_usd)} With the guard on, sessions stop until you type. {HEADLESS_WAYS}"
    )


def session_name(title: str, project: str) -> str:
    return f"{title} ({project})" if project else title


def project_of(info: LedgerInfo) -> str:
    """Name the project for a hook, which has no time to look at the others."""
    return clean(own_name(info.checkout))


def stop_alert(done: Intervention, name: str, run: Run | None = None) -> str:
    """Say that the guard has stopped a session, to someone who is elsewhere."""
    if done.rule != "day":
        return f"The guard stopped {name}: {stop_reason(done, run)} Type anything there to go on."
    did = {"held": f"held a prompt in {name}", "stopped": f"stopped {name}"}.get(done.kind)
    did = did or (
        f"kept {name} from starting again by itself" if done.session else "is refusing headless prompts"
    )
    way = " A person can type there to go on." * bool(done.session)
    return f"The guard {did}. {day_reason(done.usd, done.limit_usd)}{way} {HEADLESS_WAYS}"


def stop_reason(done: Intervention, run: Run | None) -> str:
    since = f"since you last typed, {span(max(0, done.at - done.began_at))} ago"
    cost = f"{usd(done.usd)} {since}" if done.usd is not None else f"unpriced calls {since}"
    repeated = (
        failing(run)[:1]
        if run
        else [f"One tool call failed {counted(done.repeats, 'time')}"] * (done.rule == "repeats")
    )
    over = f", and the budget for a run is {rough(done.limit_usd)}" if done.rule == "run" else ""
    return " ".join(f"{sentence}." for sentence in (cost + over, *repeated))


def day_reason(cost_usd: float | None, budget_usd: float | None) -> str:
    return f"Today has cost {usd(cost_usd)}, and the budget for a day is {rough(budget_usd)}."


def _amount(run: Run) -> str:
    return figures.counted(run.calls, "call") if run.cost_usd is None else rough(run.cost_usd)
