"""`ctxwatch report [PATH...]`"""

import math
from datetime import UTC, datetime
from typing import cast

from msgspec.structs import asdict

from ctxwatch.commands.filters import filters_of, period_of
from ctxwatch.commands.options import Options
from ctxwatch.commands.reading import synced
from ctxwatch.commands.warnings import warn_of
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.tuner import tune
from ctxwatch.past.lookup import narrowed, short_ids
from ctxwatch.past.sessions import Past
from ctxwatch.render.figures import local_time
from ctxwatch.render.phrases import why_skipped
from ctxwatch.reports.grouping import Grouping, groups, parts_of, total
from ctxwatch.reports.report import build_report
from ctxwatch.reports.tables import Report
from ctxwatch.settings.settings import Settings

WIDTH = 80
_TABLE_WIDTH = 160


def run(options: Options) -> int:
    settings, period, filters = options.settings(), period_of(options), filters_of(options)
    with synced(options.paths, settings) as recall:
        selection = narrowed(period, filters, lambda: recall.past(Selection()).sessions)
        past = recall.past(selection, named_files_whole=options.since is None)
        ids = [recall.books.headings[key].id for key in recall.books.families]
    warn_of(past.problems)
    by = cast(Grouping | None, options.by)
    scope = _period_words(past.since, options.until) + filters.words
    if options.csv:
        from ctxwatch.render.spreadsheet import as_csv

        print(as_csv(groups(parts_of(past.sessions), by or "session"), by or "session"), end="")
    elif options.json:
        from ctxwatch.render.export import dump

        until = datetime.fromtimestamp(options.until, UTC) if options.until < math.inf else None
        grouped = {"by": by, "groups": groups(parts_of(past.sessions), by)} if by else {}
        print(dump(asdict(_report(past, settings)) | {"until": until, "filters": filters} | grouped))
    elif not any(session.has_calls for session in past.sessions):
        print(_nothing_found(past, options.until, filters.words))
    elif by:
        _print_groups(past, by, scope, short_ids(ids))
    else:
        _print_report(
            past, settings, scope if filters.words or options.until < math.inf else [], short_ids(ids)
        )
    return 0


def _report(past: Past, settings: Settings) -> Report:
    return build_report(past, settings.thresholds.pain, tune(past, settings).by_agent)


def _print_report(past: Past, settings: Settings, scope: list[str], ids: dict[str, str]) -> None:
    from ctxwatch.commands.output import print_lines, terminal_width
    from ctxwatch.render.lines import wrap
    from ctxwatch.render.report import report_page

    width = terminal_width(most=WIDTH)
    narrowed_to = wrap(f"Covers: {' · '.join(scope)}", width) if scope else []
    print_lines(narrowed_to + report_page(_report(past, settings), width, ids))


def _print_groups(past: Past, by: Grouping, scope: list[str], ids: dict[str, str]) -> None:
    from ctxwatch.commands.output import print_lines, terminal_width
    from ctxwatch.render.groups import GroupTable, groups_page

    parts, width = parts_of(past.sessions), terminal_width(most=_TABLE_WIDTH)
    whole, priced_as = total(parts), [f"priced as {past.priced_as}"] if past.priced_as else []
    table = GroupTable(by, groups(parts, by), whole, width, ids)
    print_lines(groups_page(table, whole, past, scope + priced_as, width))


def _period_words(since: float | None, until: float) -> list[str]:
    ends = (("since", since or math.inf), ("until", until))
    return [f"{word} {local_time(at, '%Y-%m-%d')}" for word, at in ends if at < math.inf] or ["all time"]


def _nothing_found(past: Past, until: float, filters: list[str]) -> str:
    period = f" since {local_time(past.since, '%Y-%m-%d %H:%M')}" if past.since else ""
    period += f" until {local_time(until, '%Y-%m-%d %H:%M')}" if until < math.inf else ""
    subject = f" for {', '.join(filters)}" if filters else ""
    skipped_lines = sum(heading.skipped_lines for heading in past.headings)
    lines = [f"No calls found{subject}{period}, so there is no history to report. Looked in:"]
    lines += [f"  {path}" for path in past.searched]
    lines += ["`ctxwatch report --all` includes older calls."] if past.since else []
    lines += [why_skipped(skipped_lines)] if skipped_lines else []
    return "\n".join(lines)
