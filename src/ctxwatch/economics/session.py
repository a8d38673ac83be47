"""Puts one session's figures together: first those that its calls fix, then those that move with the time."""

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.advice import advise
from ctxwatch.economics.clock import cache_clock, deadlines
from ctxwatch.economics.moves import DEFAULT_SUMMARY_TOKENS, moves, outlook
from ctxwatch.economics.position import position
from ctxwatch.economics.step import Spend
from ctxwatch.economics.terms import Terms, Thresholds
from ctxwatch.economics.thread import Thread
from ctxwatch.ledger.call import Role
from ctxwatch.ledger.dialect import Client, Dialect, IdleCompaction
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.snapshot import Curve, Position, Session, Status, Subagent
from ctxwatch.text import clean

_SHORT_WINDOW, _LONG_WINDOW = 200_000, 1_000_000
_REFRESH_SECONDS, _QUIET_REFRESH_SECONDS = 10, 60
_QUIET_AFTER_SECONDS = 2 * 3_600  # by then no cache is warm and the rate is zero


class Helper(Struct, frozen=True):
    """A subagent's ledger, or the record of a session's compaction calls."""

    label: str
    ledger: Ledger
    thread: Thread


class Evidence(Struct, frozen=True):
    """All that is known about one session."""

    dialect: Dialect
    ledger: Ledger
    thread: Thread
    terms: Terms
    helpers: tuple[Helper, ...] = ()
    client: Client | None = None
    idle_compaction: IdleCompaction | None = None
    has_transcript: bool = True

    @property
    def threads(self) -> list[Thread]:
        return [self.thread, *(helper.thread for helper in self.helpers)]

    def spent(self, role: Role) -> Spend:
        """Over all of the session's ledgers."""
        return Spend.total(thread.spent(role) for thread in self.threads)

    @property
    def summary_tokens(self) -> int:
        recorded = (thread.last_compaction.output for thread in self.threads if thread.last_compaction)
        written = (one.summary_tokens for one in reversed(self.ledger.compactions) if one.summary_tokens)
        return next(recorded, 0) or next(written, 0) or DEFAULT_SUMMARY_TOKENS


def measure(evidence: Evidence, pain: float) -> Session:
    ledger, thread = evidence.ledger, evidence.thread
    heading, meter, last = ledger.heading, thread.meter, thread.meter.last
    headings = [heading, *(helper.ledger.heading for helper in evidence.helpers)]
    main = thread.spent("thread")
    subagents = Spend.total(
        [evidence.spent("side"), *(one.thread.spent("thread") for one in evidence.helpers)]
    )
    compactions = evidence.spent("compaction")
    total = Spend.total((main, subagents, compactions))
    excesses = [cycle.excess_usd for cycle in meter.cycles if cycle.excess_usd is not None]
    status, window = _status(evidence), _window(evidence)
    context, cycle = _standing(evidence, pain, window)
    unpriced = {model for t in evidence.threads for model in t.unpriced}
    delegated = [(h.ledger.heading.first_at, h.thread.spent("thread").priced_usd) for h in evidence.helpers]
    return Session(
        id=clean(heading.id),
        path=heading.path,
        dialect=evidence.dialect,
        title=heading.name,
        project=heading.project,
        model=clean(last.model) if last else None,
        status=status,
        pid=evidence.client.pid if evidence.client else None,
        waits_for_user=status == "waiting" or (status == "unknown" and not ledger.mid_turn),
        last_call_at=last.at if last and not last.untimed else None,
        last_active_at=max(h.last_at for h in headings),
        calls=meter.calls,
        copied_calls=max(0, meter.calls - main.calls),
        cycles=len(meter.cycles),
        context_tokens=context,
        just_compacted=ledger.just_compacted,
        window_tokens=window,
        cost_usd=total.usd,
        main_cost_usd=main.usd,
        subagent_cost_usd=subagents.usd,
        compaction_cost_usd=compactions.usd,
        tokens=total.tokens,
        total_excess_usd=sum(excesses) if excesses or not meter.cycles else None,
        cycle=cycle,
        curve=Curve(
            thread.trace.all_points(),
            restarts=tuple(cycle.first_call for cycle in meter.cycles[1:]),
            misses=tuple(miss.call for miss in thread.misses),
        ),
        misses=tuple(thread.misses),
        heavy=thread.inventory.heaviest(cycle.rent_usd is not None, heading.cwd) if cycle.calls else (),
        subagents=_subagents(evidence),
        loop=thread.firings.summary(delegated),
        unpriced_models=tuple(sorted(map(clean, unpriced))),
        cwd=clean(heading.cwd),
        branch=clean(last.branch) if last else "",
        has_transcript=evidence.has_transcript,
        skipped_lines=sum(h.skipped_lines for h in headings),
    )


def as_of(measured: Session, evidence: Evidence, thresholds: Thresholds, now: float) -> Session:
    thread, last = evidence.thread, evidence.thread.meter.last
    rate = None if measured.cost_usd is None else sum(t.recent.usd_per_hour(now) for t in evidence.threads)
    if last is None:
        return replace(measured, usd_per_hour=rate)
    view = outlook(thread, last, evidence.summary_tokens, evidence.terms, now)
    idle = None if measured.status == "closed" else evidence.idle_compaction
    clock = cache_clock(thread.meter, last, evidence.ledger, view, idle, now)
    priced_moves = (
        () if measured.just_compacted else moves(view, clock.state == "cold" or not thread.meter.caches)
    )
    session = replace(measured, usd_per_hour=rate, cache=clock, moves=priced_moves)
    return replace(session, advice=advise(session, thresholds, now))


def steady_until(session: Session, thresholds: Thresholds, now: float) -> float:
    """How long the result of `as_of` can be kept. Only the rate drifts between the cache's own deadlines."""
    is_quiet = now - session.last_active_at > _QUIET_AFTER_SECONDS
    refresh_at = now + (_QUIET_REFRESH_SECONDS if is_quiet else _REFRESH_SECONDS)
    return min([refresh_at, *(at for at in deadlines(session.cache, thresholds) if at > now)])


def _standing(evidence: Evidence, pain: float, window: int | None) -> tuple[int, Position]:
    """The context, and the place in the valley."""
    meter = evidence.thread.meter
    if meter.last is None:
        return 0, Position()
    now = position(meter, meter.last, evidence.terms, pain, window)
    if not evidence.ledger.just_compacted:
        return meter.last.context, now
    estimate = min(meter.cycles[-1].floor + evidence.summary_tokens, meter.last.context)
    return estimate, Position(ratio=now.ratio, assumed_prices=now.assumed_prices)


def _status(evidence: Evidence) -> Status:
    if evidence.client:
        return evidence.client.status
    return "closed" if evidence.ledger.heading.closed else "unknown"


def _window(evidence: Evidence) -> int | None:
    """A context that has outgrown the model's usual window shows that the long one was chosen."""
    last, largest = evidence.thread.meter.last, evidence.thread.largest_on_model
    if evidence.ledger.window or last is None:
        return evidence.ledger.window
    price = evidence.terms.book.find(last.model)
    usual = price.window if price else None
    if last.model.endswith("[1m]") or largest > (usual or _SHORT_WINDOW):
        return _LONG_WINDOW if largest <= _LONG_WINDOW else None
    return usual


def _subagents(evidence: Evidence) -> tuple[Subagent, ...]:
    found = [
        Subagent(clean(helper.label), clean(last.model), spend.calls, spend.usd, tuple(helper.thread.misses))
        for helper in evidence.helpers
        if (last := helper.thread.meter.last) and (spend := helper.thread.spent("thread")).calls
    ]
    if (inline := evidence.spent("side")).calls:
        found.append(Subagent("inline subagents and advisors", None, inline.calls, inline.usd))
    return tuple(sorted(found, key=lambda subagent: -(subagent.cost_usd or 0)))
