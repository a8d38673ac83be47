"""Wires up the objects through which the monitor, the hooks and the reports all reach the ledgers."""

import math

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.economics.pricing import Pricing
from ctxwatch.engine.index import Index, SessionBundle
from ctxwatch.engine.ledgers import Ledgers
from ctxwatch.engine.other_sessions import OtherSessions
from ctxwatch.engine.pricing import pricing_of
from ctxwatch.engine.projects import Projects
from ctxwatch.engine.sources import Sources
from ctxwatch.engine.stored import StoredLedgers
from ctxwatch.settings.settings import Settings
from ctxwatch.store.store import Store


class LedgerAccess:
    """The ledgers of a catalog's transcripts and of the history, with their index and their prices.

    Given a `bundle`, it covers only the sessions in that.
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
        pricing = pricing_of(key, self.index, self.other_sessions, self.settings)
        return replace(pricing, as_model=None) if as_used else pricing
