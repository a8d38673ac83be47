"""What restarting has paid over a period, and what each restart has to rebuild."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

from ctxwatch.past.sessions import PastSession
from ctxwatch.reports.tables import FloorPart, Receipts, RestartKind


def receipt_totals(sessions: Sequence[PastSession]) -> tuple[Receipts, ...]:
    """Of the restarts that have a price."""
    restarts = [one for session in sessions for one in session.restarts if one.net_usd is not None]
    rows = []
    for kind in get_args(RestartKind):
        if group := [one for one in restarts if one.kind == kind]:
            nets = [one.net_usd or 0 for one in group]
            losses = [-net for net in nets if net < 0]
            cost = sum(one.cost_usd or 0 for one in group)
            rows.append(Receipts(kind, len(group), cost, sum(nets), len(losses), sum(losses, 0.0)))
    return tuple(rows)


def floor_parts(sessions: Sequence[PastSession]) -> tuple[FloorPart, ...]:
    """Costliest first. Something counts as never called only if no session in the period called it."""
    called = {name for session in sessions for name in session.called}
    by_label = defaultdict(list)
    for session in sessions:
        for part in session.main.startup:
            by_label[part.part, part.label].append(part)
    rows = []
    for (kind, label), parts in by_label.items():
        priced = [part.usd for part in parts if part.usd is not None]
        offered = {name for part in parts for name in part.never_called}
        tokens = round(sum(part.tokens for part in parts) / len(parts))
        rows.append(
            FloorPart(
                kind,
                label,
                tokens,
                len(parts),
                sum(priced) if priced else None,
                tuple(sorted(offered - called)),
            )
        )
    return tuple(sorted(rows, key=lambda row: (row.part == "unknown", -(row.usd or 0), -row.tokens)))
