"""Two records of bounded size, however long the session: its curve, and its recent spending."""

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.charge import Charge
from ctxwatch.snapshot import Point

RATE_SECONDS = 15 * 60
_MAX_POINTS = 512


class Trace(Struct):
    """Every `stride`-th point, and the latest."""

    points: list[Point] = []
    stride: int = 1
    latest: Point = Point(0, 0, 0, 0.0, 0.0, 0.0)

    def copy(self) -> "Trace":
        return replace(self, points=list(self.points))

    def add(self, charge: Charge, floor: int, is_own: bool) -> None:
        last, priced = self.latest, charge.priced and is_own
        self.latest = Point(
            last.call + 1,
            charge.call.context,
            floor,
            last.read_usd + priced * charge.read,
            last.uncached_usd + priced * (charge.input + charge.write),
            last.output_usd + priced * (charge.total - charge.read - charge.input - charge.write),
        )
        if last.call % self.stride == 0:
            self.points.append(self.latest)
            if len(self.points) >= _MAX_POINTS:
                self.points, self.stride = self.points[::2], self.stride * 2

    def all_points(self) -> tuple[Point, ...]:
        if not self.points or self.points[-1] == self.latest:
            return tuple(self.points)
        return (*self.points, self.latest)


class RecentSpending(Struct):
    by_second: dict[int, float] = {}
    latest: int = 0

    def copy(self) -> "RecentSpending":
        return RecentSpending(dict(self.by_second), self.latest)

    def add(self, at: float, usd: float) -> None:
        second = int(at)
        self.by_second[second] = self.by_second.get(second, 0.0) + usd
        self.latest = max(self.latest, second)
        oldest = self.latest - RATE_SECONDS
        while (first := next(iter(self.by_second))) < oldest:
            del self.by_second[first]

    def usd_per_hour(self, now: float) -> float:
        start = now - RATE_SECONDS
        if self.latest < start:
            return 0.0
        return sum(usd for second, usd in self.by_second.items() if second >= start) * 3600 / RATE_SECONDS
