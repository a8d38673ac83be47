"""Shares the screen among the panels."""

from collections.abc import Sequence

from ctxwatch.render.panel import Seat

COLUMN_WIDTH = 58
MOST_COLUMNS = 12  # of the grid, which one to four panels can share evenly
PLOTTED_HEIGHT = 11  # the least that gives plots worth a look
_SQUEEZED_HEIGHT = 9
_CARD_HEIGHT = 4
_ROOMY_WIDTH, _ROOMY_HEIGHT = 100, 18
_TALLEST = 22
_TALLEST_BESIDE_FOLDED = 19


def column_count(count: int, width: int, height: int = 0) -> int:
    """A tall screen gets fewer columns, and more rows to fill it."""
    needed = max(-(-count // max(1, height // _ROOMY_HEIGHT)), width // _ROOMY_WIDTH)
    columns = max(1, min(count, needed, width // COLUMN_WIDTH, 4))
    return -(-count // -(-count // columns)) if count else 1  # four panels make 2 x 2, not 3 and 1


def arrange(seats: Sequence[Seat], width: int, height: int) -> list[tuple[Sequence[Seat], int]]:
    """Rows and their heights. The selected row gets its plots first, and then the others from the top."""
    columns = column_count(len(seats), width, height)
    rows = [seats[start : start + columns] for start in range(0, len(seats), columns)]
    chosen = max(1, min(height, max(_SQUEEZED_HEIGHT, min(PLOTTED_HEIGHT, height - (len(rows) - 1)))))
    heights = [chosen if any(seat.selected for seat in row) else 1 for row in rows]
    others = [row for row, size in enumerate(heights) if size == 1 and sum(heights) < height]

    def grow(members: list[int], to: int) -> None:
        if sum(max(0, to - heights[row]) for row in members) <= height - sum(heights):
            for row in members:
                heights[row] = max(to, heights[row])

    grow(others, 2)
    grow(others, PLOTTED_HEIGHT - 1)
    grow(others, _CARD_HEIGHT)
    for row in others:
        grow([row], PLOTTED_HEIGHT - 1)
    plotted = [row for row, size in enumerate(heights) if size > _CARD_HEIGHT]
    for size in range(
        _SQUEEZED_HEIGHT, (_TALLEST if len(plotted) == len(rows) else _TALLEST_BESIDE_FOLDED) + 1
    ):
        for row in plotted:
            grow([row], size)
    return list(zip(rows, heights, strict=True))
