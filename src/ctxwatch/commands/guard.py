"""`ctxwatch guard [PATH...]`"""

from ctxwatch.commands.guard_switch import guard_state, settings_for_checkup, turn_off, turn_on
from ctxwatch.commands.options import Options
from ctxwatch.commands.output import print_lines, terminal_width
from ctxwatch.commands.scope import selected
from ctxwatch.engine.query import Query
from ctxwatch.errors import UserError
from ctxwatch.past.lookup import short_ids
from ctxwatch.render.export import dump
from ctxwatch.render.guard import guard_json, guard_page
from ctxwatch.reports.guard import Receipt, Trial, receipt_of
from ctxwatch.snapshot import Intervention


def run(options: Options) -> int:
    if options.on or options.off:
        if options.paths or options.ids:
            raise UserError("--on and --off are for every session, and take no PATH or id")
        # Turning it off must work even when the settings are broken.
        return 0 if (turn_on(options.settings(), options.yes) if options.on else turn_off(options.yes)) else 1
    settings = settings_for_checkup(options)
    with selected(options, settings) as (past, query):
        trial = Trial(past.since or 0, settings.guard)
        for session in past.sessions:
            if session.has_calls:
                trial.add(session, query.opened(session.heading.key), settings.rules_for(session.heading))
        done = query.store.guard.since(past.since or 0)
        receipts = [_receipt(intervention, query) for intervention in done if intervention.at <= past.at]
        ids = short_ids(query.session_ids())
    if options.json:
        print(dump(guard_json(guard_state(settings), trial, receipts, past)))
    else:
        print_lines(
            guard_page(guard_state(settings), settings, trial, receipts, past, ids, terminal_width(most=80))
        )
    return 0


def _receipt(done: Intervention, query: Query) -> Receipt:
    index = query.index
    heirs = (index.headings[heir] for heir, cleared in index.predecessors.items() if cleared == done.session)
    ledger = query.ledgers.open(done.session) if done.session in index.headings else None
    return receipt_of(done, ledger, [heir.cleared_at for heir in heirs])
