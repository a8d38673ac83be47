"""The colours, and the functions that lay out lines of Rich text. Strings never pass through markup.

For one line: `fit`, `spread`, `join_fitting` and `bar`. For several: `wrap`, `beside`, `clipped`, `heading`,
`table` with its `titles`, and `glossary`. `rows_taken` measures lines as a terminal would wrap them.
"""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import ceil
from typing import Any

from rich.text import Text

from ctxwatch.render.phrases import keep_fitting
from ctxwatch.snapshot import Zone

Lines = list[Text]
Cells = list[Text | str]

# Terminal colour names, so that `--once` follows the terminal's palette and the monitor its theme.
ACCENT, MUTED, FRAME, WARNING, DANGER, MISS = "cyan", "dim", "bright_black", "yellow", "red", "magenta"
BLOCKED = "magenta"
ZONE_STYLES: dict[Zone, str] = {"warming": MUTED, "valley": "green", "climbing": WARNING, "tail": DANGER}

_EIGHTHS = " ▏▎▍▌▋▊▉"
# Rich asks for a console to wrap text, but uses it only to justify. One takes 12 ms to import.
_NO_CONSOLE: Any = None


def fit(text: Text | str, width: int) -> Text:
    """Cut or pad text to exactly `width`."""
    fitted = Text.assemble(text)
    fitted.truncate(max(1, width), overflow="ellipsis", pad=True)
    return fitted if width > 0 else Text()


def spread(left: Text, right: Text, width: int, filler: Text | None = None) -> Text:
    """Put two texts at the ends of a line. `right` is dropped if it would crowd out `left`."""
    gap = width - left.cell_len - right.cell_len
    if gap < 1:
        return fit(left, width)
    return Text.assemble(left, (filler.plain * gap, filler.style) if filler else " " * gap, right)


def join_fitting(width: int, parts: Sequence[tuple[int, Text]], separator: str = " · ") -> Text:
    """Join ranked parts, dropping those of the highest rank until the rest fit."""
    return Text.assemble((separator, MUTED)).join(keep_fitting(width, parts, len(separator)))


def beside(blocks: Iterable[tuple[Lines, int]], gap: int = 0) -> Lines:
    """Put blocks of lines side by side. Each comes with the width of its lines."""
    columns, widths = zip(*blocks, strict=True)
    if len(columns) == 1:
        return list(columns[0])
    blanks = [Text(" " * width) for width in widths]
    return [
        Text(" " * gap).join(cell or blank for cell, blank in zip(row, blanks, strict=True))
        for row in zip_longest(*columns)
    ]


def wrap(text: Text | str, width: int, indent: int = 0) -> Lines:
    lines = Text.assemble(text).wrap(_NO_CONSOLE, max(2, width - indent))
    for line in lines:
        line.rstrip()
    return [Text.assemble(" " * indent, line) for line in lines]


def heading(title: str, width: int) -> Lines:
    name = Text.assemble((title, f"bold {ACCENT}"), " ")
    return [Text(), spread(name, Text(), width, Text("─", FRAME))]


def table(rows: Sequence[Sequence[Text | str]], width: int, align: str, flexible: int = 0) -> Lines:
    """Lay out rows in columns.

    `align` has a `<` or `>` for each column. The `flexible` one gives way when space is short.
    """
    cells = [[Text.assemble(cell) for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    gap = 2 if sum(widths) - widths[flexible] + 2 * len(widths) + min(12, widths[flexible]) <= width else 1
    widths[flexible] -= max(0, min(widths[flexible] - 4, sum(widths) + gap * (len(widths) - 1) - width))
    for row in cells:
        for cell, size, side in zip(row, widths, align, strict=True):
            cell.truncate(max(1, size), overflow="ellipsis")
            cell.align("right" if side == ">" else "left", size)
    return [Text(" " * gap).join(row) for row in cells]


def titles(*names: str) -> Cells:
    return [Text(name, MUTED) for name in names]


def bar(share: float, width: int, style: str) -> Text:
    whole, part = divmod(round(max(0.0, min(1.0, share)) * width * 8), 8)
    return fit(Text(("█" * whole + _EIGHTHS[part]).rstrip() or ("▏" if share > 0 else ""), style), width)


def glossary(entries: Sequence[tuple[str, Text | str]], width: int, style: str = "") -> Lines:
    """Lay out terms in a column, each with its text wrapped beside it."""
    indent = max(len(term) for term, _ in entries) + 2
    return [
        Text.assemble((("" if number else term).ljust(indent), style), line)
        for term, text in entries
        for number, line in enumerate(wrap(text, width - indent))
    ]


def clipped(lines: Lines, count: int, width: int) -> Lines:
    """Keep the first `count` lines, and end them with an ellipsis if there were more."""
    if len(lines) <= count:
        return lines
    return [*lines[: count - 1], fit(Text.assemble(lines[count - 1], "…"), width)]


def rows_taken(lines: Lines, width: int) -> int:
    """Count the rows that lines take on a terminal, which wraps a long one."""
    return sum(ceil(line.cell_len / width) or 1 for line in lines)
