"""`ctxwatch report`: prints where past spending went and what would save the most, as text, JSON or CSV."""

import math
import sys
from datetime import UTC, datetime
from functools import partial
from typing import cast

from msgspec.structs import asdict

from ctxwatch.clients.journal import Journal
from ctxwatch.commands.filters import filters_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.selected import covered_words, nothing_found, scope_of, selected
from ctxwatch.engine.query import Query
from ctxwatch.past.grouping import By, Part, breakdowns, groups, parts_of
from ctxwatch.past.lookup import short_ids
from ctxwatch.past.sessions import Past
from ctxwatch.render.json_output import dump
from ctxwatch.render.phrases import why_skipped
from ctxwatch.report.logic.report import build_report
from ctxwatch.report.logic.tables import Report
from ctxwatch.report.text.spreadsheet import as_csv, pair_as_csv
from ctxwatch.system.folders import journal_folder
from ctxwatch.tune.applied import with_receipts
from ctxwatch.tune.text.export import agents_json
from ctxwatch.tune.tuner import tune

_WIDEST = 80


def run(options: Options) -> int:
    by = cast(By | None, options.by)
    if options.csv:
        _print_csv(options, by or ("session",))
    elif options.json:
        _print_json(options, by)
    elif by:
        from ctxwatch.commands.group_table import print_groups  # only text needs Rich, which is slow to load

        print_groups(options, by)
    else:
        _print_page(options)
    return 0


def _report_of(query: Query, past: Past, options: Options) -> Report:
    tuned = with_receipts(tune(query, past, scope_of(options)), query.past, Journal(journal_folder()))
    return build_report(past, query.settings.alert_levels.pain, tuned)


def _print_csv(options: Options, by: By) -> None:
    with selected(options, options.settings()) as (past, _):
        parts = parts_of(past.sessions)
    print(
        pair_as_csv(breakdowns(parts, *by), by) if len(by) == 2 else as_csv(groups(parts, *by), *by), end=""
    )
    if past.skipped_lines:
        print(f"ctxwatch: {why_skipped(past.skipped_lines)}", file=sys.stderr)


def _print_json(options: Options, by: By | None) -> None:
    with selected(options, options.settings()) as (past, query):
        report = _report_of(query, past, options)
    until = datetime.fromtimestamp(options.until, UTC) if options.until < math.inf else None
    added = {"tuning": agents_json(report.tuning), "until": until, "filters": filters_of(options)}
    grouped = {"by": ",".join(by), "groups": _groups_json(parts_of(past.sessions), by)} if by else {}
    print(dump(asdict(report) | added | grouped))


def _print_page(options: Options) -> None:
    from ctxwatch.report.extras import extras_of  # only the text has them, and they are slow to import

    with selected(options, options.settings()) as (past, query):
        ids, gather_extras = short_ids(query.session_ids()), partial(extras_of, query, past, options.until)
        with query.warming_cache(gather_extras):
            report = _report_of(query, past, options)
            from ctxwatch.commands.output import print_lines, terminal_width
        extras = gather_extras()
    if not any(session.has_calls for session in past.sessions):
        print(nothing_found(past, options, "report"))
        return
    if options.full:
        from ctxwatch.report.text.full import full_page as page
    else:
        from ctxwatch.report.text.brief import brief_page as page
    is_narrowed = filters_of(options).words or options.until < math.inf
    covered = covered_words(past, options) if is_narrowed else []
    print_lines(page(report, extras, covered, terminal_width(most=_WIDEST), ids))


def _groups_json(parts: list[Part], by: By) -> object:
    if len(by) == 2:
        return [asdict(each.subtotal) | {"groups": each.groups} for each in breakdowns(parts, *by)]
    return groups(parts, *by)
