"""Which calls `report` and `tune` cover. The same options select the same calls in both."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from ctxwatch.commands.filters import filters_of, period_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import synced
from ctxwatch.commands.warnings import warn_of
from ctxwatch.engine.query import Query
from ctxwatch.past.lookup import Filters
from ctxwatch.past.sessions import Past
from ctxwatch.settings.settings import Settings
from ctxwatch.tuning.scope import Scope


@contextmanager
def selected(options: Options, settings: Settings) -> Iterator[tuple[Past, Query]]:
    """Yield the past that the options select, and the means to ask for more."""
    period, filters = period_of(options), filters_of(options)
    with synced(options.paths, settings) as query:
        selection = query.narrowed(period, filters)
        past = query.past(selection, named_files_whole=options.since is None)
        yield past, query
    warn_of(past.problems)


def scope_of(options: Options) -> Scope:
    """Record the options as they were typed, for the commands that are advised."""
    return Scope(
        now=options.at or time.time(),
        since=None if options.since is None else options.period_start(),
        until=options.until,
        paths=options.paths,
        filters=Filters(options.ids, options.project, options.agent, options.branch, options.model),
        as_model=options.as_model,
        floor=options.floor,
        at=options.at,
    )
