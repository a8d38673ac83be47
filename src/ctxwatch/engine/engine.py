"""Files in, snapshot out. Every front end that shows sessions gets them here."""

import math
import time
from collections.abc import Iterable
from queue import SimpleQueue

from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.appraiser import Appraiser
from ctxwatch.engine.family import Family
from ctxwatch.engine.library import Library, Selection
from ctxwatch.engine.limits import current_limits, left_limits
from ctxwatch.engine.overlap import Overlap
from ctxwatch.engine.track import SAVE_EVERY_BYTES
from ctxwatch.ledger.dialect import Client
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Progress, Session, Snapshot
from ctxwatch.system.store import Store

SLICE_SECONDS = 0.1
# Change hints get lost, so the folders are also listed again, as often as this share of a core allows.
_RESCAN_SHARE = 0.003
_RESCAN_SECONDS = (2.0, 60.0)


class Engine:
    """One thread may poll while another calls `hint` and `set_floor`."""

    def __init__(self, catalog: Catalog, settings: Settings, store: Store | None = None) -> None:
        self.catalog = catalog
        self._settings = settings
        self._store = store
        self._library = Library(catalog, store)
        self._appraiser = Appraiser(settings)
        self._overlap = Overlap()
        self._floors: dict[str, int] = {}
        self._hints: SimpleQueue[str] = SimpleQueue()
        self._rescan_at = -math.inf
        self._polled_at = 0.0
        self._running: frozenset[str] = frozenset()

    def hint(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._hints.put(path)

    def set_floor(self, path: str, floor: int | None) -> None:
        others = {other: tokens for other, tokens in self._floors.items() if other != path}
        self._floors = others | {path: floor} if floor else others

    def rescan(self) -> None:
        """Have the next poll list the folders again."""
        self._rescan_at = -math.inf

    def poll(self, now: float, until: float = math.inf) -> Snapshot:
        """Read for one slice of time. With an `until`, later lines and running clients are ignored."""
        scanned = self._scan_if_due(now)
        clients = self._clients() if until == math.inf else {}
        selection = Selection(now - self._settings.since, frozenset(clients), until)
        if scanned or selection.running != self._running:
            self._library.choose(selection)
        self._running = selection.running
        families = self._library.read(selection, time.monotonic() + SLICE_SECONDS)
        worth_showing = [family for family in families if self._has_content(family)]
        sessions = self._appraiser.sessions(worth_showing, clients, self._floors, now)
        self.save(after_bytes=SAVE_EVERY_BYTES)

        limits = [limit for family in worth_showing for limit in family.main.ledger.limits]
        if self._store and until == math.inf:
            limits += left_limits(self._store)
        return Snapshot(
            at=now,
            pain=self._settings.thresholds.pain,
            sessions=tuple(sorted(sessions, key=lambda session: (-session.last_active_at, session.path))),
            cost_usd=self._total(sessions),
            priced_as=self._settings.as_model,
            limits=current_limits(limits, now),
            searched=self.catalog.searched,
            older_files=self._older_files(),
            skipped_lines=sum(track.heading.skipped_lines for family in families for track in family.tracks),
            problems=self._problems(),
            loading=self._progress(),
        )

    def save(self, after_bytes: int = 0) -> None:
        for track in self._library.tracks.values():
            track.save(after_bytes)

    def _scan_if_due(self, now: float) -> bool:
        hinted = {self._hints.get() for _ in range(self._hints.qsize())}
        news = any(self.catalog.would_list(path) for path in hinted - self._library.tracks.keys())
        jumped, self._polled_at = now < self._polled_at, now
        if not news and not jumped and time.monotonic() < self._rescan_at:
            return False
        started = time.thread_time()
        self.catalog.scan()
        affordable = (time.thread_time() - started) / _RESCAN_SHARE
        soonest, latest = _RESCAN_SECONDS
        self._rescan_at = time.monotonic() + min(max(soonest, affordable), latest)
        return True

    def _clients(self) -> dict[str, Client]:
        return {
            key: client for agent, home in self.catalog.homes for key, client in agent.clients(home).items()
        }

    def _has_content(self, family: Family) -> bool:
        if any(len(track.ledger.calls) for track in family.tracks):
            return True
        heading = family.main.heading
        return heading.first_at > 0 and (
            family.main.path in self.catalog.files or heading.id in self._running
        )

    def _total(self, sessions: list[Session]) -> float | None:
        costs = [session.cost_usd for session in sessions if session.cost_usd is not None]
        if sessions and not costs:
            return None
        mains = [self._library.tracks[session.path] for session in sessions]
        return sum(costs) - self._overlap.counted_twice_usd(mains, self._settings.terms_for(""))

    def _older_files(self) -> int:
        """Only the empty screen mentions these, so they are not counted otherwise."""
        if self._library.tracks:
            return 0
        return sum(
            source.stamp.size > 0 and not source.helper_only for source in self.catalog.sources.values()
        )

    def _problems(self) -> tuple[str, ...]:
        tracks = self._library.tracks.values()
        unreadable = {track.path: track.problem for track in tracks if track.problem and not track.is_gone}
        return self.catalog.problems_with(unreadable)

    def _progress(self) -> Progress | None:
        loading = [track.tail for track in self._library.tracks.values() if track.is_loading]
        if not loading:
            return None
        done = sum(track.tail.bookmark.offset for track in self._library.tracks.values())
        return Progress(done, done + sum(tail.unread_bytes for tail in loading))
