"""Shares the screen among the panels."""

from msgspec import Struct

COLUMN_WIDTH = 58
PLOTTED_HEIGHT = 11  # the least that gives plots worth a look
_SQUEEZED_HEIGHT = 9
_CARD_HEIGHT = 4
_ROOMY_WIDTH, _ROOMY_HEIGHT = 100, 18
_TALLEST = 22
_TALLEST_BESIDE_FOLDED = 19


class Slot(Struct, frozen=True):
    index: int
    x: int
    y: int
    width: int
    height: int


def column_widths(count: int, width: int, height: int = 0) -> list[int]:
    """A tall screen gets fewer columns, and more rows to fill it."""
    needed = max(-(-count // max(1, height // _ROOMY_HEIGHT)), width // _ROOMY_WIDTH)
    columns = max(1, min(count, needed, width // COLUMN_WIDTH))
    columns = -(-count // -(-count // columns)) if count else 1  # four panels make 2 x 2, not 3 and 1
    return [(width + column) // columns for column in range(columns)]


def arrange(count: int, selected: int, widths: list[int], height: int) -> list[Slot]:
    """Panels that are scrolled out of view get no slot."""
    slots, y = [], 0
    for row, row_height in _row_heights(-(-count // len(widths)), selected // len(widths), height).items():
        for column, column_width in enumerate(widths):
            if (index := row * len(widths) + column) < count:
                slots.append(Slot(index, sum(widths[:column]), y, column_width, row_height))
        y += row_height
    return slots


def _row_heights(rows: int, selected: int, height: int) -> dict[int, int]:
    """The selected row gets its plots first. What is left unfolds the others, from the top."""
    if not rows or height < 1:
        return {}
    chosen = min(height, max(_SQUEEZED_HEIGHT, min(PLOTTED_HEIGHT, height - (rows - 1))))
    shown = min(rows, 1 + height - chosen)
    first = max(0, min(selected - shown // 2, rows - shown))
    heights = dict.fromkeys(range(first, first + shown), 1) | {selected: chosen}
    others = [row for row in heights if row != selected]

    def grow(members: list[int], to: int) -> None:
        if sum(max(0, to - heights[row]) for row in members) <= height - sum(heights.values()):
            heights.update({row: max(to, heights[row]) for row in members})

    grow(others, 2)
    grow(others, PLOTTED_HEIGHT - 1)
    grow(others, _CARD_HEIGHT)
    for row in others:
        grow([row], PLOTTED_HEIGHT - 1)
    plotted = [row for row, size in heights.items() if size > _CARD_HEIGHT]
    for size in range(_SQUEEZED_HEIGHT, (_TALLEST if len(plotted) == rows else _TALLEST_BESIDE_FOLDED) + 1):
        for row in plotted:
            grow([row], size)
    return heights
