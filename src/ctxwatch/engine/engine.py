"""Sources in, snapshot out. Every front end that shows sessions gets them here."""

import math
import time
from collections.abc import Collection, Iterable
from functools import partial
from queue import SimpleQueue
from threading import Lock
from typing import Self

from msgspec.structs import replace

from ctxwatch.agents.agent import Source
from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.days import start_of_day
from ctxwatch.economics.plans import LOOK_BACK_SECONDS
from ctxwatch.engine.index import Index, SessionBundle
from ctxwatch.engine.ledgers import Ledgers
from ctxwatch.engine.live import LiveSessions
from ctxwatch.engine.logins import login_of
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.other_sessions import OtherSessions
from ctxwatch.engine.plans import PlanReadings, PlanShares, measured_from
from ctxwatch.engine.projects import Projects
from ctxwatch.engine.runs import Days, Runs
from ctxwatch.engine.sessions import SessionFigures
from ctxwatch.engine.sources import Sources
from ctxwatch.engine.spending import SpanSpending
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.engine.threads import Threads
from ctxwatch.engine.visits import Visits
from ctxwatch.ledger.dialect import ClientProcess, StatusInput
from ctxwatch.rules.registry import limits_the_day
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Session, Snapshot
from ctxwatch.store.store import Store

SLICE_SECONDS = 0.1
SAVE_SECONDS = 20
# Change hints get lost, so the folders are also listed again, as often as this share of a core allows.
_RESCAN_SHARE = 0.002
_RESCAN_SECONDS = (2.0, 60.0)
_SWEEP_SECONDS = 1.0


class Engine:
    """Reads the live sessions' sources and makes snapshots.

    One thread may poll while another calls `hint`, `set_floor`, `bundle_of` and `visits.note`.
    """

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        store: Store | None = None,
        bundle: SessionBundle | None = None,
        with_stacks: bool = True,
    ) -> None:
        """Without `with_stacks` it is quicker, and cannot say what a context holds."""
        store, until = store or Store(), math.inf if settings.at is None else settings.at
        self.catalog = catalog
        self.store = store
        self._stored = stored = StoredLedgers(store, until, bundle.ledgers if bundle else None)
        self.sources = sources = Sources(catalog, store, stored, until)
        self.index = index = Index(catalog, sources, stored, bundle)
        self.ledgers = ledgers = Ledgers(index, sources, stored)
        other_sessions = OtherSessions(index, stored)
        self._settings = settings
        self._projects = Projects(catalog, index, stored, store.cache)
        self._live = LiveSessions(catalog, sources, stored, index, self._projects)
        self._threads = Threads(index, ledgers, stored, store.cache, with_stacks)
        spending = partial(SpanSpending, index, ledgers, self._threads, other_sessions, settings)
        self.run_spending = spending()
        self.runs = Runs(index, ledgers, self.run_spending, settings)
        self._figures = SessionFigures(
            index, ledgers, self._threads, other_sessions, self._projects, self.runs, settings
        )
        self.visits = Visits(store.cache)
        self._readings = PlanReadings(catalog)
        self._with_logins = Memo[Session]()
        # Shares and the day are of all that the machine spent, which a few named sessions cannot show.
        is_whole = bool(catalog.folders)
        self._shares = PlanShares(index, spending()) if is_whole and not store.is_frequent else None
        wants_day = is_whole and (limits_the_day(settings.guard) or not store.is_frequent)
        self.days = Days(index, spending(), settings.guard, catalog.is_default) if wants_day else None
        self._clients: dict[str, ClientProcess] = {}
        self._status_inputs: dict[str, StatusInput] = {}
        self._running_session: str | None = None
        self._polling = Lock()
        self._hints: SimpleQueue[str] = SimpleQueue()
        self._rescan_at = self._sweep_at = -math.inf
        self._save_at = time.monotonic() + SAVE_SECONDS

    @classmethod
    def on(cls, bundle: SessionBundle, settings: Settings, store: Store) -> Self:
        """Make an engine for sessions picked by id, whose transcripts may be gone."""
        return cls(Catalog(bundle.paths), settings, store, bundle)

    def hint(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._hints.put(path)

    def set_floor(self, key: str, floor: int | None) -> None:
        others = {other: tokens for other, tokens in self._figures.floors.items() if other != key}
        self._figures.floors = others | {key: floor} if floor else others

    def rescan(self) -> None:
        """Make the next poll list the folders again."""
        self._rescan_at = -math.inf

    def note_status_input(self, source: Source, status_input: StatusInput) -> None:
        """Record what a client gave its status line, and cache it for the monitor.

        This also marks the source's session as running.
        """
        self._running_session, self._status_inputs[source.path] = source.session, status_input
        self.store.cache.save(f"status {source.path}", status_input)

    def poll(self, now: float, until: float = math.inf) -> Snapshot:
        """Read for one slice of time, and return a snapshot.

        With an `until`, later calls and running clients are ignored.
        """
        with self._polling:
            return self._poll(now, until)

    def bundle_of(self, session: str) -> SessionBundle | None:
        """Return what it takes to open a session elsewhere, unless it has gone. It waits out a poll."""
        with self._polling:
            return self.index.bundle([session]) if session in self.index.families else None

    def _poll(self, now: float, until: float) -> Snapshot:
        paths = self._paths_to_check(now, until)
        homes = self.catalog.homes if until == math.inf else ()
        self._clients = {
            key: client
            for agent, home in homes
            for key, client in agent.clients(home, self._running_session).items()
        }
        if self._read(paths, now, until):
            self._load_status_inputs(until)
        snapshot = self.snapshot(now, until)
        if time.monotonic() >= self._save_at:
            self.save()
        return snapshot

    def read_all(self, now: float, deadline: float) -> list[str] | None:
        """Read without making any figures, and return the sessions' keys. None means that time ran out.

        One slice is always read: on a crowded machine, starting up can take until the deadline.
        """
        while True:
            self._read(self._paths_to_check(now, math.inf), now, math.inf)
            if not self.sources.loading:
                self._load_status_inputs(math.inf)
                return self._live.sessions
            if time.monotonic() >= deadline:
                return None

    def snapshot(self, now: float, until: float = math.inf) -> Snapshot:
        """Make a snapshot from what has been read so far."""
        live, infos = self._live, self.index.infos
        shown = {key: live.is_loading(key) for key in live.sessions if self._has_content(key)}
        self._figures.stops = stops = self.store.guard.latest_stops(now) if until == math.inf else {}
        self.visits.save()
        self._figures.visits = self.visits.latest
        sessions = list(map(self._with_login, self._figures.sessions(shown, self._clients, now, until)))
        self._with_logins.keep_only(shown)
        self._update_readings(now, until)
        if self._shares and not self.sources.loading:
            sessions = self._shares.added_to(sessions, self._readings.measured(now), until)
        return Snapshot(
            at=now,
            pain=self._settings.alert_levels.pain,
            sessions=tuple(sorted(sessions, key=lambda session: (-session.last_active_at, session.path))),
            cost_usd=_total(sessions),
            priced_as=self._settings.as_model,
            limits=self._readings.plans(now),
            searched=self.catalog.searched,
            older_files=0 if live.sessions else self._older_files(),
            skipped_lines=sum([infos[key].skipped_lines for key in live.ledgers]),
            problems=self.sources.problems,
            loading=live.progress,
            day=self.days.today(now, until) if self.days and not self.sources.loading else None,
            stops=tuple(stops.values()),
        )

    def depends_on(self) -> list[str]:
        """List the files and folders in which a change could alter the snapshot."""
        homes = (path for agent, home in self.catalog.homes for path in agent.state_files(home))
        infos = [self.index.infos[key] for key in self._live.sessions]
        settings = (path for info in infos for path in AGENTS[info.agent].status_line_files(info.cwd))
        return [
            self.store.guard.folder,
            *settings,
            *self.catalog.files,
            *self.catalog.listed,
            *self.sources.readers,
            *homes,
        ]

    def save(self) -> None:
        self.visits.save()
        self._threads.save()
        self._projects.save()
        self.sources.keep(self.sources.readers.values())
        if not self.sources.loading:
            self.ledgers.settle_ownership()
        self._save_at = time.monotonic() + SAVE_SECONDS

    def _paths_to_check(self, now: float, until: float) -> Collection[str]:
        """Return the open sources that were hinted at, or all of them with no hint and once a second."""
        self.sources.now = now if until == math.inf else time.time()
        hinted, readers = {self._hints.get() for _ in range(self._hints.qsize())}, self.sources.readers
        has_news = any(self.catalog.would_list(path) for path in hinted if path not in readers)
        if has_news or time.monotonic() >= self._rescan_at:
            self._scan(now)
        elif time.monotonic() < self._sweep_at and (paths := [path for path in hinted if path in readers]):
            return paths
        self._sweep_at = time.monotonic() + _SWEEP_SECONDS
        return list(readers)

    def _read(self, paths: Collection[str], now: float, until: float) -> bool:
        """Read for one slice of time, and return whether a ledger changed."""
        live, running = self._live, frozenset(self._clients)
        since, deadline = now - self._settings.since, time.monotonic() + SLICE_SECONDS
        has_changed = live.read(paths, since, running, deadline)
        self._update_readings(now, until)
        starts = [measured_from(series) for series in self._readings.measured(now)] if self._shares else []
        if live.also_know(min([start_of_day(now) if self.days else math.inf, *starts])):
            has_changed = live.read((), since, running, deadline)
        return has_changed

    def _scan(self, now: float) -> None:
        started = time.thread_time()
        self.sources.scan()
        self._stored.catch_up()
        self._projects.load()
        self.visits.load()
        self._live.reconsider()
        self._figures.refresh()
        self._readings.take_stored(self.store.readings(now - LOOK_BACK_SECONDS))
        soonest, latest = _RESCAN_SECONDS
        affordable = (time.thread_time() - started) / _RESCAN_SHARE
        self._rescan_at = time.monotonic() + min(max(soonest, affordable), latest)

    def _update_readings(self, now: float, until: float) -> None:
        self._readings.update(list(self.sources.readings.values()), now, until)

    def _with_login(self, session: Session) -> Session:
        login = login_of(self.index.infos[session.key])
        return self._with_logins.get(session.key, (session, login), partial(replace, session, login=login))

    def _load_status_inputs(self, until: float) -> None:
        """Load the latest status line input of each live session."""
        paths = {key: self.index.infos[key].path for key in self._live.sessions}
        saved = self.store.cache.load_many([f"status {path}" for path in paths.values()], StatusInput)
        latest = {
            key: self._status_inputs.get(path) or saved.get(f"status {path}") for key, path in paths.items()
        }
        self._figures.status_input = {
            key: status_input
            for key, status_input in latest.items()
            if status_input and status_input.at <= until
        }

    def _has_content(self, session: str) -> bool:
        index, info = self.index, self.index.infos[session]
        return index.has_calls(session) or (
            info.first_at > 0 and (index.is_named(session) or info.id in self._clients)
        )

    def _older_files(self) -> int:
        return sum(
            source.stamp.size > 0 and not source.subagents_only for source in self.catalog.sources.values()
        )


def _total(sessions: list[Session]) -> float | None:
    costs = [session.cost_usd for session in sessions if session.cost_usd is not None]
    return sum(costs, 0.0) if costs or not sessions else None
