"""Builds the `Report` from past sessions: where the money went, and which habits would save the most."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from ctxwatch.economics.step import Spend
from ctxwatch.levers.lifetime import LIFETIME
from ctxwatch.past.grouping import Group, Part, groups, parts_of, split, total
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.past.summary import Summary
from ctxwatch.report.logic import cycles
from ctxwatch.report.logic.restarts import floor_parts, restart_totals
from ctxwatch.report.logic.tables import (
    Comparison,
    MissRow,
    Report,
    Saving,
    SessionRow,
    TokenSpend,
    Totals,
    UnattendedCost,
)
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Cause, Miss
from ctxwatch.tune.logic.tune import Tune

_SAVINGS = 3
_SMALLEST_SAVING_USD = 0.005


def build_report(past: Past, pain: float, tune: Tune) -> Report:
    sessions = [session for session in past.sessions if session.has_calls]
    parts = parts_of(sessions)
    everything = Spend.total(part.slice.spend for part in parts)
    mains = [session.main for session in sessions]
    misses = _miss_rows(miss for summary in mains for miss in summary.misses)
    by_model = groups(parts, "model")
    rows = sorted(map(_session_row, split(parts, "session").values()), key=lambda row: -(row.cost_usd or 0))
    return Report(
        at=datetime.fromtimestamp(past.at, UTC),
        since=None if past.since is None else datetime.fromtimestamp(past.since, UTC),
        totals=_totals(sessions, total(parts), everything),
        tuning=tune,
        savings=_savings(sessions, misses, tune),
        receipts=restart_totals(sessions),
        startup=floor_parts(sessions),
        by_kind=_kinds(everything),
        by_day=groups(parts, "day"),
        by_project=groups(parts, "project"),
        by_model=by_model,
        by_agent=groups(parts, "agent"),
        cycles=cycles.cycle_table(sessions, pain),
        misses=misses,
        lights_out=_unattended_cost(sessions, _lost_to(misses, "idle"), everything.priced_usd),
        habits=cycles.typical_cycle(cycles.past_warm_up(mains)),
        ttl=tune.lifetimes,
        comparison=_comparison(past.priced_as, sessions, everything) if past.priced_as else None,
        sessions=tuple(rows),
        unpriced_models=tuple(sorted(row.name for row in by_model if row.unpriced_calls)),
        client_priced_models=tuple(past.client_priced_models),
        skipped_lines=past.skipped_lines,
        forgotten_in_use=past.forgotten_in_use,
        problems=past.problems,
    )


def _totals(sessions: list[PastSession], whole: Group, spend: Spend) -> Totals:
    subagents = (summary for session in sessions for summary in session.summaries[1:])
    return Totals(
        cost_usd=whole.cost_usd,
        excess_usd=whole.excess_usd,
        miss_usd=whole.miss_usd,
        subagent_miss_usd=None if whole.cost_usd is None else _missed(subagents),
        subagent_cost_usd=whole.subagent_cost_usd,
        calls=whole.calls,
        tokens=whole.tokens,
        cost_is_lower_bound=spend.unfinished_calls > 0,
    )


def _session_row(parts: list[Part]) -> SessionRow:
    session, whole = parts[0].session, total(parts)
    return SessionRow(
        id=clean(session.info.id),
        agent=session.info.agent,
        path=session.info.path,
        title=parts[0].title,
        project=session.project,
        calls=whole.calls,
        cost_usd=whole.cost_usd,
        subagent_cost_usd=whole.subagent_cost_usd,
        excess_usd=whole.excess_usd,
        miss_usd=whole.miss_usd,
        cost_is_lower_bound=any(part.slice.spend.unfinished_calls for part in parts),
    )


def _excess(summaries: Iterable[Summary]) -> float:
    return sum((summary.excess_usd for summary in summaries), 0.0)


def _missed(summaries: Iterable[Summary]) -> float:
    return sum((summary.miss_usd for summary in summaries), 0.0)


def _kinds(spend: Spend) -> tuple[TokenSpend, ...]:
    known = spend.usd is not None
    kinds = (
        TokenSpend("cache_read", spend.read_usd if known else None, spend.read),
        TokenSpend("cache_write", spend.write_usd if known else None, spend.write),
        TokenSpend("input", spend.input_usd if known else None, spend.input),
        TokenSpend("output", spend.output_usd if known else None, spend.output),
    )
    searches = round(spend.priced_usd - sum(kind.cost_usd or 0 for kind in kinds), 2)
    return (*kinds, TokenSpend("web_search", searches, None)) if searches > 0 else kinds


def _miss_rows(misses: Iterable[Miss]) -> tuple[MissRow, ...]:
    by_cause: dict[Cause, list[Miss]] = defaultdict(list)
    for miss in misses:
        by_cause[miss.cause].append(miss)
    rows = []
    for cause, group in by_cause.items():
        priced = [miss.usd for miss in group if miss.usd is not None]
        rows.append(
            MissRow(cause, len(group), sum(miss.tokens for miss in group), sum(priced) if priced else None)
        )
    return tuple(sorted(rows, key=lambda row: -(row.usd or 0)))


def _lost_to(misses: tuple[MissRow, ...], *causes: Cause) -> float:
    return sum((row.usd or 0 for row in misses if row.cause in causes), 0.0)


def _unattended_cost(sessions: list[PastSession], idle: float, bill: float) -> UnattendedCost:
    unattended = sum((session.unattended_usd for session in sessions), 0.0)
    # A wake-up that met a cold cache is in both sums.
    both = idle + unattended - sum(session.main.firing_idle_usd for session in sessions)
    return UnattendedCost(idle, unattended, both, both / bill if bill else None)


def _savings(sessions: list[PastSession], misses: tuple[MissRow, ...], tune: Tune) -> tuple[Saving, ...]:
    if not sessions:
        return ()
    mains = [session.main for session in sessions]
    dialect = max(sessions, key=lambda session: session.spend.priced_usd).dialect

    def left(usd: float, *names: str) -> float:
        return usd - sum(tune.spared.get(name, 0) for name in names)

    def missed(*causes: Cause) -> float:
        return left(_lost_to(misses, *causes), *causes)

    loops = sum(main.firing_usd - main.fresh_firing_usd for main in mains)
    lifetimes = (each.proposal for each in tune.recommendations if each.lever == LIFETIME.name)
    savings = [
        Saving("restart", left(_excess(mains), "restart"), f"{dialect.clear} or {dialect.compact}"),
        Saving("idle", missed("idle"), dialect.compact),
        Saving("switch", missed("model", "fast", "effort"), dialect.model),
        Saving("prefix", missed("tools", "prefix")),
        Saving("loops", left(loops, "loops"), dialect.clear),
        Saving("ttl", sum(each.saves_usd for each in lifetimes if each.verdict == "set")),
    ]
    worthwhile = [saving for saving in savings if saving.usd >= _SMALLEST_SAVING_USD]
    return tuple(sorted(worthwhile, key=lambda saving: -saving.usd)[:_SAVINGS])


def _comparison(model: str, sessions: list[PastSession], repriced: Spend) -> Comparison:
    actual, other = [session.as_used[0] for session in sessions], [session.main for session in sessions]
    return Comparison(
        model=model,
        actual_cost_usd=Spend.total(summary.spend for session in sessions for summary in session.as_used).usd,
        cost_usd=repriced.usd,
        actual_late_share=cycles.late_share(cycles.past_warm_up(actual)),
        late_share=cycles.late_share(cycles.past_warm_up(other)),
        actual_excess_usd=_excess(actual),
        excess_usd=_excess(other),
    )
