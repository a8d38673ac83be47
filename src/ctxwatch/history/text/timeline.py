"""Draws spending over time as columns, with the selected row's share of each column highlighted."""

from collections.abc import Mapping
from datetime import date
from itertools import pairwise
from math import ceil

from rich.text import Text

from ctxwatch.figures import axis_usd
from ctxwatch.render.lines import ACCENT, FRAME, MUTED, Lines

_LEVELS = " ▁▂▃▄▅▆▇█"
_WIDEST_COLUMN = 8
_GUTTER = 7

Daily = Mapping[date, float]


def timeline(whole: Daily, picked: Daily, days: tuple[date, date], width: int, height: int) -> Lines:
    """Draw daily spending as columns, with the dates on the last line."""
    first, last = days
    room, count = max(1, width - _GUTTER), (last - first).days + 1
    span = ceil(count / room)
    totals, parts = (_columns(daily, last, span, ceil(count / span)) for daily in (whole, picked))
    column_width, tallest = min(_WIDEST_COLUMN, room // len(totals)), max(totals)
    gap, rows = int(column_width > 1), height - 1
    # With no room for gaps between them, the columns are stretched to fill the width.
    edges = [at * column_width if gap else at * room // len(totals) for at in range(len(totals) + 1)]

    def eighths(amount: float) -> int:
        return max(1, round(amount / tallest * rows * 8)) if amount > 0 else 0

    lines = []
    for row in reversed(range(rows)):
        label = axis_usd(tallest) if row == rows - 1 and tallest else ""
        line = Text.assemble((label.rjust(_GUTTER - 1), MUTED), ("┤" if label else "│", FRAME))
        for all_of_it, part, (left, right) in zip(totals, parts, pairwise(edges), strict=True):
            character, style = _cell(eighths(all_of_it) - 8 * row, eighths(part) - 8 * row)
            line.append(character * (right - left - gap), style).append(" " * gap)
        lines.append(line)
    unit = {1: "day", 7: "week"}.get(span, f"{span} days")
    return [*lines, Text(" " * _GUTTER + _dates(days, unit, edges[-1] - gap, room), MUTED)]


def _columns(daily: Daily, last: date, span: int, count: int) -> list[float]:
    """Sum the days into columns, counting back from the last so that the newest column is a whole one."""
    sums = [0.0] * count
    for day, amount in daily.items():
        sums[count - 1 - (last - day).days // span] += amount
    return sums


def _cell(whole: int, picked: int) -> tuple[str, str]:
    """Choose a cell's character and style from two heights, in eighths from its bottom.

    It can show two colours only if it is full.
    """
    whole, picked = (max(0, min(8, level)) for level in (whole, picked))
    if whole == 8 and 0 < picked < 8:
        return _LEVELS[picked], f"{ACCENT} on {FRAME}"
    return _LEVELS[whole], ACCENT if 2 * picked >= whole else FRAME


def _dates(days: tuple[date, date], unit: str, drawn: int, room: int) -> str:
    first, last = days
    start, end = (f"{day:%b} {day.day}" + (f" {day.year}" if first.year != last.year else "") for day in days)
    if first == last:
        return start
    between = min(room, max(drawn, len(start + end) + 3)) - len(start + end)
    scale = f"one column: a {unit}" if unit.isalpha() else f"one column: {unit}"
    if len(scale) + 4 > between:
        scale = "" if drawn >= between else "-"
    return start + scale.center(between) + end
