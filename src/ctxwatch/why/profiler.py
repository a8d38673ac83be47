"""Finds why some calls cost what they did. Each ledger is profiled once, and again only if it changes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import date
from functools import cache, partial

import msgspec
from msgspec import Struct

from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.days import local_day
from ctxwatch.engine.query import Query
from ctxwatch.ledger.call import Call
from ctxwatch.past.grouping import Part, groups, split
from ctxwatch.prices.names import undated
from ctxwatch.system.repositories import path_within
from ctxwatch.why.logic.bill import Bill
from ctxwatch.why.logic.profile import Profile, profile_of
from ctxwatch.why.logic.why import Why, why_of

_SESSIONS_AT_ONCE = 500
_PARALLEL_FROM_CALLS = 10_000  # below this, starting the workers takes longer than they save
_BATCH_CALLS = 2_000


class Profiler(Struct, frozen=True):
    """Profiles the sessions of a query that is up to date."""

    query: Query
    progress: Callable[[float], None] = lambda _: None

    def why(self, parts: Sequence[Part], since: float = 0.0, until: float = math.inf) -> Why:
        """Profile the calls that make up `parts`, which were selected from that period."""
        bill, sessions = Bill(), split(parts, "session")
        calls = {key: sum([part.slice.spend.calls for part in own]) for key, own in sessions.items()}
        families, done, everything = self.query.index.families, 0, sum(calls.values())
        for key, profiles in self._whole_sessions(calls):
            own = sessions[key]
            if sum([profile.calls for profile in profiles]) > calls[key]:
                takes = partial(
                    _takes,
                    {(part.slice.day, part.slice.model, part.slice.branch) for part in own},
                    since,
                    until,
                )
                profiles = [self._profile(ledger, takes) for ledger in families[key]]
            bill.add(own[0].session.info, own[0].session.project, profiles)
            self.progress((done := done + calls[key]) / everything)
        costliest = next((agent.name for agent in groups(parts, "agent")), next(iter(AGENTS)))
        return why_of(bill, parts, AGENTS[costliest].dialect)

    def _whole_sessions(self, calls: dict[str, int]) -> Iterator[tuple[str, list[Profile]]]:
        """Yield each session with the profiles of its ledgers, from the cache if they are there."""
        query, sessions = self.query, list(calls)
        families, unknown = query.index.families, dict[str, int]()
        for start in range(0, len(sessions), _SESSIONS_AT_ONCE):
            batch = sessions[start : start + _SESSIONS_AT_ONCE]
            saved = self._saved([key for session in batch for key in families[session]])
            for session in batch:
                if all(key in saved for key in families[session]):
                    yield session, [saved[key] for key in families[session]]
                else:
                    unknown[session] = calls[session]
        batches = list(_batches(unknown))
        if query.may_fork and len(batches) > 1 and sum(unknown.values()) >= _PARALLEL_FROM_CALLS:
            from ctxwatch.system.parallel import map_on_every_core  # slow to import, and seldom needed

            query.store.close()  # a worker must open connections of its own
            results = map_on_every_core(self._profile_batch, batches)
        else:
            results = (self._profile_batch(batch) for batch in batches)
        with closing(results):
            for batch, result in zip(batches, results, strict=True):
                found = msgspec.msgpack.decode(result, type=dict[str, tuple[bool, Profile]])
                for key, (is_to_be_saved, profile) in found.items():
                    if is_to_be_saved:
                        query.store.cache.save(self._saved_as(key), (query.index.cache_key(key), profile))
                query.store.cache.flush()
                yield from ((session, [found[key][1] for key in families[session]]) for session in batch)

    def _profile_batch(self, sessions: list[str]) -> bytes:
        """Return each ledger's profile, and whether it is new and fit for the cache."""
        query, index = self.query, self.query.index
        keys = [key for session in sessions for key in index.families[session]]
        found = {key: (False, profile) for key, profile in self._saved(keys).items()}
        for key in keys:
            if key not in found:
                profile = self._profile(key, None)
                found[key] = query.can_cache(key), profile
        return msgspec.msgpack.encode(found)

    def _saved(self, keys: list[str]) -> dict[str, Profile]:
        names = {key: self._saved_as(key) for key in keys if self.query.can_cache(key)}
        return self.query.cached(names, tuple[tuple[int, ...], Profile])

    def _saved_as(self, key: str) -> str:
        # With the paths in the name, a transcript that has gone takes its words with it.
        return f"profile {key} {self.query.pricing(key).fingerprint} {self.query.index.paths.get(key)}"

    def _profile(self, key: str, takes: Callable[[Call], bool] | None) -> Profile:
        ledgers, info = self.query.ledgers, self.query.index.infos[key]
        ledger = ledgers.open(key, with_items=True).until(info.last_at)  # it may have grown since the sync
        file_name = partial(path_within, info.root, info.cwd)
        profile = profile_of(
            ledger, ledgers.copies(key, ledger), self.query.pricing(key), takes, cache(file_name)
        )
        if info.parent_id:
            profile.kind, profile.batch = AGENTS[info.agent].subagent_origin(info)
        return profile


def _takes(names: set[tuple[date, str, str]], since: float, until: float, call: Call) -> bool:
    return since <= call.at <= until and (local_day(call.at), undated(call.model), call.branch) in names


def _batches(calls: dict[str, int]) -> Iterator[list[str]]:
    batch, size = [], 0
    for session, count in calls.items():
        batch.append(session)
        if (size := size + count) >= _BATCH_CALLS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
