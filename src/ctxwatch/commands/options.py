"""The parsed options of any command, and the settings and store that a command opens with them."""

import math
import os
import time

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.settings.settings import Settings, model_meant
from ctxwatch.store.cache import Cache
from ctxwatch.store.guard_log import GuardLog
from ctxwatch.store.history import History
from ctxwatch.store.store import LOCK_WAIT_SECONDS, Store
from ctxwatch.system.folders import cache_folder, history_path, settings_path, state_folder

USUAL_DAYS = 30  # the period of a command that looks back


class Options(Struct, frozen=True):
    """The parsed command line of any command."""

    paths: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    since: float | None = None  # infinite for --all
    start: float | None = None  # if --since gave a date
    until: float = math.inf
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
    branch: str | None = None
    source: str | None = None
    agent: str | None = None
    model: str | None = None
    by: tuple[str, ...] | None = None  # one grouping, or two
    csv: bool = False
    folded: bool = False
    full: bool = False
    lever: str | None = None
    keep: tuple[str, ...] = ()
    export_to: str | None = None
    import_from: str | None = None
    label: str | None = None
    apply: bool = False
    undo: bool = False
    on: bool = False
    off: bool = False
    completion: str | None = None  # the name of a shell

    def period_start(self) -> float:
        """Return when a report's period begins. Without --since, that is `USUAL_DAYS` before its end."""
        if self.start is not None:
            return self.start
        end = self.at or time.time()
        return max(0.0, end - self.since if self.since else min(end, self.until) - USUAL_DAYS * 86_400)

    def settings(self, base: Settings | None = None) -> Settings:
        base = base or load_settings()
        as_model = base.as_model if self.as_model is None else model_meant(base.book, self.as_model, "--as")
        return replace(
            base,
            since=self.since or base.since,
            at=self.at,
            floor=self.floor or base.floor,
            project_floors={} if self.floor else base.project_floors,
            as_model=as_model,
            alert_levels=replace(base.alert_levels, pain=self.pain or base.alert_levels.pain),
        )


def load_settings() -> Settings:
    """Return the settings in config.toml, or the defaults if there is no such file."""
    if not os.path.lexists(path := settings_path()):
        return Settings(environment=dict(os.environ))
    from ctxwatch.settings.file import read_settings  # slow to import, and most users have no such file

    return read_settings(path)


def open_store(settings: Settings, with_history: bool = True, is_frequent: bool = False) -> Store:
    """Open the cache and the history.

    A command that `is_frequent` runs every few seconds: it waits for no lock, and adds no ledger.
    """
    lock_wait = 0 if is_frequent else LOCK_WAIT_SECONDS
    path = history_path() if with_history and settings.history else None
    store = Store(
        Cache(cache_folder(), lock_wait),
        History(path, lock_wait, keeps_ledgers=not is_frequent),
        is_frequent,
        GuardLog(state_folder()),
    )
    store.cache.prune()
    return store
