"""A session's files."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from ctxwatch.agents.lineage import group_by_session
from ctxwatch.engine.track import Track
from ctxwatch.ledger.call_log import CallLog


class Family(Struct, frozen=True):
    main: Track
    helpers: tuple[Track, ...]

    @property
    def tracks(self) -> tuple[Track, ...]:
        return self.main, *self.helpers

    @property
    def is_loading(self) -> bool:
        return any(track.is_loading for track in self.tracks)

    def helpers_with_copies(self) -> list[tuple[Track, int]]:
        """Each with how many of its first calls another file pays for.

        A subagent can start with its parent's calls, and a fork copies whole subagent files. Of such
        copies the longest pays, since it is the one that went on.
        """
        by_first_call: dict[str, list[CallLog]] = defaultdict(lambda: [self.main.ledger.calls])
        found = []
        for track in sorted(self.helpers, key=lambda track: -len(track.ledger.calls)):
            log = track.ledger.calls
            payers = by_first_call[log.first_key]
            found.append((track, _shared_start(log, payers)))
            payers.append(log)
        return found


def _shared_start(log: CallLog, others: list[CallLog]) -> int:
    def is_shared(key: str) -> bool:
        return any(other.find(key) for other in others)

    if not is_shared(log.first_key):  # which spares unpacking any page
        return 0
    return next((call.index for call in log.since() if not is_shared(call.key)), len(log))


def families_of(tracks: Mapping[str, Track]) -> list[Family]:
    headings = {path: track.heading for path, track in tracks.items() if track.problem is None}
    return [
        Family(tracks[main], tuple(tracks[path] for path in helpers))
        for main, helpers in group_by_session(headings).items()
    ]
