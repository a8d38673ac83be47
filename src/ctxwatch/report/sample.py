"""Picks the sessions that the report's findings come from. On a large history, `why` has the rest."""

from ctxwatch.agents.agent import Source
from ctxwatch.past.grouping import Part, split, total

_ALL_UP_TO_CALLS = 3_000
_SAMPLE_CALLS = 500
_USUAL_BYTES_A_CALL = 16 << 10


def to_profile(parts: list[Part]) -> list[Part]:
    """Pick the sessions for `why` to explain: all if their calls are few, or else the costliest few."""
    if sum([part.slice.spend.calls for part in parts]) <= _ALL_UP_TO_CALLS:
        return parts
    picked: list[Part] = []
    for own in sorted(split(parts, "session").values(), key=lambda own: -_usd(own)):
        if picked and total(picked + own).calls > _SAMPLE_CALLS:
            break
        picked += own
    return picked


def likely_to_profile(sources: list[Source]) -> list[Source]:
    """Guess the choice of `to_profile` from the sizes of transcripts that have not been read yet."""
    if sum(source.stamp.size for source in sources) <= _ALL_UP_TO_CALLS * _USUAL_BYTES_A_CALL:
        return sources
    return [max(sources, key=lambda source: source.stamp.size)]


def _usd(parts: list[Part]) -> float:
    return sum([part.slice.spend.priced_usd for part in parts])
