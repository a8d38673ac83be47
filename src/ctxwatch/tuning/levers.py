"""The levers that ctxwatch tries. To add one, list it here."""

from typing import Any

import msgspec

from ctxwatch.past.summary import PricedLedger
from ctxwatch.tuning.lever import Lever
from ctxwatch.tuning.lifetime import LIFETIME
from ctxwatch.tuning.threshold import THRESHOLD

LEVERS: list[Lever[Any, Any]] = [THRESHOLD, LIFETIME]


def replay_levers(priced: PricedLedger) -> dict[str, bytes]:
    """Return each lever's result for one ledger, encoded, under the lever's name."""
    return {
        lever.name: msgspec.msgpack.encode(result)
        for lever in LEVERS
        if (result := lever.replay(priced)) is not None
    }
