"""Queries over the past. Each ledger is summed once, and again only if it or the pricing change."""

import math
import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.index import Index, SessionBundle, cache_key_of
from ctxwatch.engine.ledgers import Ledgers
from ctxwatch.engine.limits import Limits
from ctxwatch.engine.other_sessions import OtherSessions
from ctxwatch.engine.pricing import pricing_alone, pricing_of
from ctxwatch.engine.projects import Projects
from ctxwatch.engine.sources import Sources
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.engine.sync import Sync
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.manifest import Manifest
from ctxwatch.ledger.ownership import Copies
from ctxwatch.levers.registry import replay_levers
from ctxwatch.past.lookup import Filters, in_project, narrowed
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.past.summary import Summary, summarise
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Progress
from ctxwatch.store.store import Store
from ctxwatch.system.repositories import remote_of

T = TypeVar("T")
LEDGERS_AT_ONCE = 200
_Saved = tuple[tuple[int, ...], Summary]  # with the ledger's cache key
_Keep = Callable[[Summary], Summary]


def _whole(summary: Summary) -> Summary:
    return summary


class Query:
    """Adds up past sessions. Call `sync` once, then ask for as many selections as you like."""

    def __init__(
        self, catalog: Catalog, store: Store, settings: Settings, bundle: SessionBundle | None = None
    ) -> None:
        self._until = math.inf if settings.at is None else settings.at
        self.catalog = catalog
        self.store = store
        self.stored = StoredLedgers(store, self._until, bundle.ledgers if bundle else None)
        self.sources = Sources(catalog, store, self.stored, self._until)
        self.index = Index(catalog, self.sources, self.stored, bundle)
        self.ledgers = Ledgers(self.index, self.sources, self.stored)
        self._other_sessions = OtherSessions(self.index, self.stored)
        self._projects = Projects(catalog, self.index, self.stored, store.cache)
        self._cache = store.cache
        self.settings = settings
        self.may_fork = False
        self._wholes: dict[tuple[str, str | None], Summary] = {}  # by ledger and `as_model`, until a sync

    def sync(self, progress: Callable[[Progress], None] = lambda _: None, parallel: bool = True) -> None:
        """Read every source that has changed.

        `parallel` forks, so it is only for a process that has no other threads.
        """
        self.may_fork, self._wholes = parallel, {}
        parts = self.catalog, self.sources, self.stored, self.index, self._cache
        Sync(*parts, self._summarise_alone, progress, parallel).run()
        self.ledgers.settle_ownership()
        self.index.refresh()
        if self._until == math.inf:
            self._projects.save()

    def check_history(self) -> None:
        """Finds every damaged ledger. Those that still have a transcript are stored again."""
        self.store.history.find_damage()
        if self.store.history.damaged:
            self.sync()

    def note_import(self) -> None:
        """Have the projects named anew, since other machines' projects can change the names of this one's."""
        self._projects.unlist()

    def session_ids(self) -> list[str]:
        return [self.index.infos[session].id for session in self.index.families]

    def opened(self, session: str) -> list[tuple[Ledger, Copies, Pricing]]:
        """Open a session's ledgers, the main one first, each with its copies and its pricing."""
        ledgers = {key: self.ledgers.open(key) for key in self.index.families[session]}
        return [
            (ledger, self.ledgers.copies(key, ledger), self.pricing(key)) for key, ledger in ledgers.items()
        ]

    def pricing(self, key: str) -> Pricing:
        return pricing_of(key, self.index, self._other_sessions, self.settings)

    def can_cache(self, key: str) -> bool:
        """Tell whether a ledger is read whole, so that results made from it can be cached."""
        is_cut_short = self.index.infos[key].last_at > self._until
        return not is_cut_short and self.stored.is_whole(self.index.deciding_ledgers(key))

    def cached(self, names: Mapping[str, str], shape: type[tuple[tuple[int, ...], T]]) -> dict[str, T]:
        """Load each ledger's value from under its name, unless the ledger has changed since it was saved."""
        saved, cache_key = self._cache.load_many(names.values(), shape), self.index.cache_key
        return {
            key: saved[name][1]
            for key, name in names.items()
            if name in saved and saved[name][0] == cache_key(key)
        }

    def limits(self) -> Limits:
        return Limits(self._other_sessions, self.settings, self._until)

    def narrowed(self, period: Selection, filters: Filters, keep: _Keep = _whole) -> Selection:
        remote = _remote_at(filters.project or "")
        return narrowed(period, filters, lambda: self.past(Selection(), keep=keep).sessions, remote)

    def in_project(self, sessions: list[PastSession], typed: str) -> list[PastSession]:
        return in_project(sessions, typed, _remote_at(typed))

    def past(
        self,
        selection: Selection,
        named_files_whole: bool = False,
        keep: _Keep = _whole,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Past:
        """Return the summed sessions that a selection covers.

        `keep` may drop what the caller has no use for, so that a year fits in memory.
        """
        index, settings = self.index, self.settings
        named = {root for root in index.in_scope() if named_files_whole and index.is_named(root)}
        families = {
            root: [key for key in index.families[root] if not self.stored.is_forgotten(index.infos[key])]
            for root in index.in_scope()
            if not self.stored.is_forgotten(index.infos[root])
            and (selection.sessions is None or root in selection.sessions)
            and (
                root in named
                or any(index.infos[key].last_at >= selection.since for key in index.families[root])
            )
        }
        choices = {
            key: replace(selection, since=0.0) if root in named else selection
            for root, keys in families.items()
            for key in keys
        }
        summaries, as_used, ledgers = dict[str, Summary](), dict[str, Summary](), list(choices)
        for start in range(0, len(ledgers), LEDGERS_AT_ONCE):
            progress(start / len(ledgers))
            batch = {key: choices[key] for key in ledgers[start : start + LEDGERS_AT_ONCE]}
            summaries |= {
                key: keep(summary) for key, summary in self._summaries(batch, settings.as_model).items()
            }
            if settings.as_model:
                as_used |= {key: keep(summary) for key, summary in self._summaries(batch, None).items()}
            self._cache.flush()
            if keep is not _whole:
                self._wholes.clear()
        as_used = as_used or summaries
        projects = self._projects.names()
        sessions = [
            PastSession(
                AGENTS[index.infos[root].agent].dialect,
                [index.infos[key] for key in keys],
                [summaries[key] for key in keys],
                [as_used[key] for key in keys],
                has_transcript=root in index.paths,
                project=projects.get(index.infos[root].checkout, ""),
            )
            for root, keys in families.items()
        ]
        whole = not selection.since or (named_files_whole and not self.catalog.folders)
        return Past(
            sessions,
            at=settings.at or self.sources.now,
            since=None if whole else selection.since,
            priced_as=settings.as_model,
            searched=self.catalog.searched,
            problems=self.sources.problems,
        )

    def _summaries(self, choices: dict[str, Selection], as_model: str | None) -> dict[str, Summary]:
        index, settings = self.index, replace(self.settings, as_model=as_model)
        pricing = cache(lambda key: pricing_of(key, index, self._other_sessions, settings))
        names = {key: _saved_as(key, pricing(key)) for key in choices if (key, as_model) not in self._wholes}
        saved = self.cached(names, tuple[tuple[int, ...], Summary])
        for key, name in names.items():
            whole = saved.get(key)
            if whole is None or index.infos[key].last_at > self._until:
                whole = self._summarise(key, pricing(key), None)
                if self.can_cache(key):
                    self._cache.save(name, (index.cache_key(key), whole))
            self._wholes[key, as_model] = whole
        return {
            key: _narrowed(self._wholes[key, as_model], selection)
            or self._summarise(key, pricing(key), selection)
            for key, selection in choices.items()
        }

    def _summarise(self, key: str, pricing: Pricing, selection: Selection | None) -> Summary:
        ledger = self.ledgers.open(key)
        return summarise(ledger, self.ledgers.copies(key, ledger), pricing, selection, replay_levers)

    def _summarise_alone(self, ledger: Ledger, manifest: Manifest) -> tuple[str, _Saved]:
        """Sum a ledger as if there were no other, for the cache.

        Nearly every ledger has one source and no rival. For the others, the cache key will not match.
        """
        info = manifest.info
        pricing = pricing_alone(info, [manifest], self.settings)
        return _saved_as(info.key, pricing), (
            (cache_key_of([manifest], info),),
            summarise(ledger, (), pricing, None, replay_levers),
        )


def _remote_at(project: str) -> str:
    """Return the remote of a project that is given by its folder, since it is also known by that."""
    return remote_of(project) if os.path.isabs(project) else ""


def _saved_as(key: str, pricing: Pricing) -> str:
    return f"summary {key} {pricing.fingerprint}"


def _narrowed(whole: Summary, selection: Selection) -> Summary | None:
    """Apply a selection to a ledger's summary, or return None if it splits the ledger.

    The ledger then has to be summed again.
    """
    named = [selection.takes_names(part.branch, part.model) for part in whole.slices]
    if not any(named) or whole.last_call_at < selection.since or selection.until < whole.first_call_at:
        return Summary(firings=whole.firings, compaction_calls=whole.compaction_calls)
    is_within = selection.since <= whole.first_call_at and whole.last_call_at <= selection.until
    return whole if is_within and all(named) else None
