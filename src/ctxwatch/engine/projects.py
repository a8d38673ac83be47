"""Gives each project a name that no other has, even a project whose sessions this command did not read."""

from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.index import Index
from ctxwatch.engine.memo import Memo
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.projects import Checkout, project_names
from ctxwatch.store.cache import Cache


class Projects:
    """Gives each git checkout its project's name.

    The cache lists every checkout that a command has met in the same transcript folders, so that all commands
    choose the same names.
    """

    def __init__(self, catalog: Catalog, index: Index, stored: StoredLedgers, cache: Cache) -> None:
        self._index = index
        self._stored = stored
        self._cache = cache
        self._name_in_cache = f"checkouts {sorted(catalog.folders)}" if catalog.folders else None
        self._saved: set[Checkout] | None = None
        self._seen_before: set[Checkout] = set()
        self._names = Memo[dict[Checkout, str]]()

    @property
    def has_saved_checkouts(self) -> bool:
        """Whether an earlier command has saved the checkouts that it saw."""
        return self._saved is not None

    def names(self) -> dict[Checkout, str]:
        cache_key = self._index.structure_version, self._seen_before
        return self._names.get(
            None, cache_key, lambda: project_names(self._index.checkouts() | self._seen_before)
        )

    def load(self) -> None:
        """Load the checkouts seen before, for an index that holds only the latest sessions."""
        if self._name_in_cache is None:
            return
        self._saved = self._cache.load(self._name_in_cache, set[Checkout])
        if self._saved is not None:
            self._seen_before = self._saved
        elif not self._seen_before:
            infos = (manifest.info for manifest in self._stored.every_manifest())
            self._seen_before = {info.checkout for info in infos if not info.parent_id}

    def drop_saved(self) -> None:
        """Drop the saved list, so that the next command makes it again from the history."""
        if self._name_in_cache:
            self._cache.drop(self._name_in_cache)

    def save(self) -> None:
        if self._name_in_cache and (checkouts := set(self.names())) != self._saved:
            self._saved = checkouts
            self._cache.save(self._name_in_cache, checkouts)
