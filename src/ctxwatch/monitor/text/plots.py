"""Draws a session's plots: running cost, the valley, cost per call, and context.

The valley is the curve of the extra cost of restarting late or early. It is plotted against u, the cycle's
length over its cheapest length. Each plot is cached by its inputs, so a ticking clock redraws none of them.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from math import log

from rich.text import Text

from ctxwatch import figures
from ctxwatch.economics import theory
from ctxwatch.monitor.text.chart import Marker, Series, Spot, chart
from ctxwatch.render.lines import ACCENT, DANGER, MISS, MUTED, WARNING, ZONE_STYLES, Lines, fit, join_fitting
from ctxwatch.render.phrases import first_fitting
from ctxwatch.snapshot import Curve, Point, Position, Restart, Zone

Size = tuple[int, int]

_CACHE_SIZE = 64  # more than the full panels on any screen
LEFT_U, _LEAST_RIGHT_U = 0.25, 5.0
_U_TICKS = (2, 5, 3, 0.5, 10, 20, 50, 100)
_VALLEY_TITLES = (
    "extra cost · valley: cheap to carry · tail: costly to carry",
    "valley: cheap to carry · tail: costly to carry",
    "valley: cheap · tail: costly",
    "valley cheap, tail costly",
)
_SKETCH_SHARE = 0.3  # shapes the valley that stands in until the share is known
_RESTART, _MISS, NOW = "▼", "✕", "●"
_LAYERS: tuple[tuple[str, str, Callable[[Point], float]], ...] = (  # each is drawn over the one before
    ("output", MISS, lambda point: point.usd),
    ("write", "yellow", lambda point: point.read_usd + point.uncached_usd),
    ("read", "blue", lambda point: point.read_usd),
)


@lru_cache(maxsize=_CACHE_SIZE)
def cost_plot(curve: Curve, size: Size, has_subagents: bool, restarts: tuple[Restart, ...] = ()) -> Lines:
    """Plot the running cost against calls, with a marker at each cache miss and restart."""
    points = curve.points
    top = points[-1].usd if points else 0
    if not top:
        return _with_legend([Text("cost", MUTED), Text("no priced calls", MUTED)], size, [])

    def spot(call: int) -> Spot:
        return call / points[-1].call, curve.usd_at(call) / top

    markers = [Marker(spot(call), _MISS, f"bold {MISS}") for call in curve.misses[-size[0] * 4 :]]
    nets = {restart.call: restart.net_usd for restart in restarts if restart.net_usd is not None}
    restart_calls = sorted({*curve.restarts, *nets})[-size[0] * 4 :]
    markers += [Marker(spot(call), _RESTART, _restart_style(nets.get(call))) for call in restart_calls]
    legend = [Text("main cost" if has_subagents else "cost", MUTED)]
    if restart_calls:
        net = sum(nets.values()) if nets else None
        said = "restarted" if net is None else f"{'saved' if net >= 0 else 'down'} {figures.about(abs(net))}"
        legend.append(Text.assemble((_RESTART, _restart_style(net)), (f" {said}", MUTED)))
    legend += [Text.assemble((_MISS, MISS), (" miss", MUTED))] if curve.misses else []
    spots = [(0.0, 0.0), *((point.call / points[-1].call, point.usd / top) for point in points)]
    area = Series(spots, ACCENT, filled=True, inner_style=f"{MUTED} {ACCENT}")
    return _with_legend(
        legend, size, [area], [(1, figures.axis_usd(top)), (0, "$0")], _call_labels(points), markers
    )


@lru_cache(maxsize=_CACHE_SIZE)
def valley_plot(cycle: Position, pain: float, size: Size) -> Lines:
    """Plot the extra cost against u, with a marker where the cycle stands. The tail begins at `pain`."""
    right = max(_LEAST_RIGHT_U, cycle.u * 1.4)
    share = _share_of(cycle)
    top = max(pain * 1.25, min(share * theory.timing_factor(right), max(cycle.premium * 1.5, pain * 2)))

    def spot(u: float) -> Spot:
        u = max(u, LEFT_U)
        return log(u / LEFT_U) / log(right / LEFT_U), share * theory.timing_factor(u) / top

    samples = 2 * size[0]
    us = [u for at in range(samples + 1) if spot(u := LEFT_U * (right / LEFT_U) ** (at / samples))[1] <= 1]
    zones = groupby(us, key=lambda u: zone_at(cycle, u, pain))
    bands = [(spot(next(group))[0], ZONE_STYLES[zone]) for zone, group in zones]
    valley = [Series([spot(u) for u in us], MUTED, bands=bands)]
    x_labels = [(spot(1)[0], "1=best"), *((spot(u)[0], f"{u:g}") for u in _U_TICKS if u <= right)]
    y_labels = [(0, "0%"), (pain / top, f"+{figures.percent(pain)}"), (1, f"+{figures.percent(top)}")]
    markers = [Marker(spot(cycle.u), NOW, marker_style(cycle))]
    tail_line = spot(1)[0], pain / top  # only the right side of the valley can be the tail
    if cycle.share is None:  # the shape is only a sketch, so it has no scale
        return _with_legend(
            [_valley_title(size[0])], size, valley, [], x_labels, markers, x_title="u: length"
        )
    return _with_legend(
        [_valley_title(size[0])], size, valley, y_labels, x_labels, markers, tail_line, "u: length"
    )


def zone_at(cycle: Position, u: float, pain: float) -> Zone:
    """Return the zone that the cycle would be in at `u`."""
    return theory.zone(u, theory.premium(_share_of(cycle), u), pain)


def marker_style(cycle: Position) -> str:
    return "bold" if cycle.zone == "warming" else f"bold {ZONE_STYLES[cycle.zone]}"


def _share_of(cycle: Position) -> float:
    return _SKETCH_SHARE if cycle.share is None else cycle.share


def _valley_title(width: int) -> Text:
    title = Text(first_fitting(width, _VALLEY_TITLES), MUTED)
    for zone in ("valley", "tail"):
        title.highlight_words([zone], ZONE_STYLES[zone])
    return title


@lru_cache(maxsize=2)
def per_call_plot(curve: Curve, size: Size) -> Lines:
    """Plot the cost of each call, stacked by kind and averaged over the calls that share a dot."""
    points = curve.points
    if not points or not points[-1].usd:
        return _with_legend([Text("cost per call", MUTED), Text("no priced calls", MUTED)], size, [])
    stride = -(-len(points) // size[0])
    ends = [Point(0, 0, 0, 0, 0, 0), *points[stride - 1 : -1 : stride], points[-1]]
    means = [
        [(upto(end) - upto(start)) / (end.call - start.call) for start, end in pairwise(ends)]
        for _, _, upto in _LAYERS
    ]
    # One miss would flatten every other call, so the scale follows the bulk and spikes are cut off.
    top = min(max(means[0]), 1.5 * sorted(means[0])[int(0.9 * (len(means[0]) - 1))]) or max(means[0])
    calls = points[-1].call
    series = [
        Series(
            [
                (point.call / calls, mean / top)
                for pair, mean in zip(pairwise(ends), heights, strict=True)
                for point in pair
            ],
            style,
            filled=True,
        )
        for (_, style, _), heights in zip(_LAYERS, means, strict=True)
    ]
    legend = [Text("per call", MUTED), *(Text(name, style) for name, style, _ in reversed(_LAYERS))]
    y_labels = [(1, figures.axis_usd(top) + ("+" if max(means[0]) > top else "")), (0, "$0")]
    return _with_legend(legend, size, series, y_labels, _call_labels(points))


@lru_cache(maxsize=2)
def context_plot(curve: Curve, limit: int | None, limit_name: str, size: Size) -> Lines:
    points = curve.points
    legend = [Text("context", ACCENT), Text("floor", "green")]
    if not points:
        return _with_legend(legend, size, [])
    largest = max(max(point.context, point.floor) for point in points)
    top = limit if limit and largest <= limit <= 5 * largest else largest
    series = [
        Series([(point.call / points[-1].call, point.floor / top) for point in points], "green"),
        Series([(point.call / points[-1].call, point.context / top) for point in points], ACCENT),
    ]
    if limit:
        legend.append(Text(f"{limit_name} {figures.tokens(limit)}" + (" ↑" if top < limit else ""), DANGER))
        series.insert(0, Series([(0, limit / top), (1, limit / top)] if top >= limit else [], DANGER))
    return _with_legend(legend, size, series, [(1, figures.tokens(top)), (0, "0")], _call_labels(points))


def _restart_style(net_usd: float | None) -> str:
    return "bold" if net_usd is None else "bold green" if net_usd >= 0 else f"bold {WARNING}"


def _call_labels(points: tuple[Point, ...]) -> list[tuple[float, str]]:
    return [(1, figures.counted(points[-1].call, "call")), (1, str(points[-1].call)), (0, "0")]


def _with_legend(
    legend: list[Text],
    size: Size,
    series: list[Series],
    y_labels: Sequence[tuple[float, str]] = (),
    x_labels: Sequence[tuple[float, str]] = (),
    markers: Sequence[Marker] = (),
    rule: Spot | None = None,
    x_title: str = "",
) -> Lines:
    """Draw a chart under its legend, which is dropped when the height is short."""
    width, height = size
    title = [fit(join_fitting(width, list(enumerate(legend)), "  "), width)] if height >= 5 else []
    return title + chart(series, (width, height - len(title)), y_labels, x_labels, markers, rule, x_title)
