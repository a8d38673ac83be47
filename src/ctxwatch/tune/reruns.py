"""What the levers need from the ledgers themselves. Each answer is cached until its ledger changes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

import msgspec

from ctxwatch.economics.pricing import Pricing
from ctxwatch.engine.query import LEDGERS_AT_ONCE, Query
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.ownership import Copies
from ctxwatch.levers.scenario import RerunResult, Scenario
from ctxwatch.past.sessions import PastSession
from ctxwatch.past.summary import priced_again
from ctxwatch.tune.logic.rerun import rerun

T = TypeVar("T")
_Opened = tuple[str, Ledger, Copies, Pricing]
_CALLS_WORTH_FORKING = 3_000


def rerun_ledgers(
    query: Query, sessions: list[PastSession], scenarios: Mapping[str, Scenario]
) -> dict[str, RerunResult]:
    """Replay some of the sessions' ledgers, each under its own scenario."""
    if not scenarios:
        return {}
    summaries = {
        info.key: summary
        for session in sessions
        for info, summary in zip(session.infos, session.summaries, strict=True)
        if info.key in scenarios
    }

    def open_ledger(key: str) -> _Opened:
        ledger = query.ledgers.open(key)
        return key, ledger, query.ledgers.copies(key, ledger), query.pricing(key)

    def replay(opened: _Opened) -> RerunResult:
        key, ledger, copies, pricing = opened
        return rerun(priced_again(ledger, copies, pricing, summaries[key]), scenarios[key])

    def replay_all(keys: list[str]) -> Iterable[RerunResult]:
        opened = map(open_ledger, keys)  # one at a time, so that a year fits in memory
        if query.may_fork and sum(summaries[key].spend.calls for key in keys) >= _CALLS_WORTH_FORKING:
            from ctxwatch.system.parallel import map_on_every_core  # multiprocessing is slow to import

            # They are opened here, since a worker must not use this process's databases.
            return map_on_every_core(replay, list(opened))
        return map(replay, opened)

    def saved_as(key: str) -> str:
        asked = msgspec.json.encode([scenarios[key], summaries[key].selection])
        return f"rerun {key} {query.pricing(key).fingerprint} {asked!r}"

    names = {key: saved_as(key) for key in scenarios}
    return _cached(query, names, tuple[tuple[int, ...], RerunResult], replay_all)


def ever_called(query: Query, agent: str) -> set[str]:
    """Collect the tools, skills and servers that any of an agent's sessions has called, at any time."""

    def read(keys: list[str]) -> Iterator[list[str]]:
        return (query.ledgers.open(key).called for key in keys)

    names = {key: f"called {key}" for key, info in query.index.infos.items() if info.agent == agent}
    found = _cached(query, names, tuple[tuple[int, ...], list[str]], read)
    return {name for called in found.values() for name in called}


def _cached(
    query: Query,
    names: Mapping[str, str],
    shape: type[tuple[tuple[int, ...], T]],
    work: Callable[[list[str]], Iterable[T]],
) -> dict[str, T]:
    """Load a value for each ledger from under its name, and `work` out those that are missing or stale."""
    cache, found = query.store.cache, query.cached(names, shape)
    missing = [key for key in names if key not in found]
    for start in range(0, len(missing), LEDGERS_AT_ONCE):
        keys = missing[start : start + LEDGERS_AT_ONCE]
        for key, value in zip(keys, work(keys), strict=True):
            found[key] = value
            if query.can_cache(key):
                cache.save(names[key], (query.index.cache_key(key), value))
        cache.flush()
    return {key: found[key] for key in names}  # in one order, so that sums agree to the last digit
