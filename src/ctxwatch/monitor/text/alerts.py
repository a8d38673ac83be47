"""An alert as a line of text, and as JSON."""

from ctxwatch.economics.alerts import Alert
from ctxwatch.figures import usd
from ctxwatch.ledger.ledger import id_in
from ctxwatch.monitor.text.export import run_json
from ctxwatch.render import advice, plans, runs
from ctxwatch.render.json_output import iso_time
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Day, Intervention, Plan, Session, Snapshot


def alert_line(alert: Alert, snapshot: Snapshot) -> str:
    about, now = alert.about, snapshot.at
    if isinstance(about, Plan):
        return f"{about.agent} {plans.warning(about, now)[0]}."
    if isinstance(about, Day):
        return runs.day_alert(about)
    session = session_of(alert, snapshot)
    name = runs.session_name(session.title, session.project) if session else f"session {id_of(alert)}"
    return (
        runs.stop_alert(about, name, session.run if session else None)
        if isinstance(about, Intervention)
        else f"{name} {_session_alert(alert, about, now)}"
    )


def alert_json(alert: Alert, snapshot: Snapshot) -> dict[str, object]:
    """Return what `watch --json` prints. The field names are a public interface."""
    session = session_of(alert, snapshot)
    return {
        "schema": 1,
        "at": iso_time(snapshot.at),
        "kind": alert.kind,
        "text": alert_line(alert, snapshot),
        "id": id_of(alert),
        "agent": session.dialect.name
        if session
        else alert.about.agent
        if isinstance(alert.about, Plan)
        else None,
        "title": session and session.title,
        "project": (session and session.project) or None,
        "run": run_json(session.run) if session else None,
    }


def session_of(alert: Alert, snapshot: Snapshot) -> Session | None:
    if isinstance(alert.about, Session):
        return alert.about
    return next((session for session in snapshot.sessions if session.key == alert.event.subject), None)


def id_of(alert: Alert) -> str | None:
    """Return the id of the session that the alert is about, if it is about one."""
    if isinstance(alert.about, Intervention):
        return clean(id_in(alert.about.session)) or None
    return alert.about.id if isinstance(alert.about, Session) else None


def _session_alert(alert: Alert, session: Session, now: float) -> str:
    its_advice = session.advice
    if alert.kind == "blocked":
        return f"needs you: {session.waiting_for}."
    if alert.kind == "rate":
        return f"is spending {usd(session.usd_per_hour)} an hour, over your limit."
    if its_advice and alert.kind == "runaway":
        seen = (
            f"{advice.reasons(session, its_advice, now)[0]}. {advice.afterthoughts(session, its_advice)[0]}"
        )
        can_be_stopped = alert.event.rule is not None and session.dialect.has_hooks
        return f"{seen} With the guard on, it stops there until you type." if can_be_stopped else seen
    why = (
        advice.reasons(session, its_advice, now)
        if its_advice and alert.kind == "expiring"
        else advice.overpaying(session)
    )
    return f"{why[0]}." + (f" {advice.actions(session, its_advice)[0]}." if its_advice else "")
