"""Totals what past restarts cost and saved, and itemises the start-up context that each loads again."""

from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

from ctxwatch.past.sessions import PastSession
from ctxwatch.report.logic.tables import FloorPart, RestartKind, RestartTotals


def restart_totals(sessions: Sequence[PastSession]) -> tuple[RestartTotals, ...]:
    """Total the restarts that have a price, by kind."""
    restarts = [
        restart for session in sessions for restart in session.restarts if restart.cost_usd is not None
    ]
    rows = []
    for kind in get_args(RestartKind):
        if group := [restart for restart in restarts if restart.kind == kind]:
            nets = [restart.net_usd for restart in group if restart.net_usd is not None]
            losses = [-net for net in nets if net < 0]
            forced = [restart.cost_usd or 0 for restart in group if restart.forced]
            rows.append(
                RestartTotals(
                    kind,
                    count=len(group),
                    cost_usd=sum(restart.cost_usd or 0 for restart in group),
                    net_usd=sum(nets, 0.0),
                    losses=len(losses),
                    lost_usd=sum(losses, 0.0),
                    forced=len(forced),
                    forced_usd=sum(forced, 0.0),
                )
            )
    return tuple(rows)


def floor_parts(sessions: Sequence[PastSession]) -> tuple[FloorPart, ...]:
    """Total what the floors are made of, costliest first.

    Something counts as never called only if no session in the period called it.
    """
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
