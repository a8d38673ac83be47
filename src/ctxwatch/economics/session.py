"""Puts one session's figures together: first those that its calls fix, then those that move with the time."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.economics.advice import advise
from ctxwatch.economics.clock import cache_clock, deadlines
from ctxwatch.economics.limit import limit_of, window_of
from ctxwatch.economics.loops import loop_of
from ctxwatch.economics.moves import moves, outlook
from ctxwatch.economics.position import position
from ctxwatch.economics.receipts import receipts
from ctxwatch.economics.restarts import USUAL_SUMMARY, Calibration
from ctxwatch.economics.startup import startup_parts
from ctxwatch.economics.step import Spend
from ctxwatch.economics.terms import Terms, Thresholds
from ctxwatch.economics.thread import Thread
from ctxwatch.ledger.call import Role
from ctxwatch.ledger.dialect import Client, Dialect, IdleCompaction, Told
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.setting import Limit
from ctxwatch.prices.names import canonical
from ctxwatch.snapshot import Curve, Position, Session, Status, Subagent
from ctxwatch.text import clean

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
    limits: Callable[[str, int], list[Limit]] = (
        lambda _model, _window: []
    )  # by the client's settings, strongest first
    settings_saved_at: float = 0.0
    told: Told | None = None
    calibration: Calibration | None = None
    follows: str | None = None
    client_priced: tuple[str, ...] = ()

    @property
    def threads(self) -> list[Thread]:
        return [self.thread, *(helper.thread for helper in self.helpers)]

    def spent(self, role: Role) -> Spend:
        """Over all of the session's ledgers."""
        return Spend.total(thread.tally.spent(role) for thread in self.threads)

    @property
    def summary_tokens(self) -> int:
        recorded = (thread.tally.summary_tokens for thread in self.threads if thread.tally.summary_tokens)
        written = (one.summary_tokens for one in reversed(self.ledger.compactions) if one.summary_tokens)
        return next(recorded, 0) or next(written, 0) or USUAL_SUMMARY


def measure(evidence: Evidence, pain: float) -> Session:
    ledger, thread = evidence.ledger, evidence.thread
    heading, meter, last = ledger.heading, thread.meter, thread.meter.last
    headings = [heading, *(helper.ledger.heading for helper in evidence.helpers)]
    main = thread.tally.spent("thread")
    subagents = Spend.total(
        [evidence.spent("side"), *(one.thread.tally.spent("thread") for one in evidence.helpers)]
    )
    compactions = evidence.spent("compaction")
    total = Spend.total((main, subagents, compactions))
    is_priced = not meter.cycles or any(cycle.priced_calls for cycle in meter.cycles)
    status, window = _status(evidence), _window(evidence)
    limit = _limit(evidence, window)
    context, cycle = _standing(evidence, pain, limit or window)
    called = {
        name for one in (ledger, *(helper.ledger for helper in evidence.helpers)) for name in one.called
    }
    compaction_calls = [call for one in evidence.threads for call in one.tally.compaction_calls]
    unpriced = {model for t in evidence.threads for model in t.unpriced}
    delegated = [
        (h.ledger.heading.first_at, h.thread.tally.spent("thread").priced_usd) for h in evidence.helpers
    ]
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
        total_excess_usd=thread.tally.excess_usd if is_priced else None,
        cycle=cycle,
        curve=Curve(
            thread.trace.all_points(),
            restarts=tuple(cycle.first_call for cycle in meter.cycles[1:]),
            misses=tuple(miss.call for miss in thread.tally.misses),
        ),
        misses=tuple(thread.tally.misses),
        heavy=thread.inventory.heaviest(cycle.rent_usd is not None, heading.cwd) if cycle.calls else (),
        subagents=_subagents(evidence),
        loop=loop_of(thread.tally.firings, delegated),
        unpriced_models=tuple(sorted(map(clean, unpriced))),
        cwd=clean(heading.cwd),
        branch=clean(last.branch) if last else "",
        waiting_for=evidence.client.waiting_for if evidence.client else None,
        status_since=evidence.client.since if evidence.client else None,
        limit_tokens=limit,
        restarts=receipts(thread.tally.aftermaths, ledger.compactions, compaction_calls),
        follows=evidence.follows,
        startup=startup_parts(ledger, meter.first_context, thread.tally.priced_startup_usd, called),
        cost_is_lower_bound=total.unfinished_calls > 0,
        client_priced_models=tuple(sorted({clean(model) for model in evidence.client_priced})),
        has_transcript=evidence.has_transcript,
        skipped_lines=sum(h.skipped_lines for h in headings),
    )


def as_of(measured: Session, evidence: Evidence, thresholds: Thresholds, now: float) -> Session:
    thread, last = evidence.thread, evidence.thread.meter.last
    rate = None if measured.cost_usd is None else sum(t.recent.usd_per_hour(now) for t in evidence.threads)
    if last is None:
        return replace(measured, usd_per_hour=rate)
    view = outlook(thread, last, evidence.summary_tokens, evidence.calibration, evidence.terms, now)
    idle = None if measured.status == "closed" else evidence.idle_compaction
    clock = cache_clock(thread.meter, evidence.ledger, view, idle, evidence.told, now)
    offered = () if measured.just_compacted else moves(view, clock.state == "cold" or not thread.meter.caches)
    priced_moves = tuple(move for move in offered if getattr(evidence.dialect, move.name, "continue"))
    session = replace(measured, usd_per_hour=rate, cache=clock, moves=priced_moves)
    return replace(session, advice=advise(session, thresholds, now))


def steady_until(session: Session, thresholds: Thresholds, now: float) -> float:
    """How long the result of `as_of` can be kept. Only the rate drifts between the cache's own deadlines."""
    is_quiet = now - session.last_active_at > _QUIET_AFTER_SECONDS
    refresh_at = now + (_QUIET_REFRESH_SECONDS if is_quiet else _REFRESH_SECONDS)
    return min([refresh_at, *(at for at in deadlines(session.cache, thresholds) if at > now)])


def _standing(evidence: Evidence, pain: float, limit: int | None) -> tuple[int, Position]:
    """The context, and the place in the valley."""
    meter = evidence.thread.meter
    if meter.last is None:
        return 0, Position()
    now = position(meter, meter.last, evidence.terms, pain, limit)
    if not evidence.ledger.just_compacted:
        return meter.last.context, now
    estimate = min(meter.cycles[-1].floor + evidence.summary_tokens, meter.last.context)
    return estimate, Position(ratio=now.ratio, assumed_prices=now.assumed_prices)


def _status(evidence: Evidence) -> Status:
    if evidence.client:
        return evidence.client.status
    return "closed" if evidence.ledger.heading.closed else "unknown"


def _window(evidence: Evidence) -> int | None:
    last, largest, told = (
        evidence.thread.meter.last,
        evidence.thread.on_model.largest,
        _told_of_this_model(evidence),
    )
    if told and told.window:
        return told.window
    if evidence.ledger.window or last is None:
        return evidence.ledger.window
    return window_of(last.model, largest, evidence.terms.book)


def _limit(evidence: Evidence, window: int | None) -> int | None:
    """What the session did comes before any setting. None if nothing says where the client compacts."""
    thread, told = evidence.thread, _told_of_this_model(evidence)
    if (last := thread.meter.last) is None:
        return None
    limits = evidence.limits(last.model, window) if window else []
    candidates = [limit.tokens for limit in limits]
    configured_at = evidence.settings_saved_at if limits and limits[0].rank != "default" else 0
    if told and told.limits is not None:
        candidates = list(told.limits)
    # A setting made in mid-session is in force, whatever the session did before it.
    is_in_force = evidence.client is not None or configured_at <= last.at
    since = max(thread.on_model.began_at, configured_at if is_in_force else 0)
    cycles = thread.meter.cycles
    for event in reversed(evidence.ledger.compactions):
        if event.automatic and event.tokens_before and event.at >= thread.on_model.began_at:
            ended = [cycle for cycle in cycles if cycle.began_at < event.at]
            was_under_old_setting = since > thread.on_model.began_at and ended and ended[-1].began_at < since
            if not (was_under_old_setting and candidates and event.tokens_before > candidates[0]):
                candidates = [event.tokens_before, *candidates]
            since = max(since, event.at)
            break
    if since == thread.on_model.began_at:
        survived = thread.on_model.survived
    else:
        recent = [cycle.survived for cycle in cycles if cycle.began_at >= since]
        survived = max(recent or [0 if evidence.ledger.just_compacted else cycles[-1].survived])
    return limit_of(candidates, survived, window) if candidates else None


def _told_of_this_model(evidence: Evidence) -> Told | None:
    told, last = evidence.told, evidence.thread.meter.last
    is_current = told and (not last or told.at >= last.at or canonical(told.model) == canonical(last.model))
    return told if is_current else None


def _subagents(evidence: Evidence) -> tuple[Subagent, ...]:
    found = [
        Subagent(
            clean(helper.label), clean(last.model), spend.calls, spend.usd, tuple(helper.thread.tally.misses)
        )
        for helper in evidence.helpers
        if (last := helper.thread.meter.last) and (spend := helper.thread.tally.spent("thread")).calls
    ]
    if (inline := evidence.spent("side")).calls:
        found.append(Subagent("inline subagents and advisors", None, inline.calls, inline.usd))
    return tuple(sorted(found, key=lambda subagent: -(subagent.cost_usd or 0)))
