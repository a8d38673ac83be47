"""Reads how much of a subscription's rate limits is used, which Codex repeats with each token count."""

from contextlib import suppress

import msgspec

from ctxwatch.agents.codex.files import NAME
from ctxwatch.agents.codex.lines import Allowance
from ctxwatch.agents.fields import text_of, time_of
from ctxwatch.ledger.readings import PlanReading
from ctxwatch.safe_text import clean


def readings_in(reported: dict[str, object], at: float) -> list[PlanReading]:
    """Convert Codex's rate limits to plan readings. An allowance of unknown length has a window of 0."""
    name, found = clean(text_of(reported.get("limit_id"))[:32]), []
    for key in ("primary", "secondary"):
        with suppress(msgspec.ValidationError):
            found.append(msgspec.convert(reported.get(key), Allowance))
    limit_id = "" if name == NAME else name
    return [
        PlanReading(
            NAME,
            allowance.window_minutes or 0,
            allowance.used_percent / 100,
            time_of(allowance.resets_at),
            at,
            limit_id,
        )
        for allowance in found
    ]
