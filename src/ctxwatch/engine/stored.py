"""Loads ledgers from the history as they are needed, and adds new ones to it."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from ctxwatch.agents.registry import AGENTS
from ctxwatch.ledger.ledger import Ledger, LedgerInfo
from ctxwatch.ledger.manifest import Manifest
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.store.history import StoredCopies, forgotten_at
from ctxwatch.store.store import Store

_JOINED_VERSIONS = "joined"


class StoredLedgers:
    """The manifests loaded from the history so far, and the history's decisions on which calls are copies.

    It also knows which ledgers need storing, and which sessions `ctxwatch forget` has removed.
    """

    def __init__(self, store: Store, until: float = math.inf, only: Iterable[str] | None = None) -> None:
        """Calls after `until` are left out. Given `only`, it takes just the ledgers with those keys."""
        history = store.history
        self.manifests: dict[str, Manifest] = {}
        self.stored_copies: dict[str, StoredCopies] = {}
        self.forgotten = history.forgotten()
        self.unknown_agents: dict[str, str] = {}  # by key; a newer ctxwatch stored these, and they stay
        self.changes_by_others: int | None = None  # moves when another process writes to the history
        self.can_add = history.keeps_ledgers and until == math.inf
        self._history = history
        self._cache = store.cache
        # A stored ledger can hold more than its source, so their versions differ though nothing is new.
        # This has the source's version and the history's after they were joined, by key.
        joined = store.cache.load(_JOINED_VERSIONS, dict[str, tuple[int, int]]) if self.can_add else None
        self._joined_versions = joined or {}
        self._until = until
        self._changed: set[str] = set()
        self._loaded_since = math.inf if only is None else -math.inf
        self._note_manifests(history.manifests_of(only or ()))

    @property
    def problems(self) -> dict[str, str]:
        """What is wrong with the history, by its path."""
        history, count = self._history, len(self._history.damaged)
        why = history.problem
        if count and not why:
            why = (
                f"{count:,} damaged {'session' if count == 1 else 'sessions'}, which `ctxwatch doctor` names"
            )
        return {history.path: why} if history.path and why else {}

    def were_readable(self, keys: Iterable[str]) -> bool:
        """Tell whether the history has met no error or damage in reading these ledgers."""
        return not self._history.problem and self._history.damaged.isdisjoint(keys)

    def load_since(self, active_since: float) -> None:
        """Load the manifests of the ledgers that were active at that time or later."""
        if active_since < self._loaded_since:
            self._loaded_since = active_since
            self._note_manifests(self._history.manifests(active_since))

    def load_all(self) -> None:
        """Load every manifest, each checked against its checksum."""
        if self._loaded_since > -math.inf:
            self._loaded_since = -math.inf
            self._note_manifests(self._history.checked_manifests())

    def catch_up(self) -> None:
        """Load the decisions on copied calls again, if another process has written to the history."""
        if (changes := self._history.changes_by_others()) != self.changes_by_others:
            self.changes_by_others = changes
            self._note_copies(self._history.stored_copies())

    def take_changed(self) -> set[str]:
        """Return the keys whose manifest or stored copies have changed since this was last asked."""
        changed, self._changed = self._changed, set()
        return changed

    def latest(
        self,
        by: Literal["last_at", "compacted_at"],
        count: int,
        subagents: bool = False,
        imported: bool = False,
    ) -> list[Manifest]:
        """Return the latest manifests of the whole history, whether or not they have been loaded."""
        return list(filter(_has_known_agent, self._history.latest(by, count, subagents, imported)))

    def every_manifest(self) -> list[Manifest]:
        return [
            manifest for manifest in self._history.manifests(-math.inf).values() if _has_known_agent(manifest)
        ]

    def ledger(self, key: str) -> Ledger | None:
        ledger = self._history.ledger(key)
        return ledger and ledger.until(self._until)

    def needs_storing(self, manifest: Manifest) -> bool:
        """Tell whether a ledger may hold something that the history does not, and may be stored."""
        if not self.can_add or self.is_forgotten(manifest.info):
            return False
        stored = self.manifests.get(key := manifest.info.key)
        if stored is None or key in self._history.damaged:
            return True
        versions = manifest.version, stored.version
        return stored.version != manifest.version and self._joined_versions.get(key) != versions

    def add(self, packed: Sequence[tuple[Manifest, bytes]], readings: Sequence[PlanReading] = ()) -> None:
        """Store packed ledgers and plan readings in the history."""
        if not (packed or readings):
            return
        stored = self._history.add(packed, readings) or {}
        self._note_manifests(stored)
        added = ((manifest.info.key, manifest.version) for manifest, _ in packed)
        joined = {
            key: (version, stored[key].version)
            for key, version in added
            if key in stored and stored[key].version != version
        }
        if joined:
            self._joined_versions |= joined
            self._cache.save(_JOINED_VERSIONS, self._joined_versions)

    def add_copies(self, stored_copies: dict[str, StoredCopies]) -> None:
        self._history.add_copies(stored_copies)
        self._note_copies(stored_copies)

    def is_forgotten(self, info: LedgerInfo) -> bool:
        return bool(self.forgotten) and forgotten_at(info, self.forgotten) is not None

    def is_hidden(self, info: LedgerInfo) -> bool:
        """Tell whether a session was forgotten and has not been used since.

        A forgotten session returns to the monitor, though never to the history, if it is used again.
        """
        return bool(self.forgotten) and (forgotten_at(info, self.forgotten) or -1) >= info.last_at

    def _note_manifests(self, manifests: dict[str, Manifest]) -> None:
        for key, manifest in manifests.items():
            if not _has_known_agent(manifest):
                self.unknown_agents[key] = manifest.info.agent
            elif manifest.info.first_at <= self._until and manifest != self.manifests.get(key):
                self.manifests[key] = manifest
                self._changed.add(key)

    def _note_copies(self, stored_copies: dict[str, StoredCopies]) -> None:
        self._changed.update(
            key for key, copies in stored_copies.items() if copies != self.stored_copies.get(key)
        )
        self.stored_copies |= stored_copies


def _has_known_agent(manifest: Manifest) -> bool:
    return manifest.info.agent in AGENTS
