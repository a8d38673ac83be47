"""A session's files."""

from collections.abc import Mapping

from msgspec import Struct

from ctxwatch.engine.track import Track
from ctxwatch.transcripts.lineage import group_by_session


class Family(Struct, frozen=True):
    main: Track
    helpers: tuple[Track, ...]

    @property
    def tracks(self) -> tuple[Track, ...]:
        return self.main, *self.helpers

    @property
    def is_loading(self) -> bool:
        return any(track.is_loading for track in self.tracks)

    def distinct_helpers(self) -> list[Track]:
        """A fork copies its parent's subagent files. Of the copies, the longest is the one that went on."""
        longest: dict[str, Track] = {}
        for track in self.helpers:
            if len(track.ledger.calls) > len(longest.setdefault(track.heading.id, track).ledger.calls):
                longest[track.heading.id] = track
        return list(longest.values())


def families_of(tracks: Mapping[str, Track]) -> list[Family]:
    headings = {path: track.heading for path, track in tracks.items() if track.problem is None}
    return [
        Family(tracks[main], tuple(tracks[path] for path in helpers))
        for main, helpers in group_by_session(headings).items()
    ]
