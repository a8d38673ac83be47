"""An in-memory cache in which each result is kept with a key of its inputs, so staleness is detected."""

from collections.abc import Callable, Container, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """A cache of results by name, each computed again when its cache key changes.

    A cache key is any value that can be compared, and is mostly from `Index.cache_key`.
    """

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, T]] = {}

    def get(self, name: Hashable, cache_key: object, compute: Callable[[], T]) -> T:
        kept = self._kept.get(name)
        if kept is None or kept[0] != cache_key:
            kept = self._kept[name] = cache_key, compute()
        return kept[1]

    def keep_only(self, names: Container[Hashable]) -> None:
        self._kept = {name: kept for name, kept in self._kept.items() if name in names}
