"""The settings file's values, and the command line's on top of them."""

import os
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct, field

from ctxwatch.economics.terms import AlertLevels
from ctxwatch.errors import UserError
from ctxwatch.ledger.ledger import Heading
from ctxwatch.ledger.projects import own_name
from ctxwatch.prices.book import PriceBook

Theme = Literal["dark", "light", "terminal"]


class Delivery(Struct, frozen=True):
    """How an alert reaches the user."""

    enabled: bool = True
    bell: bool = True
    notification: bool = True
    command: tuple[str, ...] = ()


class Settings(Struct, frozen=True):
    """Every setting that a command runs with."""

    path: str | None = None  # of the file that was read
    since: float = 2 * 3_600
    at: float | None = None
    floor: int | None = None
    project_floors: dict[str, int] = {}  # by folder, or by the folder's name
    as_model: str | None = None
    folders: tuple[str, ...] = ()
    theme: Theme = "dark"
    history: bool = True
    alert_levels: AlertLevels = AlertLevels()
    delivery: Delivery = Delivery()
    book: PriceBook = field(default_factory=PriceBook)
    environment: Mapping[str, str] = {}

    def floor_for(self, heading: Heading) -> int | None:
        """Return the floor set for the innermost folder that has one, or else for the session's project."""
        floors = self.project_floors
        if not floors:
            return self.floor
        folder = heading.cwd
        while name := os.path.basename(folder):
            if floor := floors.get(folder) or floors.get(name):
                return floor
            folder = os.path.dirname(folder)
        return floors.get(heading.root) or floors.get(own_name(heading.checkout)) or self.floor


def require_price(book: PriceBook, model: str, where: str) -> None:
    if book.find(model) is None:
        raise UserError(f"{where}: no price for {model!r}{suggestion(model, book.names())}")


def suggestion(typed: str, known: list[str]) -> str:
    from difflib import get_close_matches  # only on the way to an error

    family = sorted(name for name in known if f"-{typed.lower()}-" in f"-{name}")[:-4:-1]
    close = family or get_close_matches(typed.lower(), known, n=1)
    return f" (did you mean {' or '.join(close)}?)" if close else ""
