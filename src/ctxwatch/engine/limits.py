"""Plan limits. Claude Code tells only its status line, which leaves them in the cache folder."""

from collections.abc import Iterable

from ctxwatch.ledger.ledger import PlanLimit
from ctxwatch.system.store import Store

_KIND = "limits"


def leave_limits(store: Store, limits: list[PlanLimit]) -> None:
    """An idle client repeats its last figures, which must not replace another's fresher ones."""
    known = left_limits(store)
    merged = {limit.window_minutes: limit for limit in known}
    for limit in limits:
        old = merged.get(limit.window_minutes)
        if old is None or limit.seen_at >= old.seen_at:
            merged[limit.window_minutes] = limit
    if list(merged.values()) != known:
        store.save(_KIND, "", list(merged.values()))


def left_limits(store: Store) -> list[PlanLimit]:
    return store.load(_KIND, "", list[PlanLimit]) or []


def current_limits(limits: Iterable[PlanLimit], now: float) -> tuple[PlanLimit, ...]:
    """The newest report on each window, unless the window has been reset since."""
    newest = {(x.agent, x.window_minutes): x for x in sorted(limits, key=lambda limit: limit.seen_at)}
    return tuple(
        limit
        for _, limit in sorted(newest.items())
        if now < (limit.resets_at or limit.seen_at + limit.window_minutes * 60)
    )
