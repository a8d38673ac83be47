"""The assumptions under which a past ledger is priced again (a rerun), and the saving that results."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import astuple


class Switch(Struct, array_like=True, frozen=True):
    """The assumption that one model's calls, from some time on, had been made on another model."""

    model: str  # without its date
    to: str
    since: float
    cautious_growth: float  # how many times as many tokens the same text may take


class Scenario(Struct, frozen=True, omit_defaults=True):
    """The settings that would have been different for one ledger. Each lever sets its own fields."""

    threshold: int = 0  # the context size at which to compact
    cold_usd: float | None = None  # the stake at which the guard holds a prompt, which then becomes a clear
    lifetime: int = 0  # of the prompt cache, in seconds
    trimmed: tuple[int, int] = (0, 0)  # tokens off the start-up context: typical, then cautious
    switches: tuple[Switch, ...] = ()
    limit: int = 0  # a threshold that is set already, whose saving no lever may claim

    @classmethod
    def joined(cls, scenarios: Iterable["Scenario"]) -> "Scenario":
        """Combine several levers' scenarios. Each field takes the first value that is set."""
        fields = zip(astuple(cls()), *map(astuple, scenarios), strict=True)
        return cls(*(next((value for value in values if value != unset), unset) for unset, *values in fields))


class RerunResult(Struct, array_like=True, frozen=True, gc=False):
    """What a scenario would have saved, on typical and on cautious assumptions, and the restarts it adds."""

    saves_usd: float = 0.0
    saves_cautious_usd: float = 0.0
    compactions: int = 0  # this and `clears` are on the typical assumptions
    clears: int = 0

    @classmethod
    def total(cls, results: Iterable["RerunResult"]) -> "RerunResult":
        return cls(*map(sum, zip(*map(astuple, results), strict=True)))


class Effect(Struct, frozen=True, gc=False):
    """What one lever changes in one ledger, and what that saves with no other lever."""

    scenario: Scenario
    alone: RerunResult
