"""Formats totals by day, project and so on as CSV. The column names are a public interface."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import chain

from ctxwatch.past.grouping import Breakdown, Group, Grouping
from ctxwatch.snapshot import Tokens

_SESSION = ("agent", "project", "branch", "last_day")
_FIGURES = ("cost_usd", "subagent_cost_usd", "excess_usd", "miss_usd", "sessions", "calls", "unpriced_calls")
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def as_csv(groups: Iterable[Group], by: Grouping) -> str:
    """Format groups as CSV. There is no row for the total, so that a column adds up to it."""
    return _sheet((by,), ((group,) for group in groups))


def pair_as_csv(breakdowns: Iterable[Breakdown], pair: tuple[Grouping, Grouping]) -> str:
    """Format two groupings as CSV. There are no rows for subtotals, so that a column adds up to the total."""
    return _sheet(pair, ((each.subtotal, group) for each in breakdowns for group in each.groups))


def _sheet(by: Sequence[Grouping], rows: Iterable[Sequence[Group]]) -> str:
    """Write rows that have one group for each grouping. The figures are those of the last."""
    names = [_name_columns(grouping, by) for grouping in by]
    kinds = Tokens.__struct_fields__
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*chain(*names), *_FIGURES, *(f"{kind}_tokens" for kind in kinds)])
    for row in rows:
        values = [
            getattr(group, field)
            for group, columns in zip(row, names, strict=True)
            for field in columns.values()
        ]
        values += [getattr(row[-1], field) for field in _FIGURES]
        writer.writerow([*map(_cell, values), *(getattr(row[-1].tokens, kind) for kind in kinds)])
    return text.getvalue()


def _name_columns(grouping: Grouping, by: Sequence[Grouping]) -> dict[str, str]:
    """Map the titles of the columns that name a group to its fields. No title may come twice in a pair."""
    if grouping != "session":
        return {grouping: "name"}
    return {"id": "id", "title": "name"} | {field: field for field in _SESSION if field not in by}


def _cell(value: object) -> object:
    """Format a value for CSV.

    What is unknown stays empty. An apostrophe keeps a spreadsheet from running text as a formula.
    """
    if isinstance(value, float):
        return f"{value:.6f}"
    if isinstance(value, str) and value.startswith(_STARTS_A_FORMULA):
        return f"'{value}"
    return value
