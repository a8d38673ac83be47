"""The pricing on which one ledger is priced: the user's settings, and what other ledgers have shown."""

import time
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.client_prices import learnt_input_price
from ctxwatch.economics.limit import limit_of, window_of
from ctxwatch.economics.pricing import Pricing
from ctxwatch.engine.index import Index
from ctxwatch.engine.other_sessions import OtherSessions
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.ledger.manifest import Manifest
from ctxwatch.prices.book import PriceBook, routed_names
from ctxwatch.settings.settings import Settings


def pricing_of(key: str, index: Index, other_sessions: OtherSessions, settings: Settings) -> Pricing:
    """Return a ledger's pricing, with the prices and the cleared context that other ledgers show."""
    info, manifests = index.infos[key], index.manifests[key]
    pricing, parent = pricing_alone(info, manifests, settings), index.infos.get(info.parent_key or "")
    for model in [model for model in _models(manifests) if not pricing.own_price(model)]:
        if price := (parent and learnt_input_price(model, parent)) or other_sessions.input_price(model):
            pricing = replace(pricing, learnt=pricing.learnt | {model: price})
    if (cleared := index.predecessors.get(key)) is None:
        return pricing
    _, context = min(index.infos[cleared].closings, key=lambda closing: abs(closing[0] - info.cleared_at))
    return replace(pricing, cleared_tokens=context)


def pricing_alone(info: LedgerInfo, manifests: list[Manifest], settings: Settings) -> Pricing:
    """Return a ledger's pricing as if there were no other ledger."""
    book, window = (
        settings.book,
        max((manifest.window for manifest in manifests if manifest.window), default=None),
    )
    learnt = {model: learnt_input_price(model, info) for model in _models(manifests) if not book.find(model)}
    return Pricing(
        book,
        settings.as_model,
        settings.floor_for(info),
        learnt={model: price for model, price in learnt.items() if price},
        default_limit=partial(_default_limit, info, book, window),
        circumstances=f"{time.tzname}:{time.timezone}:{time.altzone}:{window}:{info.client_version}",
        routed=routed_names(info.providers),
    )


def _models(manifests: Iterable[Manifest]) -> set[str]:
    return {model for manifest in manifests for model in manifest.models}


def _default_limit(
    info: LedgerInfo, book: PriceBook, stated_window: int | None, call: Call, context: int, survived: int
) -> int | None:
    """Return the client's default limit, ignoring settings and environment so that receipts never change."""
    window = stated_window or window_of(call.model, context, book)
    version = call.version or info.client_version
    provider = info.providers.get(call.model, "")
    defaults = AGENTS[info.agent].default_limits(call.model, window, version, provider) if window else []
    return limit_of(defaults, survived, window)
