"""Finds what the user did next after each time that the guard held a prompt or stopped a run."""

from collections.abc import Iterable, Iterator
from typing import Literal, assert_never

from msgspec import Struct
from msgspec.structs import replace

from ctxwatch.ledger.ledger import Ledger
from ctxwatch.snapshot import Intervention

NextAction = Literal["sent it", "went on", "cleared", "compacted", "nothing"]


class FollowUp(Struct, frozen=True):
    """Something that the guard did, and what the person did next."""

    intervention: Intervention
    title: str
    next: NextAction
    next_at: float | None


def distinct(interventions: Iterable[Intervention]) -> list[Intervention]:
    """Join the records of one stop into the first of them. They must come oldest first.

    A stopped run is recorded again when its subagents' reports are turned away, or when its last calls break
    a second rule. Only a changed limit makes a new stop of the same run.
    """
    joined: list[Intervention] = []
    places: dict[tuple[str, float], int] = {}  # of the latest stop of each session's run or day
    limits: dict[tuple[str, float, str], float | None] = {}
    for each in interventions:
        if each.kind == "held":
            joined.append(each)
            continue
        run = each.session, each.began_at
        if run in places and limits.get((*run, each.rule), each.limit) == each.limit:
            first = joined[places[run]]
            joined[places[run]] = replace(first, again_at=max(first.again_at or 0, each.again_at or each.at))
        else:
            places[run] = len(joined)
            joined.append(each)
        limits[*run, each.rule] = each.limit
    return joined


def follow_up_of(intervention: Intervention, ledger: Ledger | None, cleared_at: Iterable[float]) -> FollowUp:
    """Find the user's first action after an intervention. `cleared_at` has when its session was cleared."""
    later = [
        (at, action)
        for at, action in _what_followed(intervention, ledger, cleared_at)
        if at > intervention.at
    ]
    title = ledger.info.name if ledger else ""
    if not later:
        return FollowUp(intervention, title, "nothing", None)
    next_at, action = min(later)
    return FollowUp(intervention, title, action, next_at)


def _what_followed(
    intervention: Intervention, ledger: Ledger | None, cleared_at: Iterable[float]
) -> Iterator[tuple[float, NextAction]]:
    yield from ((at, "cleared") for at in cleared_at)
    if ledger is None:
        return
    yield from ((event.started, "compacted") for event in ledger.compactions if not event.automatic)
    match intervention.kind:
        case "held":
            yield from ((call.at, "sent it") for call in ledger.calls if call.role == "thread")
        case "stopped" | "turned away":
            last_call_at = max((call.at for call in ledger.calls.recent.values()), default=0)
            yield from ((at, "went on") for at in ledger.typed_at if at <= last_call_at)
        case _:
            assert_never(intervention.kind)
