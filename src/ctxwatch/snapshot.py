"""Everything that a front end may show, frozen. Times are epoch seconds, and None means unknown."""

from bisect import bisect_left
from typing import Literal

from msgspec import Struct

from ctxwatch.ledger.call import ItemKind, Trigger
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.ending import Action

Zone = Literal["warming", "valley", "climbing", "tail"]
Status = Literal["busy", "waiting", "closed", "unknown"]
Cause = Literal["idle", "model", "fast", "effort", "tools", "prefix", "resume", "skill", "unknown"]
MoveName = Literal["continue", "clear", "compact", "rewind", "model", "fast"]
AdviceKind = Literal["runaway", "loop", "expiring", "cold", "tail", "window"]
InterventionKind = Literal["held", "stopped", "turned away"]
WantKind = Literal["blocked", "runaway", "stopped", "failed", "asks", "done"]  # the most urgent first
Visit = tuple[WantKind, float]  # names the want that its user has seen

QUIET_SECONDS = 600  # with no client to ask, a turn that is silent for this long counts as over


class Tokens(Struct, frozen=True):
    """Token counts, by how they are billed."""

    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0


class Position(Struct, frozen=True, cache_hash=True):
    """Where the current cycle stands in the valley."""

    calls: int = 0
    floor_tokens: int | None = None
    growth_tokens: float | None = None
    ratio: float | None = None
    ratio_effective: float | None = None
    best_restart_call: float | None = None
    wall_tokens: int | None = None
    calls_to_tail: int | None = None
    calls_to_window: int | None = None
    u: float = 0.0
    share: float | None = None
    premium: float = 0.0
    rent_usd: float | None = 0.0
    excess_usd: float | None = 0.0
    zone: Zone = "warming"
    assumed_prices: bool = False
    floor_is_set: bool = False


class CacheClock(Struct, frozen=True):
    """The state of a session's cache, and what the next call costs warm and cold."""

    state: Literal["warm", "cold", "unknown"] = "unknown"
    ttl_seconds: int | None = None
    expires_at: float | None = None
    warm_call_usd: float | None = None
    cold_call_usd: float | None = None
    ttl_dropped: bool = False  # from one hour to five minutes
    compacts_at: float | None = None  # when the client is expected to compact by itself
    doubt: Literal["may be cold", "probably cold"] | None = None  # after a pause, with no lifetime promised

    @property
    def stake_usd(self) -> float:
        return (self.cold_call_usd or 0) - (self.warm_call_usd or 0)


class ColdPrompt(Struct, frozen=True, gc=False):
    """What a prompt costs once the cache has expired, by carrying on and by clearing the session first."""

    carry_on_usd: float
    clear_usd: float
    usd_per_token: float  # of the context that is carried on with

    @property
    def stake_usd(self) -> float:
        return self.carry_on_usd - self.clear_usd


class Miss(Struct, frozen=True, array_like=True, gc=False):
    """A call that paid again for context that had been cached."""

    call: int
    at: float
    cause: Cause
    tokens: int
    usd: float | None
    gap_seconds: float
    ended_by: Trigger  # what the session had been waiting for


class Move(Struct, frozen=True):
    """One way forward, with its estimated cost and saving.

    Without prices it still has a payback, from the assumed ratios.
    """

    name: MoveName
    cost_usd: float | None
    saves_per_call_usd: float | None = None
    payback_calls: float | None = None
    payback_mid_task_calls: float | None = None  # clear, if the files have to be read again
    saves_before_break_usd: float | None = None  # compact, against doing so once the cache is cold
    cut_tokens: int | None = None  # rewind
    model: str | None = None  # the model switched to


class Heavy(Struct, frozen=True):
    """A file, result or prompt in the context, and the rent that it has cost."""

    kind: ItemKind
    label: str
    tokens: int
    rent_usd: float | None
    times: int
    near_limit: bool


class Holding(Struct, frozen=True):
    """A part of what the context holds now, and what every call pays for it."""

    name: str
    tokens: int
    usd_per_call: float | None
    parts: tuple["Holding", ...] = ()


class Loop(Struct, frozen=True):
    """Averages over the latest scheduled wake-ups."""

    firings: int
    cold_firings: int
    calls_per_firing: float
    last_at: float
    interval_seconds: float | None
    firing_usd: float | None
    fresh_firing_usd: float | None
    usd_per_day: float | None
    fresh_usd_per_day: float | None


class Subagent(Struct, frozen=True):
    """One subagent's calls and cost."""

    label: str
    model: str | None
    calls: int
    cost_usd: float | None
    misses: tuple[Miss, ...] = ()


class Point(Struct, frozen=True, array_like=True, gc=False):
    """The main thread after a call. The dollars are running totals, so thinning the points loses none."""

    call: int
    context: int
    floor: int
    read_usd: float
    uncached_usd: float
    output_usd: float

    @property
    def usd(self) -> float:
        return self.read_usd + self.uncached_usd + self.output_usd


class Curve(Struct, frozen=True, cache_hash=True):
    """A session's cost curve, with the calls at which it restarted or missed the cache."""

    points: tuple[Point, ...] = ()
    restarts: tuple[int, ...] = ()  # the first call of each cycle after the first
    misses: tuple[int, ...] = ()

    def usd_at(self, call: float) -> float:
        """Return the running cost at the first point from that call on, or else at the last."""
        place = bisect_left(self.points, call, key=lambda point: point.call)
        return self.points[min(place, len(self.points) - 1)].usd


class Restart(Struct, frozen=True):
    """The receipt for a compaction or a clear. Its dollars are estimates."""

    call: int  # the first one after it
    at: float
    kind: Literal["compact", "auto", "clear"]
    before_tokens: int
    after_tokens: int
    cost_usd: float | None = None
    saved_usd: float | None = None  # before its cost
    paid_back_after_calls: int | None = None
    forced: bool = (
        False  # it came at the client's default limit, so it was nobody's choice and has no verdict
    )

    @property
    def net_usd(self) -> float | None:
        return None if self.cost_usd is None or self.saved_usd is None else self.saved_usd - self.cost_usd


class StartupPart(Struct, frozen=True):
    """A share of the first call's context, which every later call carries too."""

    part: str  # system, tools, instructions, skills, agents, mcp, other or unknown
    label: str
    tokens: int
    usd: float | None
    never_called: tuple[str, ...] = ()  # of the skills or servers that it lists


class Plan(Struct, frozen=True):
    """The latest reading of one of a subscription's allowances, and where it is heading."""

    agent: str
    window_minutes: int
    used: float
    resets_at: float | None
    seen_at: float
    limit_id: str | None = None  # None for the plan itself
    forecast: Literal["lasts", "runs out", "full", "stale", "unknown"] = "unknown"
    full_at: float | None = None  # only if that comes before the reset
    login: str | None = None  # the client's folder
    owner: str = ""  # a short name for the login, if it is imported or its agent has others

    @property
    def is_in_trouble(self) -> bool:
        return self.forecast in ("full", "runs out")

    def covers(self, session: "Session") -> bool:
        return (self.agent, self.login) == (session.dialect.name, session.login)


class PlanShare(Struct, frozen=True):
    """A session's share of one window of its login's plan."""

    window_minutes: int
    share: float  # of what this machine has spent in the window
    cold_call_points: float | None = None  # an estimate of the window that coming back cold would use


class Breach(Struct, frozen=True):
    """A guard rule that is broken, with the limit that was reached."""

    rule: str  # its name in the settings
    limit: float


class Run(Struct, frozen=True):
    """All that a session and its subagents have spent since a person last typed."""

    began_at: float
    calls: int
    cost_usd: float | None
    repeats: int  # the most times that one thread's tool call has failed, and still stands failed
    failing: str = ""  # that call
    failures: int = 0  # its failures in all threads
    failing_subagents: int = 0
    budget_usd: float | None = None
    breach: Breach | None = None  # for which the guard would stop it
    subagent_busy_at: float = 0.0  # the latest line of a subagent that is in mid-turn
    stopped_by: str | None = None  # the name of the rule, if the guard has stopped it
    usd_per_hour: float | None = None  # its session's recent pace, which the hooks do not work out


class Day(Struct, frozen=True):
    """What all agents have spent since local midnight, and any budget for that."""

    began_at: float
    cost_usd: float
    budget_usd: float | None
    is_lower_bound: bool  # some calls have no price
    breach: Breach | None = None  # for which the guard would stop every session


class Intervention(Struct, frozen=True):
    """Something that the guard did. The state folder keeps these: add fields only with a default."""

    kind: InterventionKind
    rule: str  # its name in the settings
    at: float
    session: str  # its key; empty for the headless prompts of a day, which are recorded as one
    began_at: float  # the run, the day, or the idle spell
    usd: float | None  # what the run or the day had cost, or what a cold prompt would
    limit_usd: float | None = None  # the budget, or what a clear would cost
    repeats: int = 0
    repeat_limit: int | None = None
    again_at: float | None = None  # when it last stopped another thread, or the same one again
    limit: float | None = None  # at which the rule stopped the work, so that a raised limit is told apart


class Advice(Struct, frozen=True):
    """What a session gives its user to do, and the dollars that doing it could save."""

    kind: AdviceKind
    avoidable_usd: float
    near_window: bool = False
    breach: Breach | None = None  # that makes the session a runaway
    is_minor: bool = False  # the session is idle, with too little at stake for either of its alerts


class Want(Struct, frozen=True):
    """What a session wants of its user. The words are the session's own, so the history never has them."""

    kind: WantKind
    since: float
    words: str = ""  # the question, the last words, the error, or what it asks leave for
    action: Action | None = None  # of the tool call that is blocked
    other_requests: int = 0  # more tool calls without a result, one of which could be the blocked one
    reply: str = ""  # the last reply as it was written, less the middle of a long one
    is_seen: bool = False

    @property
    def visit(self) -> Visit:
        return self.kind, self.since


class Session(Struct, frozen=True, cache_hash=True, kw_only=True):
    """All the figures of one session, its subagents included."""

    key: str  # its info's
    id: str
    path: str
    dialect: Dialect
    title: str
    project: str
    model: str | None
    status: Status
    pid: int | None
    waits_for_user: bool
    last_call_at: float | None
    last_active_at: float
    calls: int
    copied_calls: int  # of those, the ones that a parent session made and paid for
    cycles: int
    context_tokens: int
    just_compacted: bool  # the context is an estimate until the next call
    window_tokens: int | None
    cost_usd: float | None
    main_cost_usd: float | None
    subagent_cost_usd: float | None
    compaction_cost_usd: float | None
    tokens: Tokens
    total_excess_usd: float | None
    cycle: Position
    curve: Curve
    misses: tuple[Miss, ...]
    subagents: tuple[Subagent, ...]
    loop: Loop | None
    unpriced_models: tuple[str, ...]
    skipped_lines: int
    usd_per_hour: float | None = None
    cache: CacheClock = CacheClock()
    moves: tuple[Move, ...] = ()
    cold_prompt: ColdPrompt | None = None  # while its cache is cold, if it has prices
    advice: Advice | None = None
    cwd: str = ""
    branch: str = ""
    waiting_for: str | None = None  # what blocks it, such as "permission prompt"
    status_since: float | None = None
    limit_tokens: int | None = None  # the context at which the client will compact
    restarts: tuple[Restart, ...] = ()
    follows: str | None = None  # the key of the session that was cleared to start this one
    startup: tuple[StartupPart, ...] = ()
    shares: tuple[PlanShare, ...] = ()  # of its plan's shortest window, then of any other in trouble
    cost_is_lower_bound: bool = False  # some calls never recorded their final output count
    client_priced_models: tuple[str, ...] = ()  # missing from the table, so priced from the client's totals
    has_transcript: bool = True  # if not, it comes from the history alone
    run: Run | None = None
    heavy: tuple[Heavy, ...] = ()
    holdings: tuple[Holding, ...] = ()
    login: str | None = None  # its client's folder, unless it was imported
    burn_rate: float = 0.0  # its dollars an hour, while it is still spending
    activity: str | None = None  # what it is doing, for as long as it is working
    want: Want | None = None
    resume: tuple[str, ...] = ()  # a shell command's quoted words, unless a client is known to run it

    def is_busy(self, now: float) -> bool:
        """Tell whether its main thread is working."""
        since = self.status_since or (self.last_active_at if self.last_call_at or not self.calls else None)
        is_in_turn = self.status == "unknown" and not self.waits_for_user
        return self.status == "busy" or (is_in_turn and since is not None and now - since < QUIET_SECONDS)

    @property
    def is_runaway(self) -> bool:
        return self.advice is not None and self.advice.kind == "runaway"

    @property
    def breach(self) -> Breach | None:
        """The rule that its run breaks: the one that makes it a runaway, or else would once it went on."""
        if self.advice and self.advice.breach:
            return self.advice.breach
        return self.run.breach if self.run else None

    @property
    def is_stopped(self) -> bool:
        """Whether it waits for its user because the guard stopped it."""
        return bool(self.run and self.run.stopped_by) and self.status not in ("busy", "closed")

    @property
    def plan(self) -> PlanShare | None:
        return self.shares[0] if self.shares else None

    def share_of(self, plan: Plan) -> PlanShare | None:
        """Return its share of that very window. Nothing says which sessions draw on an extra allowance."""
        shares = self.shares if plan.covers(self) and not plan.limit_id else ()
        return next((share for share in shares if share.window_minutes == plan.window_minutes), None)

    def move(self, name: MoveName) -> Move | None:
        return next((move for move in self.moves if move.name == name), None)

    @property
    def avoidable_usd(self) -> float:
        return self.advice.avoidable_usd if self.advice else 0.0


class Progress(Struct, frozen=True):
    """How much of the sources has been read."""

    done_bytes: int
    total_bytes: int

    @property
    def share(self) -> float:
        return self.done_bytes / max(1, self.total_bytes)


class Snapshot(Struct, frozen=True, kw_only=True):
    """The sessions and plans at one moment."""

    at: float
    pain: float
    sessions: tuple[Session, ...] = ()
    cost_usd: float | None = 0.0  # history that sessions share is counted once
    priced_as: str | None = None
    limits: tuple[Plan, ...] = ()
    searched: tuple[str, ...] = ()
    older_files: int = 0
    skipped_lines: int = 0
    problems: tuple[str, ...] = ()
    loading: Progress | None = None
    day: Day | None = None  # unknown while loading, and for sessions that were named one by one
    stops: tuple[Intervention, ...] = ()  # the guard's latest for each session, within the last day


class GuardState(Struct, frozen=True):
    """Whether the guard is installed, and what may be keeping it from acting."""

    settings_path: str  # of the file that has its rules
    has_alert_command: bool
    is_on: bool = False
    problem: str | None = None
    fault_at: float | None = None  # the last time that a hook let the work go on unchecked
    fault: str | None = None
