"""Reads one source (a transcript or a client's database) as it grows, and notices if it is rewritten."""

import math
import os
from collections.abc import Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.agents.agent import Source
from ctxwatch.agents.cursor import Cursor, LaterRecord, Stamp
from ctxwatch.agents.registry import AGENTS, agent_of
from ctxwatch.engine.logins import login_at
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.manifest import Manifest, manifest_of
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.safe_text import valid_unicode
from ctxwatch.system.repositories import default_branch_of, remote_of, repository_of

SavedCursor = tuple[str, msgspec.Raw]  # an agent's name, and a cursor of that agent's type
_LITTLE_BYTES = 200_000


class SourceContents(Struct, array_like=True, frozen=True):
    """The manifests of the ledgers in a source. It is cached, so that an unchanged source is not opened."""

    stamp: Stamp | None  # the source's size and times when read; None if only its start was read
    manifests: dict[str, Manifest]  # by key
    latest: float = 0.0  # its greatest timestamp
    understood: bool = True  # some record was of a kind that its agent writes
    forgotten: tuple[str, ...] = ()  # the keys of forgotten sessions, whose manifests are left out
    good_until: float = math.inf  # after this, the source must be read again even if it is unchanged


class Reader:
    """Reads one source with its agent's cursor, and keeps a manifest for each ledger in it."""

    def __init__(self, source: Source, with_items: bool, saved: SavedCursor | None = None) -> None:
        self.source = source
        self.problem: OSError | None = None
        self.is_unsaved = False
        # By key: a version of the ledger in the history that is known to add nothing to this source's.
        self.covers_stored: dict[str, int] = {}
        self._agent = source.agent
        self._with_items = with_items
        self._ledgers: dict[str, Ledger] = {}
        self._manifests: dict[str, Manifest] = {}
        self._are_manifests_current = False
        self._changed: set[str] = set()
        self._dropped: list[Ledger] = []
        cursor = msgspec.msgpack.decode(saved[1], type=AGENTS[saved[0]].cursor) if saved else None
        if saved and cursor and (cursor.with_items or not with_items):
            self._agent, self.cursor = AGENTS[saved[0]], cursor
        else:
            self.cursor = self._new_cursor()
        self._resumed_at = self.cursor.offset

    @property
    def is_loading(self) -> bool:
        return self.problem is None and not self.cursor.finished and not self.cursor.held_back

    @property
    def has_gained_little(self) -> bool:
        """Whether so little is new that reading it again is quicker than saving a long session's cursor."""
        return 0 <= self.cursor.offset - self._resumed_at < min(_LITTLE_BYTES, self._resumed_at // 100)

    def is_overtaken_by(self, saved: SavedCursor | None) -> bool:
        """Tell whether `saved`, from another process, has read further than this reader."""
        theirs = Reader(self.source, self._with_items, saved).cursor.offset
        return theirs > self.cursor.offset and theirs != self._resumed_at

    @property
    def error_message(self) -> str | None:
        """Why the source cannot be read. It is None if the source is fine, or has simply gone."""
        if self.problem is None or isinstance(self.problem, FileNotFoundError):
            return None
        return self.problem.strerror or str(self.problem)

    @property
    def ledgers(self) -> dict[str, Ledger]:
        self._update_manifests()
        return self._ledgers

    @property
    def manifests(self) -> dict[str, Manifest]:
        """The manifests by key.

        The same dictionary is updated in place for as long as `take_changed` reports all its changes. A new
        dictionary means that any manifest may have changed or gone.
        """
        self._update_manifests()
        return self._manifests

    def readings(self, keys: Iterable[str]) -> list[PlanReading]:
        return [reading for key in keys for reading in self.ledgers[key].readings.values()]

    def contents(self) -> SourceContents:
        cursor = self.cursor
        stamp = cursor.stamp if cursor.finished else None
        good_until = min(cursor.reread_at, cursor.recheck_at)
        return SourceContents(stamp, self.manifests, cursor.latest, cursor.understood, good_until=good_until)

    def saved(self) -> SavedCursor:
        self._update_manifests()
        return self._agent.dialect.name, msgspec.Raw(msgspec.msgpack.encode(self.cursor))

    def advance(self, now: float, until: float, max_bytes: float) -> bool:
        """Read about `max_bytes` more, and return whether anything may have changed."""
        had_failed, self.problem = self.problem is not None, None
        try:
            stamp = self._agent.stamp(self.source.path, os.stat(self.source.path))
            cursor = self.cursor
            resumable = cursor.latest <= until and now <= cursor.reread_at
            at_rest = cursor.finished or (cursor.held_back and until == cursor.until)
            if (
                at_rest
                and resumable
                and stamp == cursor.stamp
                and now <= cursor.recheck_at
                and not had_failed
            ):
                return False
            if not (resumable and cursor.offset and self._read(stamp, now, until, max_bytes)):
                self._drop_ledgers()
                self._agent = agent_of(self.source)
                self.cursor, self.covers_stored = self._new_cursor(), {}
                self._read(stamp, now, until, max_bytes)
            self.is_unsaved = True
        except OSError as error:
            self.problem = error
            self._drop_ledgers()
            if had_failed:
                return False
        self._are_manifests_current = False
        return True

    def take_changed(self) -> set[str]:
        """Return the keys of the manifests that have changed since this was last asked."""
        self._update_manifests()
        changed, self._changed = self._changed, set()
        return changed

    def take_dropped(self) -> list[Ledger]:
        """Return the ledgers that the source held before `advance` found it rewritten or gone."""
        dropped, self._dropped = self._dropped, []
        return dropped

    def _drop_ledgers(self) -> None:
        self._dropped += self._ledgers.values()
        self._ledgers, self._manifests, self._changed = {}, {}, set()

    def _update_manifests(self) -> None:
        if self._are_manifests_current or self.problem:
            return
        changed, self._are_manifests_current = self.cursor.take_changed(), True
        if changed is None or not self._ledgers:
            changed, self._ledgers, self._manifests, self._changed = self.cursor.ledgers, {}, {}, set()
        for ledger in changed:
            info = ledger.info
            info.path = valid_unicode(self.source.path)
            info.repository = info.repository or valid_unicode(repository_of(info.cwd))
            info.remote = info.remote or valid_unicode(remote_of(info.repository))
            if info.pull_requests:
                info.default_branch = info.default_branch or valid_unicode(default_branch_of(info.repository))
            self._name_login(ledger)
            key = info.key
            self._ledgers[key], self._manifests[key] = ledger, manifest_of(ledger)
            self._changed.add(key)

    def _name_login(self, ledger: Ledger) -> None:
        """Set the login on a ledger's plan readings. Only the source's path shows which login it is."""
        login = login_at(self._agent, os.path.dirname(self.source.path)) if ledger.readings else ""
        for slot in [slot for slot, reading in ledger.readings.items() if reading.login != login]:
            named = replace(ledger.readings.pop(slot), login=login)
            ledger.readings[named.slot] = named

    def _new_cursor(self) -> Cursor:
        cursor = self._agent.cursor.start(self.source.path)
        cursor.with_items = self._with_items
        return cursor

    def _read(self, stamp: Stamp, now: float, until: float, max_bytes: float) -> bool:
        cursor = self.cursor
        previous, cursor.stamp = cursor.stamp, stamp
        cursor.now, cursor.until, cursor.finished, cursor.held_back = now, until, False, False
        try:
            if not cursor.read(self.source.path, previous, max_bytes):
                return False
        except LaterRecord:
            cursor.held_back = True
        return True
