"""The list of every lever. To add a lever, list it in `LEVERS`."""

from typing import Any

import msgspec

from ctxwatch.levers.guard import GUARD
from ctxwatch.levers.lever import Lever
from ctxwatch.levers.lifetime import LIFETIME, SUBAGENT_LIFETIME
from ctxwatch.levers.model import MODEL
from ctxwatch.levers.threshold import THRESHOLD
from ctxwatch.levers.unused import UNUSED
from ctxwatch.past.summary import PricedLedger

LEVERS: list[Lever[Any, Any]] = [THRESHOLD, LIFETIME, SUBAGENT_LIFETIME, UNUSED, GUARD, MODEL]


def measure_levers(priced: PricedLedger) -> dict[str, bytes]:
    """Return each lever's result for one ledger, encoded, under the lever's name."""
    is_subagent = priced.ledger.info.parent_id is not None
    return {
        lever.name: msgspec.msgpack.encode(result)
        for lever in LEVERS
        if lever.of_subagents == is_subagent and (result := lever.measure(priced)) is not None
    }


def writing_levers() -> dict[str, Lever[Any, Any]]:
    """Return, by name, the levers whose changes `tune` can apply and undo.

    The journal of changes to clients' settings also has entries under other names.
    """
    return {lever.name: lever for lever in LEVERS if lever.writes != "never"}
