"""Finds a model's price in the bundled table or the user's own."""

import os
import zlib
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from ctxwatch.prices.model import MILLION, ModelPrice
from ctxwatch.prices.names import canonical

T = TypeVar("T")
TABLE_PATH = os.path.join(os.path.dirname(__file__), "table.json")


class Table(Struct):
    date: str
    source: str
    aliases: dict[str, str]
    models: dict[str, Raw]  # decoded on demand, to keep the status line quick


@cache
def bundled_table() -> Table:
    with open(TABLE_PATH, "rb") as file:
        return msgspec.json.decode(file.read(), type=Table)


def bundled_price(model: str) -> ModelPrice | None:
    """By the million tokens, as the table has it."""
    table, name = bundled_table(), canonical(model)
    entry = table.models.get(table.aliases.get(name, name))
    return None if entry is None else msgspec.json.decode(entry, type=ModelPrice)


class PriceBook:
    """Matches names exactly. A model that is not listed has no price, however familiar it looks."""

    def __init__(
        self, prices: Mapping[str, ModelPrice] | None = None, aliases: Mapping[str, str] | None = None
    ) -> None:
        self._prices = _by_either_name(prices or {})
        self._aliases = _by_either_name(aliases or {})
        self._found: dict[str, ModelPrice | None] = {}
        self.fingerprint = zlib.crc32(msgspec.msgpack.encode([self._prices, self._aliases]))

    def find(self, model: str) -> ModelPrice | None:
        try:
            return self._found[model]
        except KeyError:
            name = _look_up(self._aliases, model) or model
            price = _look_up(self._prices, name) or bundled_price(name)
            found = self._found[model] = price and _by_the_token(price)
            return found

    def names(self) -> list[str]:
        return [*self._prices, *self._aliases, *bundled_table().models]


def _by_either_name(entries: Mapping[str, T]) -> dict[str, T]:
    """A price for `proxy/model` must not reprice `model`, so only plain names also match decorated ones."""
    return {
        canonical(name) if canonical(name) == name.lower().replace(".", "-") else name: entry
        for name, entry in entries.items()
    }


def _look_up(entries: Mapping[str, T], model: str) -> T | None:
    name = canonical(model)
    return entries.get(model) or entries.get(name) or entries.get(bundled_table().aliases.get(name, name))


def _by_the_token(price: ModelPrice) -> ModelPrice:
    periods = (
        replace(
            period,
            rates=period.rates.times(1 / MILLION),
            long=period.long and period.long.times(1 / MILLION),
            peak=period.peak and period.peak.times(1 / MILLION),
        )
        for period in price.periods
    )
    return replace(price, periods=tuple(periods))
