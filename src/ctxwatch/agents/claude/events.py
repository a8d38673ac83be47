"""Reads Claude Code's lines that record a compaction or a session's closing totals."""

from ctxwatch.agents.claude.lines import CompactMetadata, Event
from ctxwatch.agents.fields import count_of
from ctxwatch.ledger.call import LAST_PLAUSIBLE_TIME, ONE_HOUR
from ctxwatch.ledger.ledger import ClientTotal, Compaction, LedgerInfo

_KEPT_CLOSINGS = 4


def compaction_of(boundary: Event, at: float) -> Compaction:
    about = boundary.compact_metadata or CompactMetadata()
    took = min(max((about.duration_ms or 0) / 1000, 0), ONE_HOUR)
    size = count_of(about.pre_tokens) or None
    return Compaction(at, at - took, automatic=about.trigger == "auto", tokens_before=size)


def close(info: LedgerInfo, totals: Event, at: float) -> None:
    """Mark the session closed, and record the client's totals.

    The closing totals have no timestamp, but say when the session began and how long it ran.
    """
    if isinstance(totals.start_time, int) and isinstance(totals.total_duration, int):
        at = min(max(0, totals.start_time + totals.total_duration), int(LAST_PLAUSIBLE_TIME) * 1000) / 1000
    info.closed = True
    info.closings = [*info.closings, (at, info.last_context)][-_KEPT_CLOSINGS:]
    info.client_totals = {
        model: ClientTotal(
            used.usd or 0,
            used.input_tokens or 0,
            used.cache_creation_input_tokens or 0,
            used.write_1h or 0,
            used.cache_read_input_tokens or 0,
            used.output_tokens or 0,
            is_vouched=totals.has_unknown_model_cost is False,
        )
        for model, used in (totals.model_usage or {}).items()
        if totals.has_unknown_model_cost is not True  # then its dollars are a guess
    }
