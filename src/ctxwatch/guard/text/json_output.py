"""Builds what `ctxwatch guard --json` prints. The field names are a public interface."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import asdict

from ctxwatch.economics.theory import median
from ctxwatch.guard.logic.follow_ups import FollowUp
from ctxwatch.guard.logic.trial import Trial
from ctxwatch.ledger.ledger import id_in
from ctxwatch.past.sessions import Past
from ctxwatch.render.json_output import iso_time, with_times
from ctxwatch.rules.registry import limits_the_day
from ctxwatch.snapshot import GuardState


def guard_json(
    state: GuardState, trial: Trial, follow_ups: Sequence[FollowUp], past: Past
) -> dict[str, object]:
    costs = trial.run_costs
    return {
        "schema": 1,
        "at": datetime.fromtimestamp(past.at, UTC),
        "since": iso_time(past.since),
        "on": state.is_on,
        "problem": state.problem,
        "unguarded": state.unguarded,
        "last_fault": state.fault and {"at": iso_time(state.fault_at), "reason": state.fault},
        "rules": trial.limits,
        "prompts": trial.prompts,
        "runs": len(costs),
        "median_run_usd": median(costs) if costs else None,
        "prompts_held": trial.held,
        "runs_stopped": trial.stopped,
        "days_stopped": trial.days() if limits_the_day(trial.limits) else None,
        "runs_alerted_only": trial.alert_only,
        "budgets": [{"run_usd": budget} | asdict(found) for budget, found in trial.by_budget.items()],
        "stops": [with_times(stop, "at") for stop in sorted(trial.stops, key=lambda stop: -stop.past_usd)],
        "receipts": [_follow_up_json(follow_up) for follow_up in follow_ups],
    }


def _follow_up_json(follow_up: FollowUp) -> dict[str, object]:
    fields = with_times(follow_up.intervention, "at", "again_at", "began_at")
    return fields | {
        "plan_windows": [
            {
                "window_minutes": window.minutes,
                "used": window.percent_used / 100,
                "resets_at": iso_time(window.resets_at),
            }
            for window in follow_up.intervention.plan_windows
        ],
        "session": id_in(follow_up.intervention.session) or None,
        "title": follow_up.title or None,
        "next": follow_up.next,
        "next_at": iso_time(follow_up.next_at),
    }
