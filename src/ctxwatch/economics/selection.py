"""Which sessions and calls a report covers."""

import math
from collections.abc import Collection

from msgspec import Struct

from ctxwatch.ledger.call import Call
from ctxwatch.prices.names import undated


class Selection(Struct, frozen=True):
    """A filter on calls, by time, session, branch and model. Names are exact, and None takes everything."""

    since: float = 0.0
    until: float = math.inf
    sessions: Collection[str] | None = None  # by key
    branches: Collection[str] | None = None
    models: Collection[str] | None = None  # without dates

    def takes(self, call: Call) -> bool:
        if not self.since <= call.at <= self.until:
            return False
        return self.takes_names(call.branch, undated(call.model) if self.models else "")

    def takes_names(self, branch: str, model: str) -> bool:
        return (self.branches is None or branch in self.branches) and (
            self.models is None or model in self.models
        )
