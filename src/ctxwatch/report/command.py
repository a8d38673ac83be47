"""`ctxwatch report`: prints where past spending went and what would save the most, as text, JSON or CSV."""

import math
import sys
from datetime import UTC, datetime
from typing import cast

from msgspec.structs import asdict

from ctxwatch.commands.filters import filters_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.selected import selected
from ctxwatch.past.grouping import By, Part, breakdowns, groups, parts_of
from ctxwatch.render.phrases import left_out


def run(options: Options) -> int:
    """Print the report. Each form imports only what it needs, since a cached report is mostly imports."""
    by = cast(By | None, options.by)
    if options.csv:
        _print_csv(options, by or ("session",))
    elif options.json:
        _print_json(options, by)
    elif by:
        from ctxwatch.commands.group_table import print_groups

        print_groups(options, by)
    else:
        from ctxwatch.report.page import print_page

        print_page(options)
    return 0


def _print_csv(options: Options, by: By) -> None:
    from ctxwatch.report.text.spreadsheet import as_csv, pair_as_csv

    with selected(options, options.settings()) as (past, _):
        parts = parts_of(past.sessions)
    print(
        pair_as_csv(breakdowns(parts, *by), by) if len(by) == 2 else as_csv(groups(parts, *by), *by), end=""
    )
    for note in left_out(past.new_skipped_lines, past.forgotten_in_use):
        print(f"ctxwatch: {note}", file=sys.stderr)


def _print_json(options: Options, by: By | None) -> None:
    from ctxwatch.render.json_output import dump
    from ctxwatch.report.savings import report_with_savings
    from ctxwatch.tune.text.json_output import agents_json

    with selected(options, options.settings()) as (past, query):
        report = report_with_savings(query, past, options)
    until = datetime.fromtimestamp(options.until, UTC) if options.until < math.inf else None
    added = {"tuning": agents_json(report.tuning), "until": until, "filters": filters_of(options)}
    grouped = {"by": ",".join(by), "groups": _groups_json(parts_of(past.sessions), by)} if by else {}
    print(dump(asdict(report) | added | grouped))


def _groups_json(parts: list[Part], by: By) -> object:
    if len(by) == 2:
        return [asdict(each.subtotal) | {"groups": each.groups} for each in breakdowns(parts, *by)]
    return groups(parts, *by)
