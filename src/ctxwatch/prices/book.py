"""Finds a model's price in the bundled table or the user's own."""

import os
import zlib
from collections.abc import Mapping
from functools import cache
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from ctxwatch.prices.model import MILLION, REGIONAL_FACTOR, ModelPrice, always
from ctxwatch.prices.names import (
    canonical,
    is_on_vertex,
    is_regional,
    short_name,
    split_tier,
    undated,
    without_effort,
)

T = TypeVar("T")
TABLE_PATH = os.path.join(os.path.dirname(__file__), "table.json")


class PriceTable(Struct):
    """The bundled price table."""

    date: str
    source: str
    aliases: dict[str, str]
    models: dict[str, Raw]  # decoded on demand, to keep the status line quick
    on_vertex: dict[str, Raw]  # the models that have a different price on Vertex AI


@cache
def bundled_table() -> PriceTable:
    with open(TABLE_PATH, "rb") as file:
        return msgspec.json.decode(file.read(), type=PriceTable)


def routed_names(providers: Mapping[str, str]) -> dict[str, str]:
    """Given each model's provider, return `provider/model` for each that has its own price there."""
    routed = {model: f"{provider}/{model}" for model, provider in providers.items()}
    return {model: name for model, name in routed.items() if _has_a_vertex_price(name)}


def _has_a_vertex_price(model: str) -> bool:
    return is_on_vertex(model) and listed_name(model) in bundled_table().on_vertex


def bundled_price(model: str) -> ModelPrice | None:
    """Return a model's bundled price, by the million tokens, as the table has it."""
    table = bundled_table()
    entry = (table.on_vertex if _has_a_vertex_price(model) else table.models).get(listed_name(model))
    return None if entry is None else msgspec.json.decode(entry, type=ModelPrice)


class PriceBook:
    """Looks up a model's price for one token, in the user's prices and aliases and the bundled table.

    A model that is not listed has no price, however familiar its name looks.
    """

    def __init__(
        self, prices: Mapping[str, ModelPrice] | None = None, aliases: Mapping[str, str] | None = None
    ) -> None:
        self._prices = _with_canonical_keys(prices or {})
        self._aliases = _with_canonical_keys(aliases or {})
        self._found: dict[str, ModelPrice | None] = {}
        self.fingerprint = zlib.crc32(msgspec.msgpack.encode([self._prices, self._aliases]))

    def find(self, model: str) -> ModelPrice | None:
        try:
            return self._found[model]
        except KeyError:
            found = self._found[model] = self._per_token(_look_up(self._aliases, model) or model)
            return found

    def names(self) -> list[str]:
        return [*self._prices, *self._aliases, *bundled_table().models]

    def meanings(self, typed: str) -> list[str]:
        """List the models that a person could mean by a typed name, one for each distinct price.

        Screens shorten names, so this is looser than `find`. Never use it for a transcript's model.
        """
        if self.find(typed):
            return [typed]
        wanted = _normalised(typed)
        own = [
            name
            for name in (*self._prices, *self._aliases)
            if wanted in map(_normalised, (short_name(name), undated(name), short_name(undated(name))))
        ]
        found: dict[str, ModelPrice] = {}
        for name in ("-".join(typed.lower().split()), f"claude-{wanted}", *own):
            if wanted and (price := self.find(name)) and price not in found.values():
                found[name] = price
        return list(found)

    def _per_token(self, model: str) -> ModelPrice | None:
        """Return a model's price for one token.

        It has the surcharges that the name implies, unless the user has priced that very name.
        """
        if price := self._prices.get(model):
            return price.times(1 / MILLION)
        standard, tier = split_tier(model)
        factor = (REGIONAL_FACTOR if is_regional(model, listed_name(standard)) else 1) / MILLION
        if price := self._listed(model):
            return price.times(factor)
        if (price := self._listed(standard)) is None:
            return None
        # Gateways sell a tier as a model. It is charged once, even if the call names it too.
        if tier == "fast" and price.fast:
            return replace(price, fast=None).times(factor * price.fast)
        if tier and (served := price.served(tier=tier)):
            return replace(served, fast=None, tiers={tier: always(1)}).times(factor)
        return None

    def _listed(self, model: str) -> ModelPrice | None:
        return _look_up(self._prices, model) or bundled_price(model)


def _normalised(name: str) -> str:
    return "-".join(name.lower().replace(".", "-").split())


def listed_name(model: str) -> str:
    """Return the table's name for a model. An ending such as `-high` goes, unless it is listed with it."""
    table, name = bundled_table(), canonical(model)
    for spelling in (name, without_effort(name)):
        if (listed := table.aliases.get(spelling, spelling)) in table.models:
            return listed
    return name


def _with_canonical_keys(entries: Mapping[str, T]) -> dict[str, T]:
    """Key the entries with plain names by their canonical name.

    A price for `proxy/model` must not reprice `model`, so only plain names also match decorated ones.
    """
    return {
        canonical(name) if canonical(name) == name.lower().replace(".", "-") else name: entry
        for name, entry in entries.items()
    }


def _look_up(entries: Mapping[str, T], model: str) -> T | None:
    return entries.get(model) or entries.get(canonical(model)) or entries.get(listed_name(model))
