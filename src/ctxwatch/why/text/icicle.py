"""Draws a bill as an icicle chart: a row for each level of the tree, and blocks as wide as their cost."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from rich.text import Text

from ctxwatch.figures import percent
from ctxwatch.render.lines import FRAME, Lines
from ctxwatch.safe_text import cell_width, shorten
from ctxwatch.why.logic.why import Node, NodePath
from ctxwatch.why.text.common import CATCH_ALL_NAMES

_HUES = ("cyan", "yellow", "magenta", "green", "blue", "red")
_NARROWEST = 2  # columns, the gap included
_NAMED_FROM = 5  # a shorter stub of a name tells nothing


class Block(Struct, frozen=True):
    """A node's block in the chart, from column `start` up to `end`."""

    path: NodePath
    node: Node
    start: int
    end: int


def blocks_of(parts: Sequence[Node], width: int, depth: int) -> list[Block]:
    """Lay out the nodes that are wide enough to see, each row from left to right."""
    whole = sum(node.cost_usd for node in parts)
    return list(_blocks(parts, (), 0.0, (width + 1) / whole, depth)) if whole else []


def block_at(blocks: Sequence[Block], x: int, y: int) -> Block | None:
    return next(
        (block for block in blocks if len(block.path) == y + 1 and block.start <= x < block.end), None
    )


def icicle(blocks: Sequence[Block], whole_usd: float, selected: NodePath, width: int) -> Lines:
    """Draw the blocks in reverse video with gaps between them, so that they need no colour."""
    rows = [Text() for _ in range(max((len(block.path) for block in blocks), default=0))]
    for block in blocks:
        row, room = rows[len(block.path) - 1], block.end - block.start - 1
        label = _label(block.node, whole_usd, room)
        style = f"reverse {_HUES[block.path[0] % len(_HUES)]}"
        if len(block.path) == 2:
            style += " dim"
        if block.path == selected:
            style += " bold underline"
        row.pad_right(block.start - row.cell_len)
        row.append(label + " " * (room - cell_width(label)), style)
    if rows:
        rows[0].append(" " + "░" * (width - rows[0].cell_len - 1), FRAME)  # the parts too small to draw
    return rows


def _blocks(
    parts: Sequence[Node], above: NodePath, start: float, scale: float, depth: int
) -> Iterator[Block]:
    for index, node in enumerate(parts):
        end = start + node.cost_usd * scale
        if round(end) - round(start) < _NARROWEST:
            return
        if node.name not in CATCH_ALL_NAMES:
            yield Block((*above, index), node, round(start), round(end))
        if depth > 1:
            yield from _blocks(node.parts, (*above, index), start, scale, depth - 1)
        start = end


def _label(node: Node, whole_usd: float, room: int) -> str:
    name = node.name.rpartition("/")[2] or node.name
    with_share = f"{name} {percent(node.cost_usd / whole_usd)}"
    if cell_width(with_share) <= room:
        return with_share
    return shorten(name, room) if room >= min(_NAMED_FROM, len(name)) else ""
