"""Groups as CSV. The column names are a public interface."""

import csv
import io
from collections.abc import Iterable

from ctxwatch.reports.grouping import Group, Grouping
from ctxwatch.snapshot import Tokens

_SESSION = ("agent", "project", "branch", "last_day")
_FIGURES = ("cost_usd", "subagent_cost_usd", "excess_usd", "miss_usd", "sessions", "calls", "unpriced_calls")
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def as_csv(groups: Iterable[Group], by: Grouping) -> str:
    """Format groups as CSV. There is no row for the total, so that a column adds up to it."""
    names = ("id", "name", *_SESSION) if by == "session" else ("name",)
    titles = ("id", "title", *_SESSION) if by == "session" else (by,)
    kinds = Tokens.__struct_fields__
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*titles, *_FIGURES, *(f"{kind}_tokens" for kind in kinds)])
    for group in groups:
        values = [getattr(group, field) for field in (*names, *_FIGURES)]
        writer.writerow([*map(_cell, values), *(getattr(group.tokens, kind) for kind in kinds)])
    return text.getvalue()


def _cell(value: object) -> object:
    """Format a value for CSV.

    What is unknown stays empty. An apostrophe keeps a spreadsheet from running text as a formula.
    """
    if isinstance(value, float):
        return f"{value:.6f}"
    if isinstance(value, str) and value.startswith(_STARTS_A_FORMULA):
        return f"'{value}"
    return value
