"""The command line's options, laid over the settings file."""

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.settings.file import load_settings
from ctxwatch.settings.settings import Settings, require_price
from ctxwatch.system.store import Store


class Options(Struct, frozen=True):
    paths: tuple[str, ...] = ()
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


def open_store(settings: Settings) -> Store | None:
    """Saved progress is of no use for a view of the past."""
    if settings.at is not None:
        return None
    store = Store()
    store.prune()
    return store
