"""Keeps what the guard's trial needs of a ledger: what each call cost, and when prompts and failures came."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from msgspec import Struct

from ctxwatch.economics.meter import Meter
from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.runs import starts_of
from ctxwatch.economics.step import Step
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.ledger.ownership import Copies
from ctxwatch.past.cold_prompts import prompted


class Charges(Struct, array_like=True, frozen=True, gc=False):
    """A ledger's calls, prompts and failures, in a form that is small enough to cache."""

    calls: list[tuple[float, float]]  # the time and the cost of each call that it pays for
    run_starts: list[float]
    prompts_at: list[float]
    streaks: list[list[float]]  # the times of each one's failures


def charges_of(ledger: Ledger, copies: Copies, pricing: Pricing, has_transcript: bool) -> Charges:
    steps, starts = Meter().steps(ledger.calls, pricing, copies), list(starts_of(ledger, has_transcript))
    return Charges(
        [(step.call.at, step.total if step.priced else 0.0) for step in steps if step.own],
        starts,
        list(_prompts_at(steps, starts)),
        [streak.failed_at for streak in ledger.streaks.all()],
    )


def _prompts_at(steps: list[Step], starts: Sequence[float]) -> Iterator[float]:
    """Date each prompt that led to a call of the ledger's own: the first by itself, the rest by that call."""
    first = next((step for step in steps if step.cycle), None)
    if first and first.own and (place := bisect_right(starts, first.call.at)):
        yield starts[place - 1]
    yield from (after.call.at for *_, after in prompted(steps, starts) if after.own)
