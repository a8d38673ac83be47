"""Follows the live sessions for the monitor: each poll reads what is new, and returns a snapshot."""

import math
import time
from collections import deque
from collections.abc import Collection, Iterable
from threading import Lock
from typing import TYPE_CHECKING, Self

from ctxwatch.agents.agent import Source
from ctxwatch.agents.catalog import Catalog
from ctxwatch.economics.plans import LOOK_BACK_SECONDS
from ctxwatch.engine.detailed_sessions import DetailedFigures
from ctxwatch.engine.index import SessionBundle
from ctxwatch.engine.plans import PlanReadings, PlanShares, measured_from
from ctxwatch.engine.session_engine import SLICE_SECONDS, SessionEngine
from ctxwatch.engine.spending import SpanSpending
from ctxwatch.engine.sync import Sync, is_worth_forking
from ctxwatch.engine.visits import Visits
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Progress, Session, Snapshot
from ctxwatch.store.store import Store

if TYPE_CHECKING:
    from ctxwatch.engine.outcomes import Outcomes

SAVE_SECONDS = 20
# Change hints get lost, so the folders are also listed again, as often as this share of a core allows.
_RESCAN_SHARE = 0.002
_RESCAN_SECONDS = (2.0, 60.0)
_SWEEP_SECONDS = 1.0


class Engine(SessionEngine):
    """Makes snapshots of the live sessions in full detail, with plan usage and the day's total.

    One thread may poll while another calls `hint`, `set_floor`, `bundle_of` and `visits.note`, or
    sets `pinned`.
    """

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        store: Store | None = None,
        bundle: SessionBundle | None = None,
    ) -> None:
        super().__init__(catalog, settings, store or Store(), bundle, DetailedFigures)
        self.visits = Visits(self.store.cache)
        self.pinned: str | None = None  # an ended session that stays though visited, while it is being read
        self._outcomes: Outcomes | None = None
        self._is_catching_up = False
        self._readings = PlanReadings(catalog)
        # A session's share of a plan needs all of the machine's spending, not just that of named files.
        wants_shares = catalog.folders and not self.store.is_frequent
        self._shares = (
            PlanShares(self.index, SpanSpending(self, self._threads, "plan")) if wants_shares else None
        )
        self._polling = Lock()
        self._hints = deque[str]()
        self._rescan_at = self._sweep_at = -math.inf
        self._save_at = time.monotonic() + SAVE_SECONDS

    @classmethod
    def on(cls, bundle: SessionBundle, settings: Settings, store: Store) -> Self:
        """Make an engine for sessions picked by id, whose transcripts may be gone."""
        return cls(Catalog(bundle.paths), settings, store, bundle)

    def use_every_core(self) -> None:
        """Let a poll read a large backlog at once, in workers. The process must have no other thread."""
        self._live.read_backlog = self._read_on_every_core

    def recall_outcomes(self) -> None:
        """From now on, report how the last day's sessions ended, and keep those that need a visit.

        That takes all of the machine's sessions and the present time, so it does nothing without them.
        """
        from ctxwatch.engine.outcomes import Outcomes  # `--line` and `watch` have no use for it

        if self.catalog.folders and self.until == math.inf and not self._outcomes:
            self._outcomes = Outcomes(self, SpanSpending(self, self._threads, "outcome"), self.visits)

    def hint(self, paths: Iterable[str]) -> None:
        """Tell the next poll that these files may have changed."""
        for path in paths:
            self._hints.append(path)

    def set_floor(self, key: str, floor: int | None) -> None:
        others = {other: tokens for other, tokens in self._figures.floors.items() if other != key}
        self._figures.floors = others | {key: floor} if floor else others

    def rescan(self) -> None:
        """Make the next poll list the folders again."""
        self._rescan_at = -math.inf

    def poll(self, now: float, until: float = math.inf) -> Snapshot:
        """Read for one slice of time, and return a snapshot.

        With an `until`, later calls and running clients are ignored.
        """
        with self._polling:
            self._set_clock(now, until)
            paths = self._paths_to_check(now)
            self.find_clients(until)
            outcomes = self._outcomes  # another thread can set it, and the read must know of it
            has_changed = self._read(paths, now, until)
            if self._update_outcomes(outcomes, now, until) or has_changed:
                self._load_status_inputs(until)
            snapshot = self.snapshot(now, until)
            if time.monotonic() >= self._save_at:
                self.save()
            return snapshot

    def bundle_of(self, session: str) -> SessionBundle | None:
        """Return the bundle that opens a session in another engine, or None if the session has gone.

        It waits for any poll in progress.
        """
        with self._polling:
            return self.index.bundle([session]) if session in self.index.families else None

    def snapshot(self, now: float, until: float = math.inf) -> Snapshot:
        """Make a snapshot from what has been read so far."""
        self.visits.save()
        self._figures.visits = self.visits.latest
        sessions = self.sessions(now, until)
        self._update_readings(now, until)
        if self._shares and not self.sources.loading:
            sessions = self._shares.added_to(sessions, self._readings.measured(now), until)
        return Snapshot(
            at=now,
            pain=self.settings.alert_levels.pain,
            sessions=tuple(sorted(sessions, key=lambda session: (-session.last_active_at, session.path))),
            cost_usd=_total(sessions),
            priced_as=self.settings.as_model,
            limits=self._readings.plans(now),
            searched=self.catalog.searched,
            older_files=0 if self._live.sessions else self._older_files(),
            skipped_lines=sum([self.index.infos[key].skipped_lines for key in self._live.ledgers]),
            problems=self.sources.problems,
            loading=self._live.progress or self._catching_up(),
            day=self.days.today(now, until) if self.days and not self.sources.loading else None,
            stops=tuple(self._figures.stops.values()),
            outcomes=self._outcomes.latest if self._outcomes else (),
        )

    def save(self) -> None:
        self.visits.save()
        super().save()
        self._save_at = time.monotonic() + SAVE_SECONDS

    def _update_outcomes(self, outcomes: "Outcomes | None", now: float, until: float) -> bool:
        """Work on the outcomes for one slice of time, and return whether anything was read."""
        if outcomes is None or until != math.inf:
            return False
        self.visits.save()
        deadline, self._is_catching_up, has_read = time.monotonic() + SLICE_SECONDS, True, False
        while not self.sources.loading and (not has_read or time.monotonic() < deadline):
            needed_since = outcomes.needed_since(now)
            outcomes.update(now, self._live.ledgers, self._clients, self.store.guard.latest_stops(now))
            kept = (each.key for each in outcomes.latest if each.needs_visit or each.key == self.pinned)
            must_read = self._live.keep(frozenset(kept), outcomes.unread)
            if not must_read and outcomes.needed_since(now) >= needed_since:
                self._is_catching_up = False
                break
            self._read((), now, until)
            has_read = True
        return has_read

    def _catching_up(self) -> Progress | None:
        if self._outcomes and self._is_catching_up:
            return self._outcomes.progress or Progress(1, 1)
        return None

    def _paths_to_check(self, now: float) -> Collection[str]:
        """Return the open sources to check in this poll.

        These are the hinted ones, or all of them if there is no hint or a second has passed since all were
        checked.
        """
        hinted, readers = {self._hints.popleft() for _ in range(len(self._hints))}, self.sources.readers
        has_new_source = any(self.catalog.would_list(path) for path in hinted if path not in readers)
        if has_new_source or time.monotonic() >= self._rescan_at:
            self._scan(now)
        elif time.monotonic() < self._sweep_at and (paths := [path for path in hinted if path in readers]):
            return paths
        self._sweep_at = time.monotonic() + _SWEEP_SECONDS
        return list(readers)

    def _scan(self, now: float) -> None:
        started = time.thread_time()
        super()._scan(now)
        self.visits.load()
        self._readings.take_stored(self.store.readings(now - LOOK_BACK_SECONDS))
        soonest, latest = _RESCAN_SECONDS
        affordable = (time.thread_time() - started) / _RESCAN_SHARE
        self._rescan_at = time.monotonic() + min(max(soonest, affordable), latest)

    def _totals_begin_at(self, now: float, until: float) -> float:
        self._update_readings(now, until)
        windows = self._readings.measured(now) if self._shares else []
        recalled = self._outcomes.needed_since(now) if self._outcomes else math.inf
        return min([super()._totals_begin_at(now, until), recalled, *map(measured_from, windows)])

    def _read_on_every_core(self, unread: list[Source]) -> None:
        if len(unread) > 1 and is_worth_forking(unread):
            Sync(self, parallel=True, with_items=True).read(unread)

    def _update_readings(self, now: float, until: float) -> None:
        self._readings.update(list(self.sources.readings.values()), now, until)

    def _older_files(self) -> int:
        return sum(
            source.stamp.size > 0 and not source.subagents_only for source in self.catalog.sources.values()
        )


def _total(sessions: list[Session]) -> float | None:
    costs = [session.cost_usd for session in sessions if session.cost_usd is not None]
    return sum(costs, 0.0) if costs or not sessions else None
