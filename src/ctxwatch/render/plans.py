"""Words how much of a subscription's allowances is used. Several wordings of a phrase come longest first."""

import math
from collections.abc import Iterable

from ctxwatch.figures import local_time, percent, span, window_name
from ctxwatch.snapshot import Plan, PlanShare, Session

_NEARLY_USED = 0.8
_SAME_DAY_SECONDS = 20 * 3_600
# Pausing a session matters only if it has this much of the window's use, and of the present pace.
_LEAST_SHARE, _LEAST_SHARE_OF_PACE = 0.05, 0.1


def in_trouble(plans: Iterable[Plan]) -> list[Plan]:
    """List the plans that are full, the last to reset first, then those that will be, the soonest first."""
    return sorted((plan for plan in plans if plan.is_in_trouble), key=_urgency)


def _urgency(plan: Plan) -> tuple[int, float]:
    return (0, -(plan.resets_at or math.inf)) if plan.forecast == "full" else (1, plan.full_at or 0)


def spender(plan: Plan, sessions: Iterable[Session]) -> tuple[Session, PlanShare] | None:
    """Return the session that is using a plan fastest now, with its share, if pausing it would matter."""
    spending = [
        (session, part) for session in sessions if (part := session.share_of(plan)) and session.burn_rate
    ]
    least_pace = _LEAST_SHARE_OF_PACE * sum(session.burn_rate for session, _ in spending)
    notable = [pair for pair in spending if pair[1].share >= _LEAST_SHARE and pair[0].burn_rate >= least_pace]
    return max(notable, key=lambda pair: (pair[0].usd_per_hour, pair[1].share), default=None)


def is_nearly_used(plan: Plan) -> bool:
    return plan.used >= _NEARLY_USED


def name(plan: Plan) -> str:
    return " ".join(filter(None, (plan.owner, plan.limit_id, window_name(plan.window_minutes))))


def use(plan: Plan, now: float) -> list[str]:
    used, age = f"{name(plan)} {percent(plan.used)}", now - plan.seen_at
    ago = f" ({span(age)} ago)" if age >= 60 else ""
    resets = f" resets {_clock(plan.resets_at, now)}" if plan.resets_at else ""
    if plan.forecast == "stale":
        return [used + ago + resets, used + ago, used + ago]
    if plan.forecast == "runs out" and plan.full_at:
        full = f"{used} full at {_clock(plan.full_at, now)}"
        return [full + (resets and f",{resets}") + ago, full, used]
    outlook = " lasts" + (resets and f",{resets}") if plan.forecast == "lasts" else resets
    return [used + outlook + ago, used + resets, used]


def warning(plan: Plan, now: float) -> list[str]:
    """Say when a plan in trouble will be full, or until when it is."""
    used, resets_at = f"{name(plan)} {percent(plan.used)}", plan.resets_at
    if plan.forecast == "full" or plan.full_at is None:
        until = f" until {_clock(resets_at, now)}" if resets_at else ""
        return [f"{name(plan)} limit is full{until}", f"{name(plan)} full{until}", used]
    full = f"full at {_clock(plan.full_at, now)}"
    early = f", {span(resets_at - plan.full_at)} before it resets" if resets_at else ""
    resets = f", resets {_clock(resets_at, now)}" if resets_at else ""
    return [f"{used}: {full}{early}", f"{used}: {full}{resets}", f"{used}: {full}", used]


def share(plan: PlanShare) -> list[str]:
    window, part = window_name(plan.window_minutes), percent(plan.share)
    return [f"{part} of this machine's use of the {window} limit", f"{part} of this machine's {window} use"]


def points(plan: PlanShare | None) -> list[str]:
    """Say how much of the plan a call on a cold cache would use, if the user's own readings show that."""
    if plan is None or plan.cold_call_points is None:
        return []
    window = window_name(plan.window_minutes)
    price = f"~{percent(plan.cold_call_points)}" if plan.cold_call_points >= 0.01 else "under 1%"
    return [f"coming back cold: {price} of the {window} limit", f"cold: {price} of the {window} limit"]


def _clock(at: float, now: float) -> str:
    return local_time(at, "%H:%M" if at - now < _SAME_DAY_SECONDS else "%a %H:%M")
