"""Decides when to interrupt someone who is looking elsewhere. Each reason is given once."""

from collections.abc import Container, Iterator
from typing import Literal

from msgspec import Struct

from ctxwatch.economics.terms import AlertLevels
from ctxwatch.snapshot import Plan, Session, Snapshot

AlertKind = Literal["blocked", "plan", "tail", "expiring", "rate"]

BLOCKED_SECONDS = 60


class Alert(Struct, frozen=True):
    """A reason to interrupt the user, and the session or plan that it concerns."""

    kind: AlertKind
    about: Session | Plan


class AlertGate:
    """Picks the alerts out of successive snapshots, and lets each through once."""

    def __init__(self, alert_levels: AlertLevels) -> None:
        self._alert_levels = alert_levels
        self._spent: dict[tuple[str, AlertKind], float] = {}  # the cycle or wait last alerted on
        self._blocked_since: dict[str, float] = {}
        self._quiet_until: dict[object, float] = {}  # for each plan and forecast, the end of its window
        self._past_start_up = False

    def due(self, snapshot: Snapshot, muted: Container[str]) -> list[Alert]:
        """Return the new alerts. Those that held at start-up, or arose while muted, are never given."""
        self._blocked_since = {
            session.key: session.status_since or self._blocked_since.get(session.key, snapshot.at)
            for session in snapshot.sessions
            if session.waiting_for
        }
        alerts = [Alert("plan", plan) for plan in snapshot.limits if self._is_news(plan, snapshot.at)]
        for session in snapshot.sessions:
            for kind, occasion in self._reasons(session, snapshot.at):
                if self._spent.get((session.key, kind)) != occasion and session.key not in muted:
                    alerts.append(Alert(kind, session))
                self._spent[session.key, kind] = occasion
        was_past, self._past_start_up = self._past_start_up, self._past_start_up or snapshot.loading is None
        return alerts if was_past else []

    def _is_news(self, plan: Plan, now: float) -> bool:
        """Tell whether a plan's forecast is due an alert.

        A forecast comes and goes with the pace, so it is given once in a window.
        """
        key = (plan.agent, plan.limit_id, plan.window_minutes, plan.forecast)
        if plan.forecast not in ("runs out", "full") or now < self._quiet_until.get(key, now):
            return False
        self._quiet_until[key] = plan.resets_at or now + plan.window_minutes * 60
        return True

    def _reasons(self, session: Session, now: float) -> Iterator[tuple[AlertKind, float]]:
        if session.status == "closed":
            return
        if (since := self._blocked_since.get(session.key)) and now - since >= BLOCKED_SECONDS:
            yield "blocked", since
        limits, cycle = self._alert_levels, session.cycle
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
