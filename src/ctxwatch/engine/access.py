"""Connects the objects through which the monitor, the hooks and the reports all reach the ledgers."""

import math
import os
import time
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.agents.registry import AGENTS
from ctxwatch.economics.limit import limit_of, window_of
from ctxwatch.economics.pricing import Pricing, learnt_input_price
from ctxwatch.engine.index import Index, SessionBundle
from ctxwatch.engine.ledgers import Ledgers
from ctxwatch.engine.other_sessions import OtherSessions
from ctxwatch.engine.projects import Projects
from ctxwatch.engine.sources import Sources
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.ledger.call import Call
from ctxwatch.ledger.ledger import LedgerInfo
from ctxwatch.ledger.manifest import Manifest
from ctxwatch.prices.book import PriceBook, routed_names
from ctxwatch.settings.settings import Settings
from ctxwatch.store.store import Store


class LedgerAccess:
    """Gives access to every ledger in a catalog's transcripts or in the history, and to its pricing.

    Given a `bundle`, it covers only the bundle's sessions.
    """

    def __init__(
        self, catalog: Catalog, settings: Settings, store: Store, bundle: SessionBundle | None = None
    ) -> None:
        self.catalog = catalog
        self.settings = settings
        self.store = store
        self.until = math.inf if settings.at is None else settings.at  # later records are not read
        self.stored = StoredLedgers(store, self.until, bundle.ledgers if bundle else None)
        self.sources = Sources(catalog, store, self.stored, self.until)
        self.index = Index(catalog, self.sources, self.stored, bundle)
        self.ledgers = Ledgers(self.index, self.sources, self.stored)
        self.other_sessions = OtherSessions(self.index, self.stored)
        self.projects = Projects(catalog, self.index, self.stored, store.cache)

    def pricing(self, key: str, as_used: bool = False) -> Pricing:
        """Return how a ledger's calls are priced. `as_used` ignores `--as`, and takes the real models."""
        info, manifests = self.index.infos[key], self.index.manifests[key]
        pricing = pricing_alone(info, manifests, self.settings)
        if as_used:
            pricing = replace(pricing, as_model=None)
        for model in [model for model in _models(manifests) if not pricing.own_price(model)]:
            if price := self._price_from_other_ledgers(model, info):
                pricing = replace(pricing, learnt=pricing.learnt | {model: price})
        if (cleared := self.index.predecessors.get(key)) is None:
            return pricing
        before = self.index.infos[cleared]
        closings = before.closings or [(before.last_at, before.last_context)]
        _, context = min(closings, key=lambda closing: abs(closing[0] - info.cleared_at))
        return replace(pricing, cleared_tokens=context)

    def guard_set_at(self, key: str) -> float | None:
        """Return when the settings that give a session the guard's hooks last changed, if any do."""
        info = self.index.infos[key]
        agent = AGENTS[info.agent]
        return agent.settings.guard_set_at(agent.home_of(os.path.dirname(info.path)), info.cwd)

    def _price_from_other_ledgers(self, model: str, info: LedgerInfo) -> float | None:
        """Infer an unlisted model's input price from what the client charged a parent or other session."""
        parent = self.index.infos.get(info.parent_key or "")
        from_parent = learnt_input_price(model, parent) if parent else None
        return from_parent or self.other_sessions.input_price(model, info.is_imported)


def pricing_alone(info: LedgerInfo, manifests: list[Manifest], settings: Settings) -> Pricing:
    """Return a ledger's pricing, using nothing that has been learnt from other ledgers."""
    book = settings.book
    window = max((manifest.window for manifest in manifests if manifest.window), default=None)
    learnt = {model: learnt_input_price(model, info) for model in _models(manifests) if not book.find(model)}
    return Pricing(
        book,
        settings.as_model,
        settings.floor_for(info),
        learnt={model: price for model, price in learnt.items() if price},
        default_limit=partial(_default_limit, info, book, window),
        other_inputs=f"{time.tzname}:{time.timezone}:{time.altzone}:{window}:{info.client_version}",
        routed=routed_names(info.providers),
    )


def _models(manifests: Iterable[Manifest]) -> set[str]:
    return {model for manifest in manifests for model in manifest.models}


def _default_limit(
    info: LedgerInfo, book: PriceBook, stated_window: int | None, call: Call, context: int, survived: int
) -> int | None:
    """Return the context size at which the client compacts by default.

    Today's settings and environment are ignored, so that the figures for past compactions never change.
    """
    window = stated_window or window_of(call.model, context, book)
    version = call.version or info.client_version
    provider = info.providers.get(call.model, "")
    defaults = AGENTS[info.agent].default_limits(call.model, window, version, provider) if window else []
    return limit_of(defaults, survived, window)
