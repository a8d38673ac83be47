"""Picks the alerts that this process sends to the alert command, and words them for leaving the machine."""

from collections.abc import Iterable

from msgspec.structs import replace

from ctxwatch.commands.disclosure import disclosed
from ctxwatch.economics.alerts import Alert, AlertGate
from ctxwatch.engine.claims import is_ours_to_send
from ctxwatch.monitor.text.alerts import alert_line, id_of
from ctxwatch.render.runs import with_id
from ctxwatch.settings.settings import Delivery
from ctxwatch.snapshot import Snapshot


def claim_for_command(
    alerts: Iterable[Alert], snapshot: Snapshot, gate: AlertGate, delivery: Delivery
) -> str:
    """Claim the alerts that no other process has sent, and return their text, which may be empty."""
    ours = [alert for alert in alerts if delivery.runs_command and is_ours_to_send(alert.event, gate)]
    moment = Snapshot(at=snapshot.at, pain=snapshot.pain)  # with no session whose words could be quoted
    reduced = (replace(alert, about=disclosed(alert.about, delivery)) for alert in ours)
    return " ".join(with_id(alert_line(alert, moment), id_of(alert)) for alert in reduced)
