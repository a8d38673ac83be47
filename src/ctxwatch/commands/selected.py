"""Selects the past calls that a command's options ask for, so that all commands cover the same calls."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from ctxwatch.agents.agent import Source
from ctxwatch.commands.filters import filters_of, period_of, typed_filters
from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import synced
from ctxwatch.commands.warnings import warn_of
from ctxwatch.engine.query import Query
from ctxwatch.engine.sync import ItemsOf
from ctxwatch.figures import local_time
from ctxwatch.past.scope import Scope
from ctxwatch.past.sessions import Past
from ctxwatch.render.phrases import left_out
from ctxwatch.settings.settings import Settings


@contextmanager
def selected(
    options: Options, settings: Settings, profiles: ItemsOf | None = None
) -> Iterator[tuple[Past, Query]]:
    """Yield the past sessions that the options select, and the query that found them.

    `profiles` picks the transcripts that the command will go on to profile, out of the selected ones.
    """
    period, filters = period_of(options), filters_of(options)

    def items_of(sources: list[Source]) -> Iterable[Source]:
        # Only reading a transcript tells whether it passes a filter, or has calls before `until`.
        if profiles is None or filters.words or period.until < math.inf:
            return ()
        return profiles([source for source in sources if source.stamp.modified_ns >= period.since * 1e9])

    with synced(options.paths, settings, items_of=items_of) as query:
        selection = query.narrowed(period, filters)
        past = query.past(selection, named_files_whole=options.since is None)
        if not options.ids:  # other filters cannot rule a forgotten session out, as they never see it
            past = replace(past, forgotten_in_use=query.count_forgotten_in_use(period))
        yield past, query
    warn_of(past.problems)


def scope_of(options: Options) -> Scope:
    """Record the options as they were typed, so that a suggested command can repeat them."""
    return Scope(
        now=options.at or time.time(),
        since=None if options.since is None else options.period_start(),
        until=options.until,
        paths=options.paths,
        filters=typed_filters(options),
        as_model=options.as_model,
        floor=options.floor,
        at=options.at,
    )


def covered_words(past: Past, options: Options) -> list[str]:
    """Name the period, and then each filter."""
    ends = (("since", past.since or math.inf), ("until", options.until))
    period = [f"{word} {local_time(at, '%Y-%m-%d')}" for word, at in ends if at < math.inf]
    return (period or ["all time"]) + filters_of(options).words


def nothing_found(past: Past, options: Options, command: str) -> str:
    until, filters, all_time = options.until, filters_of(options).words, replace(scope_of(options), since=0)
    period = f" since {local_time(past.since, '%Y-%m-%d %H:%M')}" if past.since else ""
    period += f" until {local_time(until, '%Y-%m-%d %H:%M')}" if until < math.inf else ""
    subject = f" for {', '.join(filters)}" if filters else ""
    lines = [f"No calls found{subject}{period}, so there is no history to report. Looked in:"]
    lines += [f"  {path}" for path in past.searched]
    lines += [f"`{all_time.command(command)}` includes older calls."] if past.since else []
    lines += left_out(past.skipped_lines, past.forgotten_in_use)
    return "\n".join(lines)
