"""Draws strips: charts one row high, for the panels that have no room for plots.

`cost_strip` shows a session's running cost, and `valley_strip` how far its cycle is from the cheapest length.
All sessions' strips share their scales, so they can be compared; `dollar_scale` chooses the scale for cost.
"""

from collections.abc import Iterable
from math import ceil, log

from rich.text import Text

from ctxwatch.economics import theory
from ctxwatch.monitor.text.plots import LEFT_U, NOW, marker_style, zone_at
from ctxwatch.render.lines import ACCENT, MUTED, ZONE_STYLES
from ctxwatch.snapshot import Curve, Position

_BLOCKS = "▁▂▃▄▅▆▇"  # a whole block would merge with the strip above
_RIGHT_U = 6.0
_SCALE_FACTOR = 1.5


def valley_strip(cycle: Position, pain: float, width: int) -> Text:
    """Draw the valley in its zones' colours, with a marker that stops at either end."""
    octaves = log(_RIGHT_U / LEFT_U, 2)
    marker_at = min(width - 1, int(log(max(cycle.u, LEFT_U) / LEFT_U, 2) / octaves * width))
    us = [LEFT_U * 2 ** (octaves * (cell + 0.5) / width) for cell in range(width)]
    top = theory.timing_factor(us[-1])
    shade = "" if cycle.zone == "tail" else MUTED  # or every strip's red end would look like a warning
    cells = [
        (_block(theory.timing_factor(u) / top), f"{shade} {ZONE_STYLES[zone_at(cycle, u, pain)]}") for u in us
    ]
    cells[marker_at] = NOW, marker_style(cycle)
    return Text.assemble(*cells)


def cost_strip(curve: Curve, top_usd: float, width: int) -> Text:
    """Draw the running cost against calls, on a scale that ends at `top_usd`."""
    points = curve.points
    if not points or not points[-1].usd:
        return Text(" " * width)
    calls = (points[-1].call * (cell + 1) / width for cell in range(width))
    return Text("".join(_block(curve.usd_at(call) / top_usd) for call in calls), f"{MUTED} {ACCENT}")


def dollar_scale(curves: Iterable[Curve]) -> float:
    """Return the top of the cost strips. It rises in jumps, so that one call seldom redraws them all."""
    most = max((curve.points[-1].usd for curve in curves if curve.points), default=0.0)
    return _SCALE_FACTOR ** ceil(log(max(most, 1.0), _SCALE_FACTOR))


def _block(share: float) -> str:
    return _BLOCKS[min(len(_BLOCKS) - 1, round(share * (len(_BLOCKS) - 1)))]
