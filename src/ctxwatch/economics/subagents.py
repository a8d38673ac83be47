"""Adds up a session's subagents, and any compaction calls that its client records in a separate ledger."""

from collections.abc import Sequence
from itertools import chain
from typing import Self

from msgspec import Struct

from ctxwatch.economics.pricing import Pricing
from ctxwatch.economics.step import Spend
from ctxwatch.economics.thread import Thread
from ctxwatch.economics.trace import Pace
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Subagent


class SubagentTotals(Struct, frozen=True, kw_only=True):
    """The totals of a session's subagents, and of its separately recorded compaction calls.

    Totals can be added to each other in any grouping, so a new call of one subagent does not recount the
    others.
    """

    threads: Spend = Spend()
    side: Spend = Spend()
    compactions: Spend = Spend()
    subagents: tuple[Subagent, ...] = ()
    launches: tuple[tuple[float, float], ...] = ()  # when each began, and what it cost
    compaction_calls: tuple[tuple[float, float], ...] = ()
    summary_tokens: int = 0
    paces: tuple[Pace, ...] = ()
    called: frozenset[str] = frozenset()
    unpriced: frozenset[str] = frozenset()
    client_priced: frozenset[str] = frozenset()
    last_at: float = 0.0
    skipped_lines: int = 0

    @classmethod
    def of(cls, label: str, ledger: Ledger, thread: Thread, pricing: Pricing) -> Self:
        info, tally, last = ledger.info, thread.tally, thread.meter.last
        spend, subagents = tally.spent("thread"), []
        if last and spend.calls:
            subagents.append(
                Subagent(clean(label), clean(last.model), spend.calls, spend.usd, tuple(tally.misses))
            )
        return cls(
            threads=spend,
            side=tally.spent("side"),
            compactions=tally.spent("compaction"),
            subagents=tuple(subagents),
            launches=((info.first_at, tally.spend.priced_usd),),
            compaction_calls=tuple(tally.compaction_calls),
            summary_tokens=tally.summary_tokens,
            paces=(thread.recent.pace(),),
            called=frozenset(ledger.called),
            unpriced=thread.unpriced,
            client_priced=frozenset(pricing.client_priced),
            last_at=info.last_at,
            skipped_lines=info.skipped_lines,
        )

    @classmethod
    def total(cls, parts: Sequence["SubagentTotals"]) -> Self:
        return cls(
            threads=Spend.total(part.threads for part in parts),
            side=Spend.total(part.side for part in parts),
            compactions=Spend.total(part.compactions for part in parts),
            subagents=tuple(chain.from_iterable(part.subagents for part in parts)),
            launches=tuple(chain.from_iterable(part.launches for part in parts)),
            compaction_calls=tuple(chain.from_iterable(part.compaction_calls for part in parts)),
            summary_tokens=next((part.summary_tokens for part in parts if part.summary_tokens), 0),
            paces=tuple(chain.from_iterable(part.paces for part in parts)),
            called=frozenset[str]().union(*(part.called for part in parts)),
            unpriced=frozenset[str]().union(*(part.unpriced for part in parts)),
            client_priced=frozenset[str]().union(*(part.client_priced for part in parts)),
            last_at=max((part.last_at for part in parts), default=0.0),
            skipped_lines=sum(part.skipped_lines for part in parts),
        )
