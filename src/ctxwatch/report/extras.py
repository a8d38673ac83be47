"""Fetches what only the report's text shows: plan usage, what the guard did, and the findings of `why`."""

from ctxwatch.economics.plans import LOOK_BACK_SECONDS, current_plans
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.query import Query
from ctxwatch.guard.follow_ups import follow_ups_of
from ctxwatch.past.grouping import parts_of
from ctxwatch.past.sessions import Past
from ctxwatch.report.logic.extras import ReportExtras, is_selected
from ctxwatch.report.sample import to_profile
from ctxwatch.snapshot import Plan
from ctxwatch.why.profiler import Profiler


def extras_of(query: Query, past: Past, until: float, names: Selection | None) -> ReportExtras:
    """`names` has the branches and models that the report is narrowed to, if it is."""
    since, end = past.since or 0.0, min(past.at, until)
    keys = {session.info.key for session in past.sessions}
    done = (each for each in query.store.guard.since(since) if each.at <= end and each.session in keys)
    guard = tuple(
        each
        for each in follow_ups_of(query, done)
        if names is None
        or is_selected(each.intervention, query.ledgers.open(each.intervention.session), names)
    )
    why = Profiler(query, compares=False).why(to_profile(parts_of(past.sessions)), since, until)
    return ReportExtras(end, _plans(query, past, end), guard, why)


def _plans(query: Query, past: Past, at: float) -> tuple[Plan, ...]:
    """Return the plans of the agents in the report, as they stood at its end."""
    latest = {session.info.agent: session for session in sorted(past.sessions, key=lambda each: each.last_at)}
    readings = query.store.readings(at - LOOK_BACK_SECONDS)
    if not query.stored.can_add:  # otherwise the history has the transcripts' readings already
        for session in latest.values():
            if session.last_at >= at - LOOK_BACK_SECONDS:
                readings += query.ledgers.open(session.info.key).readings.values()
    return current_plans((each for each in readings if each.seen_at <= at and each.agent in latest), at)
