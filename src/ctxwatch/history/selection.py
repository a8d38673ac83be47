"""Which calls a report covers."""

import math

from msgspec import Struct

from ctxwatch.ledger.call import Call


class Selection(Struct, frozen=True):
    since: float = 0.0
    until: float = math.inf

    def takes(self, call: Call) -> bool:
        return self.since <= call.at <= self.until
