"""Words what a run or a day has cost, which guard rule it breaks, and what the guard did about it.

Several wordings of a phrase come longest first.
"""

import re
from typing import assert_never

from msgspec import Struct

from ctxwatch import figures
from ctxwatch.economics.trace import RATE_SECONDS
from ctxwatch.figures import beside_budget, exact, rough, span
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.ledger.projects import own_name
from ctxwatch.rules.registry import DAY_RULES, RULE_NAMED, RUN_RULES
from ctxwatch.rules.rule import ColdPromptRule, DayRule, RunRule, run_cost
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import QUIET_SECONDS, Day, Intervention, Run, Session, Unguarded


class Job(Struct, frozen=True):
    """What an alert about a stop says of the session. A hook has no time to work out a whole `Session`."""

    id: str
    title: str
    project: str
    dialect: Dialect | None = None
    run: Run | None = None
    resume: tuple[str, ...] = ()
    is_open: bool | None = None  # whether a person can type in it after a stop, if that is known

    @classmethod
    def of(cls, session: Session) -> "Job":
        # A headless job looks like any other busy session until it has exited.
        is_open = {"closed": False, "waiting": True}.get(session.status)
        return cls(
            session.id, session.title, session.project, session.dialect, session.run, session.resume, is_open
        )


def spent(session: Session, run: Run, now: float) -> list[str]:
    """Say what the run has cost, to follow the session's name."""
    amount, ago = run_cost(run), f"{span(max(0, now - run.began_at))} ago"
    pace = (
        f", at {rough(session.usd_per_hour)}/h" if session.usd_per_hour and session.usd_per_hour >= 1 else ""
    )
    if pace and now - run.began_at < RATE_SECONDS:
        pace += " over 15m"
    since = f"{amount} since you last typed"
    return [
        f"has spent {since}, {ago}{pace}",
        f"spent {since}, {ago}",
        f"spent {since}",
        f"spent {amount} unattended",
        f"spent {amount}",
    ]


def headline(session: Session, run: Run, now: float) -> list[str]:
    """Say what makes the session a runaway, to follow its name."""
    by_rule = RUN_RULES[session.breach.rule].in_banner(run) if session.breach else []
    return by_rule or spent(session, run, now)


def what_to_do(session: Session) -> str:
    rule = RUN_RULES[session.breach.rule] if session.breach else RunRule
    return f"{rule.when_to_stop}, {how_to_stop(session)}"


def why(session: Session) -> list[str]:
    """Say which rule the session's run breaks. It is empty if none."""
    run, breach = session.run, session.breach
    return RUN_RULES[breach.rule].in_monitor(run, breach.limit) if run and breach else []


def in_brief(session: Session) -> list[str]:
    """Sum up a runaway for a status line. It is empty if the session's run breaks no rule."""
    run, breach = session.run, session.breach
    return RUN_RULES[breach.rule].in_status_line(run) if run and breach else []


def unguarded(why: Unguarded) -> list[str]:
    """Warn that the guard would not stop a session, although it is on."""
    match why:
        case "no hook":
            return ["unguarded: no hook runs, see /hooks there", "unguarded: no hook runs", "unguarded"]
        case "no price":
            return ["unguarded: its model has no price", "unguarded: no price", "unguarded"]
        case _:
            assert_never(why)


def why_unguarded(why: Unguarded) -> str:
    match why:
        case "no hook":
            return "The client ran tools without the guard's hook. Check its flags, and what /hooks says."
        case "no price":
            return "No budget can stop a model that has no price. `ctxwatch doctor` shows how to set one."
        case _:
            assert_never(why)


def per_hour(session: Session) -> str:
    return figures.per_hour(session.burn_rate, session.unpriced_models)


def how_to_stop(session: Session) -> str:
    """Say what stops the session in its client. Esc does not reach subagents that run in the background."""
    has_busy_subagent = session.run and session.last_active_at - session.run.subagent_busy_at < QUIET_SECONDS
    tasks = session.dialect.tasks
    return f"{tasks} stops its subagents" if tasks and has_busy_subagent else "Esc stops it"


def day_use(day: Day) -> str:
    budget = "" if day.budget_usd is None else f" of {exact(day.budget_usd)}"
    return f"{'≥' if day.is_lower_bound else ''}{beside_budget(day.cost_usd, day.budget_usd)}{budget} today"


def day_alert(day: Day) -> str:
    assert day.breach, "only a day that breaks a rule raises an alert"
    reason = DAY_RULES[day.breach.rule].reason(day.cost_usd, day.breach.limit)
    return f"{reason} With the guard on, sessions stop until you type. {headless_ways(day.breach.rule)}"


def headless_ways(rule: str) -> str:
    return (
        f"Raise `{rule}` under [guard], or set CTXWATCH_GUARD=off for a job, to let headless prompts through."
    )


def session_name(session: Session | Job) -> str:
    title = session.title or f"session {session.id}"
    return f"{title} ({session.project})" if session.project else title


def with_id(alert: str, session_id: str | None) -> str:
    return f"{alert} [{session_id}]" if session_id and session_id not in alert else alert


def project_of(info: LedgerInfo) -> str:
    """Name a session's project for a hook, which has no time to compare it with other projects' names."""
    return clean(own_name(info.checkout))


def why_stopped(stop: Intervention, run: Run | None) -> str:
    """Say why the guard stopped a session or refused a prompt. `run` is the session's latest, if known."""
    match rule := RULE_NAMED[stop.rule]:
        case RunRule():
            reason = rule.reason(stop, run)
            if run and run.subagent_busy_at:
                reason += " Its subagents may be unfinished, though they are reported as completed."
            return reason[0].upper() + reason[1:]
        case DayRule():
            return rule.reason(stop.usd, stop.limit_usd)
        case ColdPromptRule():
            return "Its cache was cold."
        case _:
            assert_never(rule)


def stopped(session: Session) -> list[str]:
    """Say that the guard has stopped a session, for what, and how to go on."""
    rule = RULE_NAMED.get(session.run.stopped_by or "") if session.run else None
    where = f" {rule.stops_it}" if rule else ""
    way_on = "Resume" if session.status == "closed" else "Type there"
    return [
        f"The guard stopped it{where}. {way_on} to go on.",
        f"Stopped{where}. {way_on} to go on.",
        f"Stopped{where}.",
    ]


def stop_alert(stop: Intervention, job: Job) -> str:
    """Say that the guard has stopped a session, to someone who is elsewhere."""
    name = session_name(job)
    match rule := RULE_NAMED[stop.rule]:
        case RunRule() if not stop.session:
            return f"The guard {_action(stop, name)}. {rule.reason(stop, None)} {headless_ways(rule.name)}"
        case RunRule():
            return f"The guard stopped {name}: {rule.reason(stop, job.run)} {way_on(job)}"
        case DayRule():
            way = f" {way_on(job)}" if stop.session else ""
            return (
                f"The guard {_action(stop, name)}. {why_stopped(stop, None)}{way} {headless_ways(rule.name)}"
            )
        case ColdPromptRule():
            return f"The guard {_action(stop, name)}."
        case _:
            assert_never(rule)


def way_on(job: Job) -> str:
    """Say how to go on after a stop: by typing in a session that is open, or by resuming one that is not."""
    if job.is_open:
        return "Type anything there to go on."
    resume = f"it with `{' '.join(job.resume)}`" if job.resume else _resume_by_id(job)
    if job.is_open is None:
        return f"If it is still open, type there to go on. If not, resume {resume}."
    return f"Resume {resume}."


def _resume_by_id(job: Job) -> str:
    """Give the command with no path in it, if the id is enough and needs no quoting."""
    command = " ".join(job.dialect.resume) if job.dialect else ""
    if "{id}" in command and re.fullmatch(r"\w[\w-]*", job.id):
        return f"it in its folder with `{command.format(id=job.id)}`"
    return "it"


def _action(stop: Intervention, name: str) -> str:
    match stop.kind:
        case "held":
            return f"held a prompt in {name}"
        case "stopped":
            return f"stopped {name}"
        case "turned away":
            return (
                f"kept {name} from starting again by itself"
                if stop.session
                else "is refusing headless prompts"
            )
        case _:
            assert_never(stop.kind)
