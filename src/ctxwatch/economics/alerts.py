"""Decides when to interrupt someone who is looking elsewhere. Each reason is given once."""

from collections.abc import Container, Iterator
from typing import Literal

from msgspec import Struct

from ctxwatch.economics.terms import Thresholds
from ctxwatch.snapshot import Session, Snapshot

AlertKind = Literal["tail", "expiring", "rate"]


class Alert(Struct, frozen=True):
    kind: AlertKind
    session: Session


class AlertGate:
    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self._spent: dict[tuple[str, AlertKind], int] = {}  # the cycle or idle spell last alerted on
        self._past_start_up = False

    def due(self, snapshot: Snapshot, muted: Container[str]) -> list[Alert]:
        """What was already so at start-up, or came about while muted, is used up in silence."""
        alerts = []
        for session in snapshot.sessions:
            for kind, occasion in self._reasons(session):
                is_new = self._spent.get((session.key, kind)) != occasion
                self._spent[session.key, kind] = occasion
                if is_new and self._past_start_up and session.key not in muted:
                    alerts.append(Alert(kind, session))
        self._past_start_up = self._past_start_up or snapshot.loading is None
        return alerts

    def _reasons(self, session: Session) -> Iterator[tuple[AlertKind, int]]:
        if session.status == "closed":
            return
        limits, cycle = self._thresholds, session.cycle
        if (
            cycle.zone == "tail"
            and cycle.excess_usd is not None
            and cycle.excess_usd >= limits.tail_excess_usd
        ):
            yield "tail", session.cycles
        if session.advice and session.advice.kind == "expiring" and session.waits_for_user:
            yield "expiring", session.calls
        if limits.rate_usd_per_hour is not None and (session.usd_per_hour or 0) > limits.rate_usd_per_hour:
            yield "rate", session.cycles
