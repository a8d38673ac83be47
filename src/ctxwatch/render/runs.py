"""Words what a run or a day has cost, which guard rule it breaks, and what the guard did about it.

Several wordings of a phrase come longest first.
"""

from typing import assert_never

from ctxwatch import figures
from ctxwatch.economics.trace import RATE_SECONDS
from ctxwatch.figures import rough, span
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.ledger.projects import own_name
from ctxwatch.rules.registry import DAY_RULES, RULE_NAMED, RUN_RULES
from ctxwatch.rules.rule import ColdPromptRule, DayRule, RunRule, run_cost
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import QUIET_SECONDS, Day, Intervention, Run, Session

HEADLESS_WAYS = (
    "Raise `day` under [guard], or set CTXWATCH_GUARD=off for a job, to let headless prompts through."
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


def why(session: Session) -> list[str]:
    """Say which rule the session's run breaks. It is empty if none."""
    run, breach = session.run, session.breach
    return RUN_RULES[breach.rule].in_monitor(run, breach.limit) if run and breach else []


def in_brief(session: Session) -> list[str]:
    """Sum up a runaway for a status line. It is empty if the session's run breaks no rule."""
    run, breach = session.run, session.breach
    return RUN_RULES[breach.rule].in_status_line(run) if run and breach else []


def per_hour(session: Session) -> str:
    return figures.per_hour(session.burn_rate, session.unpriced_models)


def how_to_stop(session: Session) -> str:
    """Say what stops the session in its client. Esc does not reach subagents that run in the background."""
    has_busy_subagent = session.run and session.last_active_at - session.run.subagent_busy_at < QUIET_SECONDS
    tasks = session.dialect.tasks
    return f"{tasks} stops its subagents" if tasks and has_busy_subagent else "Esc stops it"


def day_use(day: Day) -> str:
    budget = "" if day.budget_usd is None else f" of {rough(day.budget_usd)}"
    return f"{'≥' if day.is_lower_bound else ''}{rough(day.cost_usd)}{budget} today"


def day_alert(day: Day) -> str:
    reason = DAY_RULES[day.breach.rule].reason(day.cost_usd, day.breach.limit) if day.breach else ""
    return f"{reason} With the guard on, sessions stop until you type. {HEADLESS_WAYS}"


def session_name(title: str, project: str) -> str:
    return f"{title} ({project})" if project else title


def project_of(info: LedgerInfo) -> str:
    """Name a session's project for a hook, which has no time to compare it with other projects' names."""
    return clean(own_name(info.checkout))


def stop_alert(stop: Intervention, name: str, run: Run | None = None) -> str:
    """Say that the guard has stopped a session, to someone who is elsewhere."""
    match rule := RULE_NAMED[stop.rule]:
        case RunRule():
            return f"The guard stopped {name}: {rule.reason(stop, run)} Type anything there to go on."
        case DayRule():
            way_on = " A person can type there to go on." if stop.session else ""
            reason = rule.reason(stop.usd, stop.limit_usd)
            return f"The guard {_action(stop, name)}. {reason}{way_on} {HEADLESS_WAYS}"
        case ColdPromptRule():
            return f"The guard {_action(stop, name)}."
        case _:
            assert_never(rule)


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
