"""Tracks streaks: repeated failures of one tool call, with no edit and no success of that call in between."""

from bisect import bisect_left, bisect_right
from itertools import islice
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

_MOST_STANDING = 256


class Attempt(Struct, array_like=True, frozen=True, gc=False):
    """A tool call that awaits its result."""

    identity: int  # a checksum, equal for the same tool with the same arguments
    label: str
    edits: bool = False


class Streak(Struct, array_like=True):
    """The consecutive failures of one tool call in one ledger."""

    failed_at: list[float]
    ended_at: float = 0.0  # 0 until it ends
    label: str = ""  # the command or the file, so the history never keeps it

    def count_since(self, at: float) -> int:
        return len(self.failed_at) - bisect_left(self.failed_at, at)


class Streaks(Struct, array_like=True):
    """A ledger's streaks of failed tool calls. A streak of one failure is dropped once it has ended."""

    settled: list[Streak] = []  # those that have ended, and any that came from the history
    standing: dict[int, Streak] = {}  # by `Attempt.identity`

    def note(self, attempt: Attempt, failed: bool, at: float) -> None:
        """Take in the result of a tool call."""
        if failed:
            streak = self.standing.pop(attempt.identity, None) or Streak([], label=attempt.label)
            self.standing[attempt.identity] = streak
            if not streak.failed_at or at >= streak.failed_at[-1]:  # an earlier one is a line written again
                streak.failed_at.append(at)
            if len(self.standing) > _MOST_STANDING:
                self._end(list(islice(self.standing, 1)), at)
        elif attempt.edits:
            self._end(list(self.standing), at)
        elif attempt.identity in self.standing:
            self._end([attempt.identity], at)

    def all(self) -> list[Streak]:
        return [*self.settled, *self.standing.values()]

    def lasting(self) -> "Streaks":
        """Return what the history keeps, which is the times alone."""
        repeated = (streak for streak in self.all() if len(streak.failed_at) > 1)
        return Streaks(
            sorted((replace(streak, label="") for streak in repeated), key=attrgetter("failed_at"))
        )

    def joined(self, newer: "Streaks") -> "Streaks":
        """Return the newer reading's streaks, with those that it lacks altogether."""
        known = {at for streak in newer.all() for at in streak.failed_at}
        return replace(
            newer,
            settled=[streak for streak in self.all() if known.isdisjoint(streak.failed_at)] + newer.settled,
        )

    def until(self, at: float) -> "Streaks":
        return Streaks(
            [
                Streak(
                    streak.failed_at[:count], streak.ended_at if streak.ended_at <= at else 0.0, streak.label
                )
                for streak in self.all()
                if (count := bisect_right(streak.failed_at, at))
            ]
        )

    def _end(self, identities: list[int], at: float) -> None:
        for identity in identities:
            if len((streak := self.standing.pop(identity)).failed_at) > 1:
                self.settled.append(replace(streak, ended_at=at))
