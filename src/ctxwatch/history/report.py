"""Where the money went, and which habit would save the most."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from ctxwatch.history import cycles
from ctxwatch.history.account import Account, History
from ctxwatch.history.tables import (
    Comparison,
    Kind,
    LightsOut,
    MissRow,
    Report,
    Row,
    Saving,
    SessionRow,
    Totals,
    TtlChoice,
)
from ctxwatch.history.tally import Sums, Tally, total
from ctxwatch.snapshot import Cause, Miss, Tokens
from ctxwatch.text import clean, valid_unicode

_SAVINGS = 3
_SMALLEST_SAVING_USD = 0.005


class _Breakdown:
    """The bill, split by one name."""

    def __init__(self) -> None:
        self._parts: dict[str, tuple[list[Sums], list[Sums]]] = defaultdict(lambda: ([], []))

    def add(self, name: str, sums: Sums, by_subagent: bool) -> None:
        self._parts[name][by_subagent].append(sums)

    def by_name(self) -> tuple[Row, ...]:
        return tuple(
            _row(name, total(main), total(side)) for name, (main, side) in sorted(self._parts.items())
        )

    def by_cost(self) -> tuple[Row, ...]:
        return tuple(sorted(self.by_name(), key=lambda row: -(row.cost_usd or 0)))


def build_report(history: History, pain: float) -> Report:
    accounts = [account for account in history.accounts if account.has_calls]
    days, projects, models, agents = _Breakdown(), _Breakdown(), _Breakdown(), _Breakdown()
    for account in accounts:
        project = account.main.heading.project or "(unknown)"
        for key, sums, by_subagent in account.sums():
            days.add(key.day.isoformat(), sums, by_subagent)
            projects.add(project, sums, by_subagent)
            models.add(key.model, sums, by_subagent)
            agents.add(account.dialect.name, sums, by_subagent)

    everything = total(sums for account in accounts for _, sums, _ in account.sums())
    mains = [account.main.tally for account in accounts]
    misses = _miss_rows(miss for tally in mains for miss in tally.misses)
    ttl, by_model = _ttl_choice(mains), models.by_cost()
    return Report(
        at=datetime.fromtimestamp(history.at, UTC),
        since=None if history.since is None else datetime.fromtimestamp(history.since, UTC),
        totals=_totals(accounts, everything),
        savings=_savings(mains, misses, ttl),
        by_kind=_kinds(everything),
        by_day=days.by_name(),
        by_project=projects.by_cost(),
        by_model=by_model,
        by_agent=agents.by_cost(),
        cycles=cycles.cycle_table(accounts, pain),
        misses=misses,
        lights_out=_lights_out(accounts, _lost_to(misses, "idle"), everything.usd),
        habits=cycles.habits(cycles.past_warm_up(mains)),
        ttl=ttl,
        comparison=_comparison(history.priced_as, accounts, everything) if history.priced_as else None,
        sessions=tuple(sorted(map(_session_row, accounts), key=lambda row: -(row.cost_usd or 0))),
        unpriced_models=tuple(sorted(row.name for row in by_model if row.unpriced_calls)),
        skipped_lines=sum(file.heading.skipped_lines for file in history.files),
        problems=history.problems,
    )


def _row(name: str, main: Sums, subagents: Sums) -> Row:
    both = total((main, subagents))
    return Row(clean(name), both.known_usd, subagents.known_usd, both.calls, both.calls - both.priced)


def _totals(accounts: list[Account], sums: Sums) -> Totals:
    mains, known = [account.main.tally for account in accounts], sums.known_usd is not None
    return Totals(
        cost_usd=sums.known_usd,
        excess_usd=_excess(mains) if known else None,
        miss_usd=_missed(mains) if known else None,
        subagent_miss_usd=_missed(f.tally for account in accounts for f in account.helpers)
        if known
        else None,
        subagent_cost_usd=total(
            s for account in accounts for _, s, is_sub in account.sums() if is_sub
        ).known_usd,
        calls=sums.calls,
        tokens=Tokens(sums.input, sums.write, sums.read, sums.output),
    )


def _session_row(account: Account) -> SessionRow:
    heading, totals = account.main.heading, _totals([account], total(sums for _, sums, _ in account.sums()))
    return SessionRow(
        id=clean(heading.id),
        agent=heading.agent,
        path=valid_unicode(account.main.path),
        title=heading.name,
        project=heading.project,
        calls=totals.calls,
        cost_usd=totals.cost_usd,
        subagent_cost_usd=totals.subagent_cost_usd,
        excess_usd=totals.excess_usd,
        miss_usd=totals.miss_usd,
    )


def _excess(tallies: Iterable[Tally]) -> float:
    return sum((cycle.excess_usd for tally in tallies for cycle in tally.cycles), 0.0)


def _missed(tallies: Iterable[Tally]) -> float:
    return sum((miss.usd or 0 for tally in tallies for miss in tally.misses), 0.0)


def _kinds(sums: Sums) -> tuple[Kind, ...]:
    known = sums.known_usd is not None
    kinds = (
        Kind("cache_read", sums.read_usd if known else None, sums.read),
        Kind("cache_write", sums.write_usd if known else None, sums.write),
        Kind("input", sums.input_usd if known else None, sums.input),
        Kind("output", sums.output_usd if known else None, sums.output),
    )
    searches = round(sums.usd - sum(kind.cost_usd or 0 for kind in kinds), 2)
    return (*kinds, Kind("web_search", searches, None)) if searches > 0 else kinds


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


def _lights_out(accounts: list[Account], idle: float, bill: float) -> LightsOut:
    unattended = sum((account.unattended_usd for account in accounts), 0.0)
    both = idle + unattended - sum(account.main.tally.firing_idle_usd for account in accounts)
    return LightsOut(idle, unattended, both, both / bill if bill else None)


def _ttl_choice(mains: list[Tally]) -> TtlChoice | None:
    actual = sum(tally.ttl_usd for tally in mains)
    if not actual:
        return None
    short = actual + sum(tally.extra_5m_usd for tally in mains)
    long = actual + sum(tally.extra_1h_usd for tally in mains)
    return TtlChoice(actual, short, long, "5m" if short <= long else "1h", abs(short - long))


def _savings(mains: list[Tally], misses: tuple[MissRow, ...], ttl: TtlChoice | None) -> tuple[Saving, ...]:
    savings = [
        Saving("restart", _excess(mains)),
        Saving("idle", _lost_to(misses, "idle")),
        Saving("switch", _lost_to(misses, "model", "fast", "effort")),
        Saving("prefix", _lost_to(misses, "tools", "prefix")),
        Saving("loops", sum(tally.firing_usd - tally.fresh_firing_usd for tally in mains)),
        Saving("ttl", ttl.actual_usd - min(ttl.five_minute_usd, ttl.one_hour_usd) if ttl else 0),
    ]
    worthwhile = [saving for saving in savings if saving.usd >= _SMALLEST_SAVING_USD]
    return tuple(sorted(worthwhile, key=lambda saving: -saving.usd)[:_SAVINGS])


def _comparison(model: str, accounts: list[Account], repriced: Sums) -> Comparison:
    actual, other = [a.main.actual for a in accounts], [a.main.tally for a in accounts]
    return Comparison(
        model=model,
        actual_cost_usd=total(
            s for a in accounts for file in a.files for s in file.actual.sums.values()
        ).known_usd,
        cost_usd=repriced.known_usd,
        actual_late_share=cycles.late_share(cycles.past_warm_up(actual)),
        late_share=cycles.late_share(cycles.past_warm_up(other)),
        actual_excess_usd=_excess(actual),
        excess_usd=_excess(other),
    )
