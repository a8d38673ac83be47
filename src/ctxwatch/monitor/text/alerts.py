"""Words an alert as one line of text, and as the JSON that `watch --json` prints."""

from typing import assert_never

from ctxwatch.economics.alerts import Alert
from ctxwatch.figures import usd
from ctxwatch.ledger.ledger import id_in
from ctxwatch.monitor.text import wants
from ctxwatch.monitor.text.json_output import run_json
from ctxwatch.render import advice, plans, runs
from ctxwatch.render.json_output import iso_time
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Day, Intervention, Plan, Session, Snapshot


def alert_line(alert: Alert, snapshot: Snapshot) -> str:
    match about := alert.about:
        case Plan():
            return f"{about.agent} {plans.warning(about, snapshot.at)[0]}."
        case Day():
            return runs.day_alert(about)
        case Intervention():
            session = session_of(alert, snapshot)
            job = runs.Job.of(session) if session else runs.Job(id_of(alert) or "", "", "")
            return runs.stop_alert(about, job)
        case Session():
            return f"{runs.session_name(about)} {_session_alert(alert, about, snapshot.at)}"
        case _:
            assert_never(about)


def alert_json(alert: Alert, snapshot: Snapshot) -> dict[str, object]:
    """Return what `watch --json` prints. The field names are a public interface."""
    session = session_of(alert, snapshot)
    agent_of_plan = alert.about.agent if isinstance(alert.about, Plan) else None
    return {
        "schema": 1,
        "at": iso_time(snapshot.at),
        "kind": alert.kind,
        "text": alert_line(alert, snapshot),
        "id": id_of(alert),
        "agent": session.dialect.name if session else agent_of_plan,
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


def _whether_it_stops(session: Session) -> str:
    if session.unguarded == "no hook":  # with no price, a rule that is broken all the same still stops it
        return "It is unguarded, so nothing will stop it."
    if not session.guard_is_on:
        return "The guard is off, so nothing will stop it."
    # The stop is the same event, so the alert command will hear no more of it.
    return f"The guard stops it there. {runs.way_on(runs.Job.of(session))}"


def _session_alert(alert: Alert, session: Session, now: float) -> str:
    """Word an alert about a session, to follow the session's name."""
    its_advice = session.advice
    match alert.kind:
        case "blocked":
            state, request = session.waiting_for or "it is blocked", wants.words(session)
            return f"needs you: {state}" + ("." if request in ("", state) else f" ({request}).")
        case "rate":
            return f"is spending {usd(session.usd_per_hour)} an hour, over your limit."
        case "runaway" if its_advice:
            reason = advice.reasons(session, its_advice, now)[0]
            seen = f"{reason}. {advice.afterthoughts(session, its_advice)[0]}"
            return (
                f"{seen} {_whether_it_stops(session)}"
                if alert.event.rule and session.dialect.has_hooks
                else seen
            )
        case "expiring" if its_advice:
            reason = advice.reasons(session, its_advice, now)[0]
        case "tail" | "runaway" | "expiring" | "stopped" | "day" | "plan":  # the last three never come here
            reason = advice.overpaying(session)[0]
        case _:
            assert_never(alert.kind)
    return f"{reason}." + (f" {advice.actions(session, its_advice)[0]}." if its_advice else "")
