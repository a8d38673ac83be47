"""The command line's options, laid over the settings file."""

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.settings.file import load_settings
from ctxwatch.settings.settings import Settings, require_price
from ctxwatch.store.cache import Cache
from ctxwatch.store.history import History
from ctxwatch.store.store import Store
from ctxwatch.system.folders import cache_folder, history_path

_PATIENCE_SECONDS = 20


class Options(Struct, frozen=True):
    paths: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    since: float | None = None  # infinite for --all
    at: float | None = None
    pain: float | None = None
    floor: int | None = None
    as_model: str | None = None
    once: bool = False
    json: bool = False
    line: bool = False
    check: bool = False
    speed: float = 60
    project: str | None = None
    before: float | None = None
    everything: bool = False
    yes: bool = False

    def settings(self, base: Settings | None = None) -> Settings:
        base = base or load_settings()
        if self.as_model is not None:
            require_price(base.book, self.as_model, "--as")
        return replace(
            base,
            since=self.since or base.since,
            at=self.at,
            floor=self.floor or base.floor,
            project_floors={} if self.floor else base.project_floors,
            as_model=self.as_model or base.as_model,
            thresholds=replace(base.thresholds, pain=self.pain or base.thresholds.pain),
        )


def open_store(settings: Settings, with_history: bool = True, is_frequent: bool = False) -> Store:
    """A command that `is_frequent` runs every few seconds: it waits for no lock, and adds no ledger."""
    patience = 0 if is_frequent else _PATIENCE_SECONDS
    path = history_path() if with_history and settings.history else None
    store = Store(Cache(cache_folder(), patience), History(path, patience, keeps_ledgers=not is_frequent))
    store.cache.prune()
    return store
