"""Connects `tune/logic/tune.py` to the outside: each client's settings as they are today, and the ledgers."""

from functools import partial

from msgspec.structs import replace

from ctxwatch.engine.installed import Kept
from ctxwatch.engine.query import Query
from ctxwatch.engine.reruns import rerun_ledgers, usages_of
from ctxwatch.past.scope import Scope
from ctxwatch.past.sessions import Past
from ctxwatch.tune.logic.together import together
from ctxwatch.tune.logic.tune import Tune, ask_levers


def tune(query: Query, past: Past, scope: Scope, kept: Kept | None = None) -> Tune:
    """Return every lever's recommendations for the sessions in `past`, against today's client settings."""
    return ask_levers(past, scope, usages_of(query, past, scope.until, kept))


def with_together(found: Tune, query: Query, past: Past) -> Tune:
    """Add what the listed changes would have saved if all were made."""
    proposals = [each.proposal for each in found.listed]
    return replace(found, together=together(proposals, partial(rerun_ledgers, query, past.sessions)))
