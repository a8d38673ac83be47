"""Remembers what the user has looked at, and when they were at a monitor. Monitors share it in the cache."""

from collections import deque

from ctxwatch.snapshot import Visit
from ctxwatch.store.cache import Cache

_NAME, _KEYS, _LIST = "visits", "keys pressed", "away list seen"
_KEPT = 2_000
_KEPT_KEYS = 1_500  # over a day's, at one a minute


class Visits:
    """The user's latest visit to each session and to the list of outcomes, and when they pressed keys.

    Any thread may call the `note` methods. Only the thread that polls may call `load` and `save`.
    """

    def __init__(self, cache: Cache) -> None:
        self.latest: dict[str, Visit] = {}  # by session key
        self.keys_at: list[float] = []
        self.list_seen_at = 0.0
        self._cache = cache
        self._noted = deque[tuple[str, Visit]]()
        self._key_at = self._saved_key_at = self._list_at = 0.0

    def note(self, key: str, visit: Visit) -> None:
        self._noted.append((key, visit))

    def note_key(self, at: float) -> None:
        if abs(at - self._key_at) >= 60:
            self._key_at = at

    def note_list(self, at: float) -> None:
        self._list_at = at

    def load(self) -> None:
        self.latest = self.latest | (self._cache.load(_NAME, dict[str, Visit]) or {})
        self.keys_at = self._cache.load(_KEYS, list[float]) or self.keys_at
        self.list_seen_at = self._cache.load(_LIST, float) or self.list_seen_at

    def save(self) -> None:
        noted = dict(self._noted.popleft() for _ in range(len(self._noted)))
        key_at, list_at = self._key_at, self._list_at
        if not (noted or key_at != self._saved_key_at or list_at > self.list_seen_at):
            return
        self.load()
        self.latest = dict(sorted((self.latest | noted).items(), key=lambda entry: entry[1][1])[-_KEPT:])
        self.keys_at = sorted({*self.keys_at, key_at})[-_KEPT_KEYS:]
        self.list_seen_at, self._saved_key_at = max(self.list_seen_at, list_at), key_at
        for name, value in ((_NAME, self.latest), (_KEYS, self.keys_at), (_LIST, self.list_seen_at)):
            self._cache.save(name, value)
        self._cache.flush()
