"""Turns a snapshot into the JSON that `--once --json` prints. Its field names are a public interface."""

from msgspec.structs import asdict

from ctxwatch.ledger.ledger import id_in
from ctxwatch.render.advice import advice_line
from ctxwatch.render.json_output import SCHEMA, iso_time, with_times
from ctxwatch.safe_text import valid_unicode
from ctxwatch.snapshot import Day, Miss, Outcome, Plan, Run, Session, Snapshot, Want

_Json = dict[str, object]


def snapshot_json(snapshot: Snapshot) -> _Json:
    day = snapshot.day
    return {
        "schema": SCHEMA,
        "at": iso_time(snapshot.at),
        "cost_usd": snapshot.cost_usd,
        "cost_is_lower_bound": any(session.cost_is_lower_bound for session in snapshot.sessions),
        "pain": snapshot.pain,
        "priced_as": snapshot.priced_as,
        "sessions": [_session(session, snapshot.at) for session in snapshot.sessions],
        "rate_limits": [_plan(plan) for plan in snapshot.limits],
        "skipped_lines": snapshot.skipped_lines,
        "problems": snapshot.problems,
        "day": _day(day) if day and day.budget_usd is not None else None,
        "today": day and {"cost_usd": day.cost_usd, "is_lower_bound": day.is_lower_bound},
        "away": [_outcome(outcome) for outcome in snapshot.outcomes if outcome.is_to_report],
    }


def _session(session: Session, now: float) -> _Json:
    return {
        "id": session.id,
        "agent": session.dialect.name,
        "path": valid_unicode(session.path),
        "title": session.title,
        "project": session.project or None,
        "model": session.model,
        "status": session.status,
        "last_call_at": iso_time(session.last_call_at),
        "calls": session.calls,
        "copied_calls": session.copied_calls,
        "context_tokens": session.context_tokens,
        "context_estimated": session.just_compacted,
        "window_tokens": session.window_tokens,
        "cycles": session.cycles,
        "cost_usd": session.cost_usd,
        "main_cost_usd": session.main_cost_usd,
        "subagent_cost_usd": session.subagent_cost_usd,
        "compaction_cost_usd": session.compaction_cost_usd,
        "tokens": session.tokens,
        "usd_per_hour": session.usd_per_hour,
        "total_excess_usd": session.total_excess_usd,
        "advice": advice_line(session, now),
        "advice_kind": session.advice and session.advice.kind,
        "avoidable_usd": session.avoidable_usd if session.cache.warm_call_usd is not None else None,
        "cycle": session.cycle,
        "cache": with_times(session.cache, "expires_at", "compacts_at"),
        "misses": [_miss(miss) for miss in session.misses],
        "moves": session.moves,
        "heavy": session.heavy,
        "subagents": [
            asdict(subagent) | {"misses": [_miss(miss) for miss in subagent.misses]}
            for subagent in session.subagents
        ],
        "loop": session.loop and with_times(session.loop, "last_at"),
        "unpriced_models": session.unpriced_models,
        "skipped_lines": session.skipped_lines,
        "waiting_for": session.waiting_for,
        "status_since": iso_time(session.status_since),
        "limit_tokens": session.limit_tokens,
        "restarts": [with_times(restart, "at") for restart in session.restarts],
        "follows": session.follows and id_in(session.follows),
        "startup": session.startup,
        "plan": session.plan,
        "cost_is_lower_bound": session.cost_is_lower_bound,
        "client_priced_models": session.client_priced_models,
        "cwd": session.cwd or None,
        "branch": session.branch or None,
        "has_transcript": session.has_transcript,
        "run": run_json(session.run),
        "runaway_rule": session.breach.rule if session.is_runaway and session.breach else None,
        "unguarded": session.unguarded,
        "holdings": session.holdings,
        "login": session.login,
        "wants": session.want and _want(session.want),
        "resume_command": " ".join(session.resume) or None,
    }


def _outcome(outcome: Outcome) -> _Json:
    return {
        "id": outcome.id,
        "agent": outcome.agent,
        "title": outcome.title,
        "project": outcome.project or None,
        "outcome": outcome.kind,
        "ended_at": iso_time(outcome.at),
        "stopped_by": outcome.stop and outcome.stop.rule,
        "words": (outcome.want and outcome.want.words) or None,
        "cost_usd": outcome.cost_usd,
        "has_unpriced_calls": outcome.has_unpriced_calls,
        "unguarded": outcome.unguarded,
        "needs_visit": outcome.needs_visit,
        "resume_command": " ".join(outcome.resume) or None,
    }


def _day(day: Day) -> _Json:
    fields = with_times(day, "began_at")
    del fields["breach"]
    return fields


def _want(want: Want) -> _Json:
    return {
        "kind": want.kind,
        "since": iso_time(want.since),
        "action": want.action,
        "words": want.words or None,
        "seen": want.is_seen,
    }


def _plan(plan: Plan) -> _Json:
    fields = with_times(plan, "resets_at", "seen_at", "full_at")
    del fields["owner"]
    return fields


def run_json(run: Run | None) -> _Json | None:
    if run is None:
        return None
    figures = {
        name: getattr(run, name)
        for name in ("calls", "cost_usd", "repeats", "failures", "budget_usd", "stopped_by")
    }
    return {"began_at": iso_time(run.began_at), **figures, "failing": run.failing or None}


def _miss(miss: Miss) -> _Json:
    return with_times(miss, "at")
