"""Draws charts in Braille dots. plotext plots the curves; this module adds the axes, fills and markers."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby

from msgspec import Struct
from rich.text import Text

from ctxwatch.render.lines import FRAME, MUTED, Lines

Spot = tuple[float, float]  # from (0, 0) at the bottom left to (1, 1) at the top right
_Cell = tuple[str, str]  # a character and its style

_LEAST_GUTTER = 4
_EMPTY_CELL, _FULL_CELL = "⠀", "⣿"
_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))  # a cell's left and right, from the top down
_COLOURED_TEXT = re.compile(r"\x1b\[38;2;0;0;(\d+)m([^\x1b]*)|\x1b\[[\d;]*m|([^\x1b]+)")


class Series(Struct, frozen=True):
    """One curve of a chart, and its styles."""

    spots: Sequence[Spot]
    style: str
    filled: bool = False
    inner_style: str | None = None  # for the cells that the fill covers whole
    bands: Sequence[tuple[float, str]] = ()  # other styles, each from its x on

    def style_of(self, character: str, x: float) -> str:
        if self.inner_style and character == _FULL_CELL:
            return self.inner_style
        return next((style for start, style in reversed(self.bands) if x >= start), self.style)


class Marker(Struct, frozen=True):
    """A character drawn over a chart's curves."""

    spot: Spot
    character: str
    style: str


def chart(
    series: Sequence[Series],
    size: tuple[int, int],
    y_labels: Sequence[tuple[float, str]] = (),
    x_labels: Sequence[tuple[float, str]] = (),
    markers: Sequence[Marker] = (),
    rule: Spot | None = None,
    x_title: str = "",
) -> Lines:
    """Draw curves with their axes and markers.

    The last line holds `x_title` and the x labels; where they collide, the earlier stays. A dashed line
    runs right from `rule`.
    """
    gutter = max([_LEAST_GUTTER, *(len(label) for _, label in y_labels)])
    columns, rows = size[0] - gutter - 1, size[1] - 1
    if columns < 4 or rows < 1:
        return [Text(" " * size[0]) for _ in range(size[1])]

    grid = _draw([curve for curve in series if not curve.filled], columns, rows)
    for curve in series:
        if curve.filled:
            _fill_under(curve, grid)
    if rule and _row(rule[1], rows) < rows - 1:
        ruled, start = grid[_row(rule[1], rows)], _column(rule[0], columns)
        ruled[start:] = [("╌", FRAME) if cell[0] == " " else cell for cell in ruled[start:]]
    for marker in markers:
        x, y = marker.spot
        grid[_row(y, rows)][_column(x, columns)] = marker.character, marker.style
    beside_row = {_row(y, rows): label for y, label in reversed(y_labels)}
    lines = [
        Text.assemble(
            (beside_row.get(row, "").rjust(gutter), MUTED),
            ("┤" if row in beside_row else "│", FRAME),
            *_joined_by_style(cells),
        )
        for row, cells in enumerate(grid)
    ]
    return [*lines, Text(_x_axis(x_title, x_labels, gutter + 1, columns), MUTED)]


def _draw(series: Sequence[Series], columns: int, rows: int) -> list[list[_Cell]]:
    import plotext  # slow to import, and only a full panel or the details draw curves

    drawn = [curve for curve in series if curve.spots]
    if not drawn:
        return [[(" ", "")] * columns for _ in range(rows)]
    plotext.clear_figure()
    plotext.limit_size(False, False)
    plotext.plot_size(columns, rows)
    plotext.theme("clear")
    plotext.frame(False)
    plotext.xticks([])
    plotext.yticks([])
    plotext.xlim(0, 1)
    plotext.ylim(0, 1)
    for number, curve in enumerate(drawn):
        # Clipped, because plotext hangs on a far-off point; and the colour only carries the series' number.
        spots = [*curve.spots[: -1 : max(1, len(curve.spots) // (2 * columns))], curve.spots[-1]]
        xs, ys = [_clip(x) for x, _ in spots], [_clip(y) for _, y in spots]
        plotext.plot(xs, ys, marker="braille", color=(0, 0, number))
    return [_cells(line, drawn, columns) for line in plotext.build().splitlines()[:rows]]


def _cells(line: str, series: Sequence[Series], columns: int) -> list[_Cell]:
    owned = (
        (character, number)
        for number, coloured, plain in _COLOURED_TEXT.findall(line)
        for character in coloured or plain
    )
    return [
        (character, series[int(number)].style_of(character, (column + 0.5) / columns) if number else "")
        for column, (character, number) in enumerate(owned)
    ]


def _fill_under(curve: Series, grid: list[list[_Cell]]) -> None:
    """Draw a curve over the grid, and fill the area under it. plotext's own fill takes several times as long.

    A cell has one colour, so where two fills meet it takes that of the curve if that covers half of it.
    """
    columns = len(grid[0])
    above = [0] * columns
    for outline, cells in zip(_draw([curve], columns, len(grid)), grid, strict=True):
        for column, (character, _) in enumerate(outline):
            if dots := _filled(_dots_of(character), above[column]):
                behind, style = cells[column]
                shown = chr(ord(_EMPTY_CELL) + (dots | _dots_of(behind)))
                is_covered = behind == " " or dots.bit_count() >= 4
                cells[column] = shown, curve.style_of(shown, column / columns) if is_covered else style
            above[column] = dots


def _dots_of(character: str) -> int:
    return max(0, ord(character) - ord(_EMPTY_CELL))


@cache
def _filled(dots: int, dots_above: int) -> int:
    """Add every dot that lies under another, in this cell or in the one above it."""
    for side in _DOTS:
        is_under = dots_above & side[-1]
        for dot in side:
            is_under = is_under or dots & dot
            dots |= dot if is_under else 0
    return dots


def _joined_by_style(cells: list[_Cell]) -> list[_Cell]:
    return [
        ("".join(character for character, _ in alike), style)
        for style, alike in groupby(cells, key=lambda cell: cell[1])
    ]


def _x_axis(title: str, labels: Sequence[tuple[float, str]], indent: int, columns: int) -> str:
    axis = title.ljust(indent + columns)[: indent + columns]
    for x, label in labels:
        start = indent + max(0, min(_column(x, columns) - (len(label) - 1) // 2, columns - len(label)))
        if len(label) <= columns and axis[start - 1 : start + len(label) + 1].isspace():
            axis = axis[:start] + label + axis[start + len(label) :]
    return axis


def _column(x: float, columns: int) -> int:
    """Return the column in which plotext puts `x`. A cell is two dots wide and four high."""
    return int(0.5 + (2 * columns - 1) * _clip(x)) // 2


def _row(y: float, rows: int) -> int:
    return rows - 1 - int(0.5 + (4 * rows - 1) * _clip(y)) // 4


def _clip(value: float) -> float:
    return min(1.0, max(0.0, value))
