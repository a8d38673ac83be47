"""How large a context can get: the model's window, and the smaller size at which the client compacts."""

from collections.abc import Sequence

from ctxwatch.economics.cycle import Cycle
from ctxwatch.ledger.call import SHORT_WINDOW
from ctxwatch.prices.book import PriceBook
from ctxwatch.prices.model import LONG_WINDOW
from ctxwatch.prices.names import asks_for_long_window

# A few calls say little about growth, so the forecast starts as if it had seen this many usual ones.
_PRIOR_CALLS, _PRIOR_GROWTH = 60, 800
_WARN_AT_SHARE, _WARN_AT_CALLS = 0.9, 20


def window_of(model: str, largest: int, book: PriceBook) -> int | None:
    """Return a model's context window.

    A context that has outgrown the model's usual window shows that the long one was chosen.
    """
    price = book.find(model)
    usual = price.window if price else None
    if asks_for_long_window(model) or largest > (usual or SHORT_WINDOW):
        long_window = max(LONG_WINDOW, usual or 0)
        return long_window if largest <= long_window else None
    return usual


def limit_of(candidates: Sequence[int], survived: int, window: int | None) -> int | None:
    """Return the first candidate limit that is not disproved, or else the window.

    `survived` is the largest context from which the session went on without compacting.
    """
    return next((min(tokens, window or tokens) for tokens in candidates if tokens >= survived), window)


def calls_to(limit: int, context: int, cycle: Cycle) -> int:
    """Estimate how many more calls will take the context to `limit`."""
    growth = (cycle.growth + _PRIOR_CALLS * _PRIOR_GROWTH) / (cycle.paying_calls + _PRIOR_CALLS)
    return max(0, int((limit - context) / growth))


def has_reached(limit: int, context: int) -> bool:
    """Tell whether a context is at or near the limit.

    Near counts, because a client acts on the request that would pass the limit, which no call records.
    """
    return context >= _WARN_AT_SHARE * limit


def is_near(limit: int, context: int, calls_left: int) -> bool:
    return has_reached(limit, context) or calls_left <= _WARN_AT_CALLS
