"""The results of `ctxwatch doctor`'s checks, as plain data."""

from datetime import date

from msgspec import Struct

from ctxwatch.doctor.logic.price_audit import ModelAudit
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.ledger.setting import Setting
from ctxwatch.past.sessions import Past
from ctxwatch.prices.book import PriceBook
from ctxwatch.snapshot import GuardState


class DamagedLedger(Struct, frozen=True):
    """A ledger that the history could not read."""

    key: str
    info: LedgerInfo | None
    is_mended: bool  # it has been stored again, from its transcript


class HarmfulLimit(Struct, frozen=True):
    """A compaction setting that `tune` wrote and that has a harmful side effect, such as shorter replies."""

    product: str
    setting: Setting
    can_undo: bool  # the change is in the journal, so `tune --undo` can reverse it


class Checkup(Struct, frozen=True):
    """Everything that `doctor` reports."""

    past: Past
    folders: dict[str, int | None]  # how many sources each holds, or None if it is not there
    passed_over: dict[str, str]  # links and files that yielded nothing, and why
    audits: tuple[ModelAudit, ...]
    settings_path: str
    has_settings: bool
    cache_folder: str
    history_path: str | None
    has_forgotten: bool
    damaged: tuple[DamagedLedger, ...]
    unknown_agents: dict[str, int]  # by agent, the number of ledgers that only a newer ctxwatch can read
    history_unsaved: str | None
    status_line_problem: str | None
    guard: GuardState
    harmful_limits: tuple[HarmfulLimit, ...]
    stray_copies: tuple[str, ...]  # the paths of backups and drafts that lie beside a client's settings
    book: PriceBook
    prices_date: date
    prices_source: str
    prices_age_days: int
