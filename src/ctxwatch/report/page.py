"""Prints the report as text, with the plan, the guard and the findings that only the text has."""

import math
from functools import partial

from msgspec.structs import replace

from ctxwatch.commands.filters import filters_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.selected import covered_words, nothing_found, selected
from ctxwatch.economics.selection import Selection
from ctxwatch.past.lookup import short_ids
from ctxwatch.report.sample import likely_to_profile
from ctxwatch.report.savings import report_with_savings

_WIDEST = 80


def print_page(options: Options) -> None:
    with selected(options, options.settings(), profiles=likely_to_profile) as (past, query):
        splits_sessions = options.branch is not None or options.model is not None
        names = query.narrowed(Selection(), filters_of(options)) if splits_sessions else None
        make_report = partial(report_with_savings, query, past, options)
        with query.in_background(make_report) as finished_report:
            from ctxwatch.commands.output import print_lines, terminal_width  # slow, so done meanwhile
            from ctxwatch.report.extras import extras_of

            if options.full:
                from ctxwatch.report.text.full import full_page as page
            else:
                from ctxwatch.report.text.brief import brief_page as page
            extras, ids = extras_of(query, past, options.until, names), short_ids(query.session_ids())
            report = finished_report()
    if not any(session.has_calls for session in past.sessions):
        print(nothing_found(past, options, "report"))
        return
    if not options.full:
        report = replace(report, skipped_lines=past.new_skipped_lines)
    is_narrowed = filters_of(options).words or options.until < math.inf
    covered = covered_words(past, options) if is_narrowed else []
    print_lines(page(report, extras, covered, terminal_width(most=_WIDEST), ids))
