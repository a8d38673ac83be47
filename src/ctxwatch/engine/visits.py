"""Remembers which questions and prompts the user has already looked at. Monitors share this in the cache."""

from queue import SimpleQueue

from ctxwatch.snapshot import Visit
from ctxwatch.store.cache import Cache

_NAME = "visits"
_KEPT = 500


class Visits:
    """The user's latest visit to each session.

    Any thread may call `note`. Only the thread that polls may call `load` and `save`.
    """

    def __init__(self, cache: Cache) -> None:
        self.latest: dict[str, Visit] = {}  # by session key
        self._cache = cache
        self._noted: SimpleQueue[tuple[str, Visit]] = SimpleQueue()

    def note(self, key: str, visit: Visit) -> None:
        self._noted.put((key, visit))

    def load(self) -> None:
        self.latest |= self._cache.load(_NAME, dict[str, Visit]) or {}

    def save(self) -> None:
        if noted := dict(self._noted.get() for _ in range(self._noted.qsize())):
            self.load()
            self.latest = dict(sorted((self.latest | noted).items(), key=lambda entry: entry[1][1])[-_KEPT:])
            self._cache.save(_NAME, self.latest)
            self._cache.flush()
