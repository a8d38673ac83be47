"""Sources in, snapshot out. Every front end that shows sessions gets them here."""

import math
import time
from collections.abc import Iterable
from functools import partial
from queue import SimpleQueue
from typing import Self

from ctxwatch.agents.agent import Source
from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.registry import AGENTS
from ctxwatch.engine.allowances import Allowances
from ctxwatch.engine.appraiser import Appraiser
from ctxwatch.engine.books import Books, Focus
from ctxwatch.engine.live import Live
from ctxwatch.ledger.dialect import Client, Told
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Session, Snapshot
from ctxwatch.store.store import Store

SLICE_SECONDS = 0.1
SAVE_SECONDS = 20
# Change hints get lost, so the folders are also listed again, as often as this share of a core allows.
_RESCAN_SHARE = 0.002
_RESCAN_SECONDS = (2.0, 60.0)


class Engine:
    """One thread may poll while another calls `hint` and `set_floor`."""

    def __init__(
        self, catalog: Catalog, settings: Settings, store: Store | None = None, focus: Focus | None = None
    ) -> None:
        self.catalog = catalog
        self.books = Books(catalog, store or Store(), settings.at, focus)
        self._settings = settings
        self._live = Live(self.books)
        self._appraiser = Appraiser(self.books, settings)
        self._clients: dict[str, Client] = {}
        self._allowances = Allowances(self.books, settings)
        self._with_shares = not self.books.store.is_frequent
        self._told: dict[str, Told] = {}
        self._running_session: str | None = None
        self._hints: SimpleQueue[str] = SimpleQueue()
        self._rescan_at = -math.inf
        self._save_at = time.monotonic() + SAVE_SECONDS

    @classmethod
    def on(cls, focus: Focus, settings: Settings, store: Store) -> Self:
        """For sessions picked by id, whose transcripts may be gone."""
        return cls(Catalog(focus.paths), settings, store, focus)

    def hint(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._hints.put(path)

    def set_floor(self, key: str, floor: int | None) -> None:
        others = {other: tokens for other, tokens in self._appraiser.floors.items() if other != key}
        self._appraiser.floors = others | {key: floor} if floor else others

    def rescan(self) -> None:
        """Have the next poll list the folders again."""
        self._rescan_at = -math.inf

    def tell(self, source: Source, told: Told) -> None:
        """For the status line. The source's session is running, and the monitor is to hear the same."""
        self._running_session, self._told[source.path] = source.session, told
        self.books.store.cache.save(f"told {source.path}", told)

    def poll(self, now: float, until: float = math.inf) -> Snapshot:
        """Read for one slice of time. With an `until`, later calls and running clients are ignored."""
        is_present, live = until == math.inf, self._live
        self.books.shelf.now = now if is_present else time.time()
        is_scan_due = self._is_scan_due()
        if is_scan_due:
            self._scan(now)
        homes = self.catalog.homes if is_present else ()
        self._clients = {
            key: client
            for agent, home in homes
            for key, client in agent.clients(home, self._running_session).items()
        }
        read = partial(
            live.read, now - self._settings.since, frozenset(self._clients), time.monotonic() + SLICE_SECONDS
        )
        edition = self.books.edition
        read()
        if self._with_shares and live.also_know(self._allowances.needs_sessions_since(now, until)):
            read()
        if is_scan_due or self.books.edition != edition:
            self._listen(until)
        snapshot = self.snapshot(now, until)
        if time.monotonic() >= self._save_at:
            self.save()
        return snapshot

    def snapshot(self, now: float, until: float = math.inf) -> Snapshot:
        """From what has been read so far."""
        books, live = self.books, self._live
        shown = {key: live.is_loading(key) for key in live.sessions if self._has_content(key)}
        sessions = self._appraiser.sessions(shown, self._clients, now, until)
        if self._with_shares and not live.progress:
            sessions = self._allowances.with_shares(sessions, now, until)
        return Snapshot(
            at=now,
            pain=self._settings.thresholds.pain,
            sessions=tuple(sorted(sessions, key=lambda session: (-session.last_active_at, session.path))),
            cost_usd=_total(sessions),
            priced_as=self._settings.as_model,
            limits=self._allowances.plans(now, until),
            searched=self.catalog.searched,
            older_files=0 if live.sessions else self._older_files(),
            skipped_lines=sum(
                books.headings[key].skipped_lines
                for session in live.sessions
                for key in books.families[session]
            ),
            problems=books.shelf.problems,
            loading=live.progress,
        )

    def depends_on(self) -> list[str]:
        """The files and folders in which a change could alter the snapshot."""
        homes = (path for agent, home in self.catalog.homes for path in agent.state_files(home))
        headings = [self.books.headings[key] for key in self._live.sessions]
        settings = (path for one in headings for path in AGENTS[one.agent].status_line_files(one.cwd))
        return [*settings, *self.catalog.files, *self.catalog.listed, *self.books.shelf.readers, *homes]

    def save(self) -> None:
        self._appraiser.save()
        self.books.shelf.keep(self.books.shelf.readers.values())
        if not self._live.progress:
            self.books.settle_ownership()
        self._save_at = time.monotonic() + SAVE_SECONDS

    def _listen(self, until: float) -> None:
        """Take in what the status lines of the live sessions were last told."""
        paths = {key: self.books.headings[key].path for key in self._live.sessions}
        saved = self.books.store.cache.load_many([f"told {path}" for path in paths.values()], Told)
        heard = {key: self._told.get(path) or saved.get(f"told {path}") for key, path in paths.items()}
        self._appraiser.told = {key: told for key, told in heard.items() if told and told.at <= until}

    def _scan(self, now: float) -> None:
        started = time.thread_time()
        self.books.scan()
        self._live.reconsider()
        self._allowances.reload(now)
        soonest, latest = _RESCAN_SECONDS
        affordable = (time.thread_time() - started) / _RESCAN_SHARE
        self._rescan_at = time.monotonic() + min(max(soonest, affordable), latest)

    def _is_scan_due(self) -> bool:
        hinted = {self._hints.get() for _ in range(self._hints.qsize())}
        news = any(self.catalog.would_list(path) for path in hinted - self.books.shelf.readers.keys())
        return news or time.monotonic() >= self._rescan_at

    def _has_content(self, session: str) -> bool:
        books, heading = self.books, self.books.headings[session]
        return books.has_calls(session) or (
            heading.first_at > 0 and (books.is_named(session) or heading.id in self._clients)
        )

    def _older_files(self) -> int:
        return sum(one.stamp.size > 0 and not one.helper_only for one in self.catalog.sources.values())


def _total(sessions: list[Session]) -> float | None:
    costs = [session.cost_usd for session in sessions if session.cost_usd is not None]
    return sum(costs, 0.0) if costs or not sessions else None
