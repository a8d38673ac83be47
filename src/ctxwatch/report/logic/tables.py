"""The classes that `report --json` prints exactly, with the `tuning` field in the form of `tune --json`."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from ctxwatch.levers.lifetime import LifetimeBills
from ctxwatch.past.grouping import Group
from ctxwatch.snapshot import Cause, Tokens
from ctxwatch.tune.logic.tune import Tune

Habit = Literal["restart", "idle", "switch", "prefix", "ttl", "loops"]
RestartKind = Literal["compact", "auto", "clear"]


class Totals(Struct, frozen=True):
    """The whole period's cost, calls and tokens."""

    cost_usd: float | None
    excess_usd: float | None
    miss_usd: float | None  # the main threads'
    subagent_miss_usd: float | None
    subagent_cost_usd: float | None
    calls: int
    tokens: Tokens
    cost_is_lower_bound: bool  # some calls never recorded their final output count


class Saving(Struct, frozen=True):
    """What changing one habit would have saved, beyond today's settings."""

    habit: Habit
    usd: float
    command: str = ""  # in the words of the costliest session's agent


class RestartTotals(Struct, frozen=True):
    """What all the `/clear`s, manual compactions or automatic ones cost, and saved against carrying on."""

    kind: RestartKind
    count: int
    cost_usd: float
    net_usd: float  # saved less cost, over the wins and the losses
    losses: int  # those that have not paid back
    lost_usd: float
    forced: int  # those at the client's default limit, which are neither wins nor losses
    forced_usd: float


class FloorPart(Struct, frozen=True):
    """One thing that sessions load at the start, and what carrying it cost."""

    part: str
    label: str
    tokens: int  # the mean, over the sessions that had it
    sessions: int
    usd: float | None
    never_called: tuple[str, ...]


class TokenSpend(Struct, frozen=True):
    """The spending on one kind of token, or on web searches."""

    name: Literal["cache_read", "cache_write", "input", "output", "web_search"]
    cost_usd: float | None
    tokens: int | None


class Bin(Struct, frozen=True):
    """One bar of the histogram: the number of cycles that ended in one range of u (1 is on time)."""

    from_u: float
    to_u: float | None
    cycles: int


class TailCycle(Struct, frozen=True):
    """A cycle so long that its premium (the share of cost added by lateness) reached the `pain` setting."""

    session: str
    title: str
    project: str
    day: date
    calls: int
    u: float
    premium: float
    excess_usd: float


class CycleSpread(Struct, frozen=True):
    """How early or late the cycles of more than five calls ended, by u (1 is on time)."""

    count: int
    median_u: float | None
    early_share: float | None
    late_share: float | None
    histogram: tuple[Bin, ...]
    costliest: tuple[TailCycle, ...]


class MissRow(Struct, frozen=True):
    """The cache misses that had one cause."""

    cause: Cause
    count: int
    tokens: int
    usd: float | None


class UnattendedCost(Struct, frozen=True):
    """What was spent with nobody at the keyboard, on expired caches and on loops."""

    idle_usd: float
    unattended_usd: float
    usd: float  # a loop's turn that met an expired cache is in both of the above, and here once
    share: float | None


class BestLength(Struct, frozen=True):
    """The cheapest length of a cycle on one model, in theory."""

    model: str
    ratio: float
    calls: float
    tokens: float  # the context by then


class TypicalCycle(Struct, frozen=True):
    """The user's median context just after a restart, its growth per call, and the cheapest cycle lengths."""

    median_floor_tokens: float | None
    median_growth_tokens: float | None
    best_lengths: tuple[BestLength, ...]


class Comparison(Struct, frozen=True):
    """The period as it was billed, against the same calls priced as another model."""

    model: str
    actual_cost_usd: float | None
    cost_usd: float | None
    actual_late_share: float | None
    late_share: float | None
    actual_excess_usd: float
    excess_usd: float


class SessionRow(Struct, frozen=True):
    """One session's totals."""

    id: str
    agent: str
    path: str
    title: str
    project: str
    calls: int
    cost_usd: float | None
    subagent_cost_usd: float | None
    excess_usd: float | None
    miss_usd: float | None
    cost_is_lower_bound: bool


class Report(Struct, frozen=True, kw_only=True):
    """Everything that `ctxwatch report` shows."""

    schema: int = 1
    at: datetime
    since: datetime | None
    totals: Totals
    tuning: Tune
    savings: tuple[Saving, ...]
    receipts: tuple[RestartTotals, ...]
    startup: tuple[FloorPart, ...]
    by_kind: tuple[TokenSpend, ...]
    by_day: tuple[Group, ...]
    by_project: tuple[Group, ...]
    by_model: tuple[Group, ...]
    by_agent: tuple[Group, ...]
    cycles: CycleSpread
    misses: tuple[MissRow, ...]
    lights_out: UnattendedCost
    habits: TypicalCycle
    ttl: LifetimeBills | None
    comparison: Comparison | None
    sessions: tuple[SessionRow, ...]
    unpriced_models: tuple[str, ...]
    client_priced_models: tuple[str, ...]
    skipped_lines: int
    forgotten_in_use: int
    problems: tuple[str, ...]
