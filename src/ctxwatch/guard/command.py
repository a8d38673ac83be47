"""`ctxwatch guard`: shows what the guard did and would have done, or turns it on or off."""

from collections.abc import Iterator

from msgspec.structs import replace

from ctxwatch.commands.guard_state import guard_state, settings_for_checkup
from ctxwatch.commands.options import Options
from ctxwatch.commands.output import print_lines, terminal_width
from ctxwatch.commands.selected import selected
from ctxwatch.economics.plan_meter import meters_by_login
from ctxwatch.engine.batches import batches_of
from ctxwatch.engine.logins import login_of
from ctxwatch.engine.query import Query
from ctxwatch.engine.reruns import usages_of
from ctxwatch.engine.unguarded import unguarded_sessions
from ctxwatch.errors import UserError
from ctxwatch.guard.follow_ups import follow_ups_of
from ctxwatch.guard.logic.trial import Trial
from ctxwatch.guard.switch import turn_off, turn_on
from ctxwatch.guard.text.json_output import guard_json
from ctxwatch.guard.text.page import guard_page
from ctxwatch.levers.guard import GUARD
from ctxwatch.past.charges import Charges, charges_of
from ctxwatch.past.lookup import short_ids
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.render.json_output import dump

_CALLS_AT_ONCE = 100_000  # so that a year of them need not be in memory together


def run(options: Options) -> int:
    if options.on or options.off:
        if options.paths or options.ids:
            raise UserError("--on and --off are for every session, and take no PATH or id")
        # Turning it off must work even when the settings are broken.
        return 0 if (turn_on(options.settings(), options.yes) if options.on else turn_off(options.yes)) else 1
    settings = settings_for_checkup(options)
    with selected(options, settings) as (past, query):
        today = [session for usage in usages_of(query, past, past.at) for session in usage.sessions]
        imported = [session for session in past.sessions if session.info.is_imported]
        trial = Trial(past.since or 0, settings.guard, GUARD.stakes([*today, *imported], settings.guard))
        plan_limit = settings.guard["plan"]
        meters = meters_by_login(query.store.readings(since=0), plan_limit) if plan_limit else {}
        for session, ledgers in _with_charges(query, past):
            plan = meters.get((session.info.agent, login_of(session.info) or ""))
            trial.add(session, ledgers, settings.guard_limits_for(session.info), plan)
        interventions = query.store.guard.since(past.since or 0)
        follow_ups = follow_ups_of(query, (each for each in interventions if each.at <= past.at))
        state = replace(guard_state(settings), unguarded=tuple(unguarded_sessions(query)))
        ids = short_ids(query.session_ids())
    if options.json:
        print(dump(guard_json(state, trial, follow_ups, past)))
    else:
        print_lines(guard_page(state, settings, trial, follow_ups, past, ids, terminal_width(most=80)))
    return 0


def _with_charges(query: Query, past: Past) -> Iterator[tuple[PastSession, list[Charges]]]:
    """Yield each session that has calls, with the charges of its ledgers."""
    families, paths = query.index.families, query.index.paths
    results = query.results(Charges, lambda key: charges_of(*query.opened(key), has_transcript=key in paths))
    sessions = [session for session in past.sessions if session.has_calls]
    for batch in batches_of(sessions, lambda session: session.spend.calls, _CALLS_AT_ONCE):
        keys = (key for session in batch for key in families[session.info.key])
        names = {key: f"charges {key} {query.pricing(key).fingerprint} {key in paths}" for key in keys}
        charges = dict(results.of(names))
        yield from ((session, [charges[key] for key in families[session.info.key]]) for session in batch)
