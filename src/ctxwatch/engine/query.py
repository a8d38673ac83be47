"""Adds up past sessions for `report`, `history`, `why` and `tune`, from cached summaries where it can."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.access import LedgerAccess, pricing_alone
from ctxwatch.engine.index import SessionBundle, cache_key_of
from ctxwatch.engine.results import CachedResults, SavedResult, saved_result
from ctxwatch.engine.sync import ItemsOf, Sync
from ctxwatch.ledger.ledger import Ledger, LedgerInfo
from ctxwatch.ledger.manifest import Manifest
from ctxwatch.ledger.ownership import Copies
from ctxwatch.levers.registry import measure_levers
from ctxwatch.past.lookup import Filters, ProjectFolder, in_project, narrowed
from ctxwatch.past.pull_requests import PullRequestIndex
from ctxwatch.past.sessions import Past, PastSession
from ctxwatch.past.summary import Summary, summarise
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Progress
from ctxwatch.store.history import forgotten_at
from ctxwatch.store.store import Store
from ctxwatch.system.repositories import remote_of, repository_of

T = TypeVar("T")
_Trim = Callable[[Summary], Summary]
_LEDGERS_BETWEEN_PROGRESS = 200
_SKIPS_NAMED = "skipped lines named"


class Query(LedgerAccess):
    """Answers questions about past sessions. Call `sync` once, then ask for any number of selections."""

    def __init__(
        self, catalog: Catalog, store: Store, settings: Settings, bundle: SessionBundle | None = None
    ) -> None:
        super().__init__(catalog, settings, store, bundle)
        self._may_fork = self._has_forked = False
        self._whole_summaries: dict[tuple[str, bool], Summary] = {}  # by ledger and `as_used`, until a sync
        self._cuts: dict[str, tuple[float, ...]] = {}  # by ledger, where its slices are divided; until a sync

    def sync(
        self,
        progress: Callable[[Progress], None] = lambda _: None,
        parallel: bool = True,
        items_of: ItemsOf | None = None,
    ) -> None:
        """Read every source that has changed. `parallel` allows worker processes."""
        self._may_fork, self._whole_summaries, self._cuts = parallel, {}, {}
        self._has_forked = Sync(self, parallel, progress, derive=self._results_alone, items_of=items_of).run()
        self.ledgers.settle_ownership()
        self.index.refresh()
        if self.until == math.inf:
            self.projects.save()

    def check_history(self) -> None:
        """Find every damaged ledger, and store again those that still have a transcript."""
        self.store.history.find_damage()
        if self.store.history.damaged:
            self.sync()

    def note_import(self) -> None:
        """Have the projects named again after an import, whose projects can clash with local names."""
        self.projects.drop_saved()

    def session_ids(self) -> list[str]:
        return [self.index.infos[session].id for session in self.index.families]

    def opened(self, key: str) -> tuple[Ledger, Copies, Pricing]:
        """Open a ledger, and return it with its copied calls and its pricing."""
        ledger = self.ledgers.open(key)
        return ledger, self.ledgers.copies(key, ledger), self.pricing(key)

    @property
    def _can_reopen_store(self) -> bool:
        """The store is closed for a fork, and a history that is known to be damaged is not opened again."""
        return self.store.history.problem is None

    def results(self, shape: type[T], compute: Callable[[str], T]) -> CachedResults[T]:
        return CachedResults(self, shape, compute, may_fork=self._may_fork and self._can_reopen_store)

    def in_background(self, work: Callable[[], T]) -> AbstractContextManager[Callable[[], T]]:
        """Yield a function that returns `work`'s result. After a large sync, another core works on it."""
        if not (self._has_forked and self._can_reopen_store):
            return nullcontext(work)
        from ctxwatch.system.parallel import in_background

        self.store.close()  # a worker must open connections of its own
        return in_background(work)

    def ever_called(self, agent: str) -> set[str]:
        """Collect the tools, skills and servers that any of an agent's sessions has called, at any time."""
        names = {key: _called_name(key) for key, info in self.index.infos.items() if info.agent == agent}
        results = self.results(list[str], lambda key: self.ledgers.open(key).called)
        return {name for _, called in results.of(names) for name in called}

    def narrowed(self, period: Selection, filters: Filters, trim: _Trim | None = None) -> Selection:
        folder = self._folder_of(filters.project or "")
        return narrowed(period, filters, lambda: self.past(Selection(), trim=trim).sessions, folder)

    def in_project(self, sessions: list[PastSession], typed: str) -> list[PastSession]:
        return in_project(sessions, typed, self._folder_of(typed))

    def _folder_of(self, project: str) -> ProjectFolder:
        """Look at a project's folder. Its remote finds its other clones, but must not outrank a name."""
        if not os.path.isdir(project):
            return ProjectFolder()
        real = os.path.realpath(project)
        real = repository_of(real) or real
        roots = filter(os.path.isdir, {root for root, _ in self.index.checkouts()})
        same = frozenset(root for root in roots if os.path.samefile(root, real))
        return ProjectFolder(remote_of(real) if os.path.isabs(project) else "", same)

    def past(
        self,
        selection: Selection,
        named_files_whole: bool = False,
        trim: _Trim | None = None,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Past:
        """Return the summed sessions that a selection covers.

        With `named_files_whole`, a transcript that the user named is covered from its start. `trim` may drop
        from each summary what the caller has no use for, so that a year fits in memory.
        """
        infos, projects = self.index.infos, self.projects.names()
        families, selections, linked = {}, dict[str, Selection](), self._pull_requests()
        pull_requests = {}
        for session in self.index.in_scope():
            is_whole = named_files_whole and self.index.is_named(session)
            own_selection = replace(selection, since=0.0) if is_whole else selection
            if keys := self._selected_ledgers(session, own_selection):
                families[session] = keys
                selections |= dict.fromkeys(keys, own_selection)
                pull_requests[session] = found = linked.of(session, projects.get(infos[session].checkout, ""))
                self._cuts |= {key: cuts for key in keys if (cuts := found.cuts(infos[key]))}
        summaries = as_used = self._summaries(selections, not self.settings.as_model, trim, progress)
        if self.settings.as_model:
            as_used = self._summaries(selections, True, trim, progress)
        sessions = [
            PastSession(
                AGENTS[infos[session].agent].dialect,
                [infos[key] for key in keys],
                [summaries[key] for key in keys],
                [as_used[key] for key in keys],
                has_transcript=session in self.index.paths,
                project=projects.get(infos[session].checkout, ""),
                pull_requests=pull_requests[session],
            )
            for session, keys in families.items()
        ]
        is_all_time = not selection.since or (named_files_whole and not self.catalog.folders)
        return Past(
            sessions,
            at=self.settings.at or self.sources.now,
            since=None if is_all_time else selection.since,
            priced_as=self.settings.as_model,
            searched=self.catalog.searched,
            problems=self.sources.problems,
            skips_named=self.store.cache.load(_SKIPS_NAMED, dict[str, int]) or {},
        )

    def count_forgotten_in_use(self, period: Selection) -> int:
        """Count the forgotten sessions that were used again in a period, which `past` leaves out."""
        if not (forgotten := self.stored.forgotten):
            return 0

        def was_used(info: LedgerInfo) -> bool:
            at = forgotten_at(info, forgotten) or math.inf
            return at < min(info.last_at, period.until) and period.since <= info.last_at

        infos, families = self.index.infos, self.index.families
        return sum(any(was_used(infos[key]) for key in family) for family in families.values())

    def note_skips_named(self, past: Past) -> None:
        """Remember that the user has been shown which files have skipped lines."""
        named = {info.key: info.skipped_lines for info in past.infos if info.skipped_lines}
        self.store.cache.save(_SKIPS_NAMED, past.skips_named | named)

    def _pull_requests(self) -> PullRequestIndex:
        """Collect the pull requests of all time, since one can be opened after the period asked for."""
        infos, projects = self.index.infos, self.projects.names()
        linking = {key for key, info in infos.items() if info.pull_requests}
        sessions = (
            (projects.get(infos[session].checkout, ""), [infos[key] for key in family])
            for session, family in self.index.families.items()
            if not linking.isdisjoint(family) and not self.stored.is_forgotten(infos[session])
        )
        return PullRequestIndex(sessions, self.until)

    def _selected_ledgers(self, session: str, selection: Selection) -> list[str]:
        """List a session's ledgers that are not forgotten, or none if the session is not selected."""
        infos, family = self.index.infos, self.index.families[session]
        if self.stored.is_forgotten(infos[session]):
            return []
        if selection.sessions is not None and session not in selection.sessions:
            return []
        if all(infos[key].last_at < selection.since for key in family):
            return []
        return [key for key in family if not self.stored.is_forgotten(infos[key])]

    def _summaries(
        self,
        selections: dict[str, Selection],
        as_used: bool,
        trim: _Trim | None,
        progress: Callable[[float], None],
    ) -> dict[str, Summary]:
        summaries: dict[str, Summary] = {}
        for key, whole in self._summaries_of_all_calls(list(selections), as_used):
            if len(summaries) % _LEDGERS_BETWEEN_PROGRESS == 0:
                progress(len(summaries) / len(selections))
            if trim is None:
                self._whole_summaries[key, as_used] = whole
            summary = _narrowed(whole, selections[key]) or self._summarise(key, as_used, selections[key])
            summaries[key] = trim(summary) if trim else summary
        return summaries

    def _summaries_of_all_calls(self, keys: list[str], as_used: bool) -> Iterator[tuple[str, Summary]]:
        names = {}
        for key in keys:
            if known := self._whole_summaries.get((key, as_used)):
                yield key, known
            else:
                names[key] = _summary_name(key, self.pricing(key, as_used), self._cuts.get(key, ()))
        yield from self.results(Summary, lambda key: self._summarise(key, as_used, None)).of(names)

    def _summarise(self, key: str, as_used: bool, selection: Selection | None) -> Summary:
        ledger, pricing = self.ledgers.open(key), self.pricing(key, as_used)
        copies, cuts = self.ledgers.copies(key, ledger), self._cuts.get(key, ())
        return summarise(ledger, copies, pricing, selection, measure_levers, cuts)

    def _results_alone(self, ledger: Ledger, manifest: Manifest) -> dict[str, SavedResult]:
        """Compute a ledger's results while it is being read, as if there were no other ledger.

        Nearly every ledger has one source and shares no call. For any other, the saved cache key will not
        match, so the results are computed again.
        """
        info = manifest.info
        pricing, cache_key = pricing_alone(info, [manifest], self.settings), (cache_key_of([manifest], info),)
        linked = [("", [info])] if info.pull_requests else []
        cuts = PullRequestIndex(linked, self.until).of(info.key, "").cuts(info)
        summary = summarise(ledger, (), pricing, None, measure_levers, cuts)
        return {
            _summary_name(info.key, pricing, cuts): saved_result(cache_key, summary),
            _called_name(info.key): saved_result(cache_key, ledger.called),
        }


def _summary_name(key: str, pricing: Pricing, cuts: tuple[float, ...]) -> str:
    return f"summary {key} {pricing.fingerprint} {cuts}"


def _called_name(key: str) -> str:
    return f"called {key}"


def _narrowed(whole: Summary, selection: Selection) -> Summary | None:
    """Apply a selection to a ledger's summary, or return None if it takes only some of the calls.

    The ledger then has to be summed again.
    """
    named = [selection.takes_names(part.branch, part.model) for part in whole.slices]
    if not any(named) or whole.last_call_at < selection.since or selection.until < whole.first_call_at:
        return Summary(firings=whole.firings, compaction_calls=whole.compaction_calls)
    is_within = selection.since <= whole.first_call_at and whole.last_call_at <= selection.until
    return whole if is_within and all(named) else None
