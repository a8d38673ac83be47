"""Shares the screen among the sessions' panels, in a grid that is read row by row.

A panel has one of three sizes: full, a card or a line. The selected session's row is full, and the other rows
have the largest size at which all of them fit. Only when lines do not fit does the grid scroll.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ctxwatch.monitor.text import panel
from ctxwatch.monitor.text.entries import SessionEntry, live_or_all

FULL, CARD, LINE = panel.LEAST_HEIGHT, 3, 1
COLUMN_WIDTH = 52
_NARROWEST_FULL = 28
_SHARE_FOR_THE_ENDED = 5  # ended sessions take one row in this many at most


class GridRow(NamedTuple):
    """The panels in one row of the grid, and the width of each."""

    entries: Sequence[SessionEntry]
    width: int
    has_ended: bool = False  # it is one session that is no longer live, below those that are

    @property
    def has_selection(self) -> bool:
        return any(entry.selected for entry in self.entries)

    def height_as(self, size: int) -> int:
        """Return the row's height at a size. A session awaiting an answer keeps a line for its words."""
        return max(size, 2) if any(entry.is_unanswered for entry in self.entries) else size


class Layout(NamedTuple):
    """The whole grid, its rows that are in view with their heights, and the sessions out of view."""

    grid: Sequence[GridRow]
    rows: list[tuple[GridRow, int]]
    above: list[SessionEntry]
    below: list[SessionEntry]


def grid_of(entries: Sequence[SessionEntry], width: int, as_list: bool = False) -> list[GridRow]:
    """Put the entries in as many columns as fit. An ended session has a whole row, unless none is live."""
    keys = {entry.session.key for entry in live_or_all(entries)}
    columns = 1 if as_list else max(1, min(len(keys), width // COLUMN_WIDTH))
    rows: list[GridRow] = []
    for has_ended, group in groupby(entries, lambda entry: entry.session.key not in keys):
        alike, across = list(group), 1 if has_ended else columns
        starts = range(0, len(alike), across)
        rows += [GridRow(alike[start : start + across], width // across, has_ended) for start in starts]
    return rows


def arrange(grid: Sequence[GridRow], height: int) -> Layout:
    """Give each row of the grid its height, and choose those that are in view."""
    wanted = [place for place, row in enumerate(grid) if row.has_selection or not row.has_ended]
    main = grid[: max(wanted, default=-1) + 1]
    ended = len(grid) - len(main)
    room = height - min(ended, 1)  # for a line that counts them
    for size in (FULL, CARD, LINE):
        heights = [_height_of(row, size, height - min(len(grid) - 1, 1)) for row in main]
        if sum(heights) <= room:
            break
    if sum(heights) == height:  # counting the ended sessions would cost a live one its place
        return Layout(grid, list(zip(main, heights, strict=True)), [], [])
    spare = height - sum(heights)
    spare -= min(ended, max(1, min(spare, height // _SHARE_FOR_THE_ENDED)))
    _enlarge(main, heights, CARD if size == LINE else FULL, spare)
    return _scrolled(grid, heights + [LINE] * ended, height)


def arrange_as_list(grid: Sequence[GridRow], height: int) -> Layout:
    return _scrolled(grid, [row.height_as(LINE) for row in grid], height)


def entry_below(grid: Sequence[GridRow], number: int, by: int) -> SessionEntry | None:
    """Return the entry that is `by` rows under the session with `number`, going round at the ends."""
    for place, row in enumerate(grid):
        for column, entry in enumerate(row.entries):
            if entry.number == number:
                target = grid[(place + by) % len(grid)].entries
                return target[(column + by) % len(target) if len(grid) == 1 else min(column, len(target) - 1)]
    return None


def _height_of(row: GridRow, size: int, most: int) -> int:
    """Return a row's height when the grid has `size`, or the next size down that the terminal can show."""
    wanted = FULL if row.has_selection else LINE if row.has_ended else size
    possible = (FULL, CARD) if row.width >= _NARROWEST_FULL else (CARD,)
    return row.height_as(next((each for each in possible if each <= min(wanted, most)), LINE))


def _enlarge(rows: Sequence[GridRow], heights: list[int], next_size: int, spare: int) -> None:
    """Spend spare rows on making the first panels a size larger, and then on making the full ones taller."""
    for place, row in enumerate(rows):
        extra = max(0, _height_of(row, next_size, next_size) - heights[place])
        if extra > spare:
            break
        heights[place], spare = heights[place] + extra, spare - extra
    if full := [place for place, height in enumerate(heights) if height >= FULL]:
        for turn in range(spare):
            heights[full[turn % len(full)]] += 1


def _scrolled(grid: Sequence[GridRow], heights: list[int], height: int) -> Layout:
    """Scroll no further down than the selection needs, since the most urgent sessions are at the top."""
    if sum(heights) <= height:
        return Layout(grid, list(zip(grid, heights, strict=True)), [], [])
    room = height - 1  # a line says what is out of view
    start, end = 0, 1 + next((place for place, row in enumerate(grid) if row.has_selection), 0)
    used = sum(heights[:end])
    while used > room and start < end - 1:
        used, start = used - heights[start], start + 1
    while end < len(grid) and used + heights[end] <= room:
        used, end = used + heights[end], end + 1
    above, below = ([entry for row in rows for entry in row.entries] for rows in (grid[:start], grid[end:]))
    return Layout(grid, list(zip(grid[start:end], heights[start:end], strict=True)), above, below)
