"""Records a session's cost curve and its recent spending, in bounded space however long the session."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.step import Step
from ctxwatch.snapshot import Point

RATE_SECONDS = 15 * 60
_MAX_POINTS = 512


class Trace(Struct):
    """Collects the points of a session's cost curve, and keeps fewer of them as the session grows.

    It keeps the point of every `stride`-th call, and of the latest. When the list is full, the stride
    doubles.
    """

    points: list[Point] = []
    stride: int = 1
    latest: Point = Point(0, 0, 0, 0.0, 0.0, 0.0)

    def copy(self) -> "Trace":
        return replace(self, points=list(self.points))

    def add(self, step: Step) -> None:
        last = self.latest
        read, uncached, output = last.read_usd, last.uncached_usd, last.output_usd
        if step.priced and step.own:
            read += step.read
            uncached += step.input + step.write
            output += step.total - step.read - step.input - step.write
        self.latest = Point(last.call + 1, step.call.context, step.floor, read, uncached, output)
        if last.call % self.stride == 0:
            self.points.append(self.latest)
            if len(self.points) >= _MAX_POINTS:
                self.points, self.stride = self.points[::2], self.stride * 2

    def all_points(self) -> tuple[Point, ...]:
        if not self.points or self.points[-1] == self.latest:
            return tuple(self.points)
        return (*self.points, self.latest)


class RecentSpending(Struct):
    """The dollars that one ledger spent in each second of about the last quarter of an hour."""

    by_second: dict[int, float] = {}
    previous: int = 0
    tidy_at_size: int = 0

    def copy(self) -> "RecentSpending":
        return replace(self, by_second=dict(self.by_second))

    def add(self, at: float, usd: float) -> None:
        second = int(at)
        self.by_second[second] = self.by_second.get(second, 0.0) + usd
        if len(self.by_second) > self.tidy_at_size:
            oldest = min(second, self.previous) - RATE_SECONDS  # one wrong timestamp must not clear the rest
            self.by_second = {when: spent for when, spent in self.by_second.items() if when >= oldest}
            self.tidy_at_size = 2 * len(self.by_second)
        self.previous = second

    def pace(self) -> "Pace":
        seconds = sorted(self.by_second)
        return Pace(seconds, [self.by_second[second] for second in seconds])


class Pace(Struct, frozen=True):
    """One ledger's recent spending, sorted by time, from which `usd_per_hour` works out the rate.

    `usd[i]` was spent in the epoch second `seconds[i]`.
    """

    seconds: list[int]
    usd: list[float]


def usd_per_hour(paces: Iterable[Pace], now: float) -> float:
    """Return the recent rate of spending. Calls after `now` count, as a client's clock can run ahead."""
    start, end = now - RATE_SECONDS, now + RATE_SECONDS
    recent = [
        sum(pace.usd[bisect_left(pace.seconds, start) : bisect_right(pace.seconds, end)])
        for pace in paces
        if pace.seconds and pace.seconds[-1] >= start
    ]
    return sum(recent, 0.0) * 3600 / RATE_SECONDS
