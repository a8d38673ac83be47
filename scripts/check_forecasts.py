"""Replays transcripts call by call, and sets each of ctxwatch's forecasts against what happened next.

    python scripts/check_forecasts.py PATH...

The forecasts are the monitor's own, as it would have shown them at the time. Nothing is stored.

These are its results on 28 public sessions, from the repositories entireio/cli, entireio/git-sync,
entireio/entire-graph, d-kimuson/claude-code-viewer and daaain/claude-code-log. A ratio is the median of
forecast over outcome, with the number of cases after it.

    Forecast                Set against                           Claude Code       Codex
                                                                  (1,864 calls)     (805 calls)
    A compaction's price    its payback, with one more call       0.96 (1)          1.05 (3)
    A clear's price         the start of the folder's next one    2.42 (2)          0.73 (1)
    The limit warning       an automatic compaction after it      1 of 1            2 of 3
    The cache is warm       the next call reading most of it      99% of 1,802      100% of 332
    The cache is cold       the same                              5% of 37          1 of 2
    Calls until the tail    the real number, if it got there      1.24 (7)          1.08 (4)
    The tail banner         compacting when it first showed       4 of 7 paid       4 of 4 paid
                                                                  +$30.69, -$0.36   +$13.30

So few cases show little. Both of Claude Code's fresh sessions began over twelve hours later, when ctxwatch
assumes that nothing is cached, yet each found over half of its first context in the cache.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from ctxwatch.agents.catalog import Catalog
from ctxwatch.economics.meter import Meter
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.step import Step
from ctxwatch.economics.theory import WARM_UP_CALLS
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.engine.query import Query
from ctxwatch.errors import UserError
from ctxwatch.figures import counted, percent, usd
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Restart, Session
from ctxwatch.store.store import Store

SETTINGS = Settings(since=math.inf)
_FOLLOWS_WITHIN_SECONDS = 7 * 86_400


class Moment(NamedTuple):
    """A main-thread call, and what the monitor showed between it and the next."""

    step: Step
    seen: Session


class Run(NamedTuple):
    """The calls that one session paid for, each with what the monitor showed after it."""

    engine: Engine
    moments: list[Moment]
    end: Session


def seen(engine: Engine, now: float, until: float) -> Session | None:
    """Return the session as the monitor showed it at `now`, having read up to `until`."""
    while (snapshot := engine.poll(now, until)).loading:
        pass
    return next(iter(snapshot.sessions), None)


def runs_in(paths: Sequence[str]) -> Iterator[Run]:
    query = Query(Catalog.of(paths), Store(), SETTINGS)
    query.sync()
    for key in query.index.in_scope():
        ledger, engine = query.ledgers.open(key), Engine.on(query.index.bundle([key]), SETTINGS, Store())
        steps = Meter().steps(ledger.calls, Pricing(SETTINGS.book), query.ledgers.copies(key, ledger))
        thread = [step for step in steps if step.cycle]
        if ledger.info.parent_id or not any(step.own for step in thread):
            continue
        (end,) = Feed(engine, at=query.sources.now).snapshot().sessions
        moments = []
        for number, (step, following) in enumerate(zip(thread, [*thread[1:], None], strict=True), start=1):
            now = at = step.call.at
            if following:
                begun = (
                    compaction.started
                    for compaction in ledger.compactions
                    if at <= compaction.at <= following.call.at
                )
                now = max(at, next(begun, following.call.started))
            # Where timestamps step back, there was no time at which this call was the last.
            if step.own and (session := seen(engine, now, at)) and session.calls == number:
                moments.append(Moment(step, session))
        if moments:
            yield Run(engine, moments, end)


def ratio(pairs: list[tuple[float, float]], noun: str) -> str:
    if not pairs:
        return "no cases"
    middle = median(forecast / real for forecast, real in pairs)
    return f"{middle:.2f} of the real figure (median of {counted(len(pairs), noun)})"


def before_compactions(runs: list[Run]) -> Iterator[tuple[Moment, Restart]]:
    for run in runs:
        by_number = {moment.seen.calls: moment for moment in run.moments}
        for restart in run.end.restarts:
            if restart.kind != "clear" and restart.call - 1 in by_number:
                yield by_number[restart.call - 1], restart


def compact_price(runs: list[Run]) -> str:
    """Compare the forecast price of compacting with its payback.

    A payback leaves out the one call that carrying on would have cost, so that is added back.
    """
    pairs = [
        (move.cost_usd, restart.cost_usd + restart.before_tokens * last.step.rates.read)
        for last, restart in before_compactions(runs)
        if (move := last.seen.move("compact")) and move.cost_usd and restart.cost_usd is not None
    ]
    return ratio(pairs, "compaction")


def clear_price(runs: list[Run]) -> str:
    """Compare the forecast price of a clear with what the folder's next session paid to warm up."""
    pairs = []
    for old, new in pairwise(sorted(runs, key=lambda run: (run.end.cwd, run.moments[0].step.call.at))):
        last = old.moments[-1].step.call
        first, *rest = (moment.step for moment in new.moments[:WARM_UP_CALLS])
        follows = 0 <= first.call.started - last.at <= _FOLLOWS_WITHIN_SECONDS
        is_fresh = new.moments[0].seen.calls == 1 and len(rest) + 1 == WARM_UP_CALLS
        if follows and is_fresh and (old.end.cwd, last.model) == (new.end.cwd, first.call.model):
            session = seen(old.engine, first.call.started, last.at)
            if session and (move := session.move("clear")) and move.cost_usd:
                pairs.append(
                    (move.cost_usd, first.read + sum(step.input + step.write for step in (first, *rest)))
                )
    return ratio(pairs, "fresh session")


def limit_warning(runs: list[Run]) -> str:
    warned = [
        bool(last.seen.advice and last.seen.advice.near_window)
        for last, restart in before_compactions(runs)
        if restart.kind == "auto"
    ]
    return (
        f"came before {sum(warned)} of {counted(len(warned), 'automatic compaction')}"
        if warned
        else "no cases"
    )


def cache_clock(runs: list[Run], state: str) -> str:
    hits = [
        2 * following.step.call.reused >= min(moment.step.call.context, following.step.call.context)
        for run in runs
        for moment, following in pairwise(run.moments)
        if moment.seen.cache.state == state and following.step.previous is moment.step.call
    ]
    if not hits:
        return "no cases"
    return f"{percent(sum(hits) / len(hits))} of {counted(len(hits), 'call')} read most of the cache"


def cycles_of(runs: list[Run]) -> Iterator[list[Session]]:
    for run in runs:
        for _, moments in groupby(run.moments, lambda moment: moment.step.cycle):
            yield [moment.seen for moment in moments]


def calls_to_tail(runs: list[Run]) -> str:
    """Compare the forecast calls until the tail with the real number.

    Each cycle counts once, by its middle forecast, so that a long one does not outvote the rest.
    """
    pairs = []
    for cycle in cycles_of(runs):
        reached = next((session.calls for session in cycle if session.cycle.zone == "tail"), 0)
        errors = [
            session.cycle.calls_to_tail / (reached - session.calls)
            for session in cycle
            if session.calls < reached and session.cycle.calls_to_tail is not None
        ]
        pairs += [(median(errors), 1)] if errors else []
    return ratio(pairs, "cycle")


def banner(runs: list[Run]) -> str:
    """Score compacting when the banner first showed, at its price, over the calls that really followed."""
    nets = []
    for cycle in cycles_of(runs):
        shown = next((session for session in cycle if session.advice and session.advice.kind == "tail"), None)
        if shown and (move := shown.move("compact")) and move.cost_usd is not None:
            extra = move.cost_usd - shown.move("continue").cost_usd
            nets.append((cycle[-1].calls - shown.calls) * move.saves_per_call_usd - extra)
    if not nets:
        return "no cases"
    wins, losses = [net for net in nets if net > 0], [-net for net in nets if net <= 0]
    return f"{len(wins)} of {len(nets)} would have paid back: {usd(sum(wins))} won, {usd(sum(losses))} lost"


def results(runs: list[Run]) -> dict[str, str]:
    return {
        "The price of a compaction": compact_price(runs),
        "The price of a clear": clear_price(runs),
        "The limit warning": limit_warning(runs),
        'Cache "warm"': cache_clock(runs, "warm"),
        'Cache "cold"': cache_clock(runs, "cold"),
        "Calls until the tail": calls_to_tail(runs),
        "The tail banner": banner(runs),
    }


def main(paths: Sequence[str]) -> None:
    runs = sorted(runs_in(paths), key=lambda run: run.end.dialect.product)
    for product, group in groupby(runs, lambda run: run.end.dialect.product):
        product_runs = list(group)
        calls = sum(len(run.moments) for run in product_runs)
        print(f"{product}: {counted(len(product_runs), 'session')}, {counted(calls, 'call')}\n")
        print("| Forecast | What happened |\n|---|---|")
        print(*(f"| {name} | {result} |" for name, result in results(product_runs).items()), "", sep="\n")
    if not runs:
        print("No calls found.")


if __name__ == "__main__":
    try:
        main(sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
    except UserError as error:
        sys.exit(str(error))
