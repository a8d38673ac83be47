"""Old clients copied history into a new file without marking it. A total must count those calls once."""

from ctxwatch.economics.meter import Meter
from ctxwatch.economics.terms import Terms
from ctxwatch.engine.track import Track
from ctxwatch.ledger.call_log import CallLog


class _SharedStart:
    """Walks the calls with which `copy` begins, for as long as `original` has them too."""

    def __init__(self, copy: CallLog, original: CallLog) -> None:
        self.copy, self.original = copy, original
        self.usd = 0.0
        self._calls = 0
        self._stopped_by: str | None = None

    def extend(self, terms: Terms) -> None:
        if self._stopped_by and self.original.find(self._stopped_by) is None:
            return
        for call in self.copy.since(self._calls):
            twin = self.original.find(call.key)
            if twin is None:
                self._stopped_by = call.key
                return
            charge = Meter().step(call, terms).charge
            self._calls += 1
            self.usd += charge.total if charge.priced and not call.copied and not twin.copied else 0.0


class Overlap:
    def __init__(self) -> None:
        self._walks: dict[tuple[str, str], _SharedStart] = {}

    def counted_twice_usd(self, tracks: list[Track], terms: Terms) -> float:
        """Copies keep their timestamps, so only sessions that ran at the same time are compared."""
        walks, total = {}, 0.0
        earlier: list[Track] = []
        for track in sorted(tracks, key=lambda t: (t.heading.first_at, t.path)):
            earlier = [other for other in earlier if other.heading.last_at >= track.heading.first_at]
            log, shared = track.ledger.calls, 0.0
            for other in earlier:
                walk = self._walks.get((track.path, other.path))
                if walk is None or walk.copy is not log or walk.original is not other.ledger.calls:
                    walk = _SharedStart(log, other.ledger.calls)
                walk.extend(terms)
                walks[track.path, other.path], shared = walk, max(shared, walk.usd)
            total += shared
            earlier.append(track)
        self._walks = walks
        return total
