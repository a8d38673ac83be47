"""What `doctor` found."""

from datetime import date

from msgspec import Struct

from ctxwatch.history.account import History
from ctxwatch.history.audit import ModelAudit


class Folder(Struct, frozen=True):
    path: str
    exists: bool
    files: int


class Checkup(Struct, frozen=True):
    history: History
    folders: tuple[Folder, ...]
    audits: tuple[ModelAudit, ...]
    settings_path: str
    has_settings: bool
    cache_folder: str
    prices_date: date
    prices_source: str
    prices_age_days: int
