"""Learns from the user's other sessions a model's price, and context sizes before and after compactions.

Another session's automatic compaction is not taken for today's limit if a setting caused it, if an older
client made it above today's default, or if a later session outgrew it. A context above 200k shows that the
user has the long window.
"""

import math
from functools import partial

from msgspec import Struct

from ctxwatch.economics.pricing import learnt_input_price
from ctxwatch.economics.restarts import Calibration, calibrate
from ctxwatch.engine.index import Index
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.call import SHORT_WINDOW
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.ledger.manifest import LimitSeen, Manifest
from ctxwatch.prices.names import asks_for_long_window, canonical

# How many of the history's latest ledgers are looked at, beside those that the index has.
_FOR_PRICES, _FOR_LIMITS, _FOR_COMPACTIONS = 200, 50, 20
# The call that sets off a compaction can pass the limit, so only a context well past it disproves it.
_OUTGROWN_BY = 1.1

AgentModelWindow = tuple[str, str, bool]  # the last is whether the long window was asked for


def agent_model_window(agent: str, model: str) -> AgentModelWindow:
    """Return the key under which sessions share a compaction limit."""
    return agent, canonical(model), asks_for_long_window(model)


class ObservedLimit(Struct, frozen=True):
    """The compaction limit that an earlier session showed, and where that session ran."""

    compacted_at: int | None  # the context size; None if it only showed that the window is the long one
    path: str
    cwd: str
    client_version: str
    provider: str


class OtherSessions:
    """Looks up prices, limits and compaction sizes in the user's other sessions."""

    def __init__(self, index: Index, stored: StoredLedgers) -> None:
        self._index = index
        self._stored = stored
        self._refreshes = 0
        self._stored_manifests = Memo[list[Manifest]]()
        self._calibration = Memo[Calibration]()
        self._limits = Memo[dict[AgentModelWindow, ObservedLimit]]()
        self._priced_by_client = Memo[LedgerInfo | None]()

    def refresh(self) -> None:
        """Make the next look-up take in the live sessions' new calls. Doing so at every call is too slow."""
        self._refreshes += 1

    def calibration(self, until: float) -> Calibration:
        def learn() -> Calibration:
            rebuilds = (rebuild for manifest in self._known_manifests() for rebuild in manifest.info.rebuilds)
            return calibrate(rebuild for rebuild in rebuilds if rebuild.at <= until)

        return self._calibration.get(None, (self._cache_key, self._refreshes, until), learn)

    def limits(self, until: float) -> dict[AgentModelWindow, ObservedLimit]:
        cache_key = self._cache_key, self._refreshes, until
        return self._limits.get(None, cache_key, lambda: _latest_limits(self._known_manifests(), until))

    def input_price(self, model: str, imported: bool) -> float | None:
        """Infer a model's input price from the latest ledger whose client priced the model.

        Imported ledgers are looked at only for a ledger that is `imported` itself.
        """
        find = partial(self._find_priced_by_client, model, imported)
        info = self._priced_by_client.get((model, imported), self._cache_key, find)
        return learnt_input_price(model, self._index.infos.get(info.key, info)) if info else None

    @property
    def _cache_key(self) -> object:
        return self._index.structure_version, self._stored.changes_by_others

    def _known_manifests(self) -> list[Manifest]:
        """Return one manifest for each ledger of the index, and for the history's latest, but no import."""

        def latest_stored() -> list[Manifest]:
            return [
                *self._stored.latest("compacted_at", _FOR_COMPACTIONS),
                *self._stored.latest("last_at", _FOR_LIMITS),
            ]

        stored = self._stored_manifests.get(None, self._stored.changes_by_others, latest_stored)
        manifests = [manifest for manifest in stored if manifest.info.key not in self._index.manifests]
        own = (each for key, each in self._index.manifests.items() if not self._index.infos[key].is_imported)
        return manifests + [_sorted_by_reach(each)[-1] for each in own]

    def _find_priced_by_client(self, model: str, imported: bool) -> LedgerInfo | None:
        stored = self._stored.latest("last_at", _FOR_PRICES, subagents=True, imported=imported)
        infos = *(manifest.info for manifest in stored), *self._index.infos.values()
        totalled = (info for info in infos if info.client_totals and (imported or not info.is_imported))
        priced = (info for info in totalled if learnt_input_price(model, info))
        return max(priced, key=lambda info: info.last_at, default=None)


def _latest_limits(manifests: list[Manifest], until: float) -> dict[AgentModelWindow, ObservedLimit]:
    """Find the latest limit seen for each agent, model and window, unless a session has outgrown it."""
    found = [
        (seen, manifest.info) for manifest in manifests for seen in manifest.limits_seen if seen.at <= until
    ]
    latest: dict[AgentModelWindow, tuple[LimitSeen, LedgerInfo]] = {
        agent_model_window(info.agent, seen.model): (seen, info)
        for seen, info in sorted(found, key=lambda pair: pair[0].at)
    }
    smallest = min((seen.compacted_at for seen, _ in latest.values() if seen.compacted_at), default=math.inf)
    for manifest in manifests:
        later = manifest.info
        if later.last_context <= smallest or later.parent_id or len(manifest.models) != 1:
            continue
        group = agent_model_window(later.agent, manifest.models[0])
        seen, _ = latest.get(group, (None, None))
        if not (seen and seen.compacted_at and seen.at < later.last_at <= until):
            continue
        if later.last_context > _OUTGROWN_BY * seen.compacted_at:
            del latest[group]
            if later.last_context > SHORT_WINDOW:
                latest[group] = LimitSeen(seen.model, later.last_at, None), later
    return {
        group: ObservedLimit(
            seen.compacted_at,
            info.path,
            info.cwd,
            info.client_version,
            info.providers.get(seen.model, ""),
        )
        for group, (seen, info) in latest.items()
    }


def _sorted_by_reach(manifests: list[Manifest]) -> list[Manifest]:
    """Sort one ledger's manifests by how far in time they reach.

    In a tie the fuller manifest is last, since a source can have been cut short.
    """
    if len(manifests) == 1:
        return manifests
    return sorted(manifests, key=lambda manifest: (manifest.info.last_at, len(manifest.call_hashes)))
