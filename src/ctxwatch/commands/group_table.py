"""Prints the table of `--by`, for `report` and for a `history` that cannot open its browser."""

from ctxwatch.commands.options import Options
from ctxwatch.commands.output import print_lines, terminal_width
from ctxwatch.commands.selected import covered_words, nothing_found, selected
from ctxwatch.past.grouping import By, breakdowns, groups, parts_of, total
from ctxwatch.past.lookup import short_ids
from ctxwatch.render.groups import GroupTable, groups_page
from ctxwatch.render.pairs import PairTable

_WIDEST = 160


def print_groups(options: Options, by: By) -> None:
    with selected(options, options.settings()) as (past, query):
        ids = short_ids(query.session_ids())
    if not any(session.has_calls for session in past.sessions):
        print(nothing_found(past, options, "report"))
        return
    parts, width = parts_of(past.sessions), terminal_width(most=_WIDEST)
    whole, priced_as = total(parts), [f"priced as {past.priced_as}"] if past.priced_as else []
    if len(by) == 2:
        table: GroupTable = PairTable(by, breakdowns(parts, *by), whole, width, ids)
    else:
        table = GroupTable(by[0], groups(parts, *by), whole, width, ids)
    print_lines(groups_page(table, whole, past, covered_words(past, options) + priced_as, width))
