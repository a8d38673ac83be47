"""Decides when the user gets an alert, such as for a runaway session. Each occurrence alerts once."""

from collections.abc import Container, Iterator
from typing import Literal

from msgspec import Struct, field

from ctxwatch.economics.trace import RATE_SECONDS
from ctxwatch.snapshot import AlertLevels, Day, Intervention, Plan, Run, Session, Snapshot

AlertKind = Literal["blocked", "runaway", "stopped", "day", "plan", "tail", "expiring", "rate"]
BLOCKED_SECONDS = 60
_FORGOTTEN_AFTER_SECONDS = 30 * 86_400


class AlertEvent(Struct, frozen=True):
    """Identifies one occurrence of an alert, in the same way in every process, so that it is sent once."""

    kind: AlertKind
    subject: str  # a session's key, or which plan or day
    at: float
    # The cycle, wait or run that it belongs to; for a plan, the end of its window.
    episode: float = field(name="mark")  # saved records have it under that name
    usd: float = 0.0  # what the run had cost
    rule: str | None = None  # the name of the rule by which the guard can stop it
    limit: float = 0.0  # that rule's dollars or failures

    @classmethod
    def of_run(cls, session: str, run: Run, now: float) -> "AlertEvent":
        rule, limit = (run.breach.rule, run.breach.limit) if run.breach else (None, 0)
        return cls("runaway", session, now, run.began_at, run.cost_usd or 0, rule, limit)

    @classmethod
    def of_stop(cls, stop: Intervention, now: float) -> "AlertEvent":
        return cls("stopped", stop.session, now, stop.began_at, rule=stop.rule, limit=stop.limit or 0)

    @classmethod
    def of_day(cls, day: Day, now: float) -> "AlertEvent":
        return cls("day", f"budget of {day.budget_usd}", now, day.began_at)

    def is_news(self, last: "AlertEvent") -> bool:
        """Tell whether this event deserves an alert, given the last event of the same kind and subject."""
        if self.kind == "plan":  # a forecast comes and goes with the pace, so it is given once in a window
            return self.at >= last.episode
        is_past_raised_limit = self.rule is not None and self.rule == last.rule and self.limit > last.limit
        if self.kind != "runaway":
            return self.episode != last.episode or is_past_raised_limit
        has_doubled = self.usd >= 2 * last.usd > 0
        if self.episode == last.episode:
            return has_doubled or is_past_raised_limit or (self.rule is not None and last.rule is None)
        # The pace looks back past the prompt that began this run, so a new run alone does not make it news.
        return self.episode > last.episode and (
            self.rule is not None or has_doubled or self.at - last.at >= RATE_SECONDS
        )


class Alert(Struct, frozen=True):
    """An alert to send, with the session, plan, day or guard's stop that it is about."""

    event: AlertEvent
    about: Session | Plan | Day | Intervention

    @property
    def kind(self) -> AlertKind:
        return self.event.kind


class AlertGate:
    """Finds the alerts in each snapshot, and leaves out any that were already raised."""

    def __init__(self, alert_levels: AlertLevels) -> None:
        self._alert_levels = alert_levels
        self._last: dict[tuple[AlertKind, str], AlertEvent] = {}
        self._blocked_since: dict[str, float] = {}
        self._past_start_up = False

    def due(self, snapshot: Snapshot, muted: Container[str]) -> list[Alert]:
        """Return the new alerts. A muted session raises no alert, and at start-up only a runaway does."""
        self._blocked_since = {
            session.key: session.status_since or self._blocked_since.get(session.key, snapshot.at)
            for session in snapshot.sessions
            if session.waiting_for
        }
        alerts = []
        for alert in self._reasons(snapshot):
            event = alert.event
            if (last := self._last.get((alert.kind, event.subject))) is None or event.is_news(last):
                self.note(event)
                if event.subject not in muted and (self._past_start_up or alert.kind == "runaway"):
                    alerts.append(alert)
        self._past_start_up = self._past_start_up or snapshot.loading is None
        return alerts

    def note(self, event: AlertEvent) -> None:
        """Record an event, and drop the very old, since a watcher can run for months."""
        oldest = event.at - _FORGOTTEN_AFTER_SECONDS
        self._last = {name: last for name, last in self._last.items() if last.at > oldest}
        self._last[event.kind, event.subject] = event

    def _reasons(self, snapshot: Snapshot) -> Iterator[Alert]:
        now = snapshot.at
        for plan in snapshot.limits:
            if plan.is_in_trouble:
                subject = f"{plan.agent} {plan.login} {plan.limit_id} {plan.window_minutes} {plan.forecast}"
                ends_at = plan.resets_at or now + (plan.window_minutes * 60 or 86_400)
                yield Alert(AlertEvent("plan", subject, now, ends_at), plan)
        if snapshot.day and snapshot.day.breach:
            yield Alert(AlertEvent.of_day(snapshot.day, now), snapshot.day)
        for session in snapshot.sessions:
            if session.is_runaway and session.run:
                yield Alert(AlertEvent.of_run(session.key, session.run, now), session)
            for kind, episode in self._reasons_of(session, now):
                yield Alert(AlertEvent(kind, session.key, now, episode), session)
        for stop in snapshot.stops:
            yield Alert(AlertEvent.of_stop(stop, now), stop)

    def _reasons_of(self, session: Session, now: float) -> Iterator[tuple[AlertKind, float]]:
        if session.status == "closed":
            return
        if (since := self._blocked_since.get(session.key)) and now - since >= BLOCKED_SECONDS:
            yield "blocked", since
        levels, cycle = self._alert_levels, session.cycle
        if (
            cycle.zone == "tail"
            and cycle.excess_usd is not None
            and cycle.excess_usd >= levels.tail_excess_usd
        ):
            yield "tail", session.cycles
        if session.advice and session.advice.kind == "expiring" and session.waits_for_user:
            yield "expiring", session.calls
        if levels.rate_usd_per_hour is not None and (session.usd_per_hour or 0) > levels.rate_usd_per_hour:
            yield "rate", session.cycles
