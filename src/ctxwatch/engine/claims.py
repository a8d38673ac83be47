"""Makes one event run the alert command once, however many monitors, watchers and hooks see it."""

from msgspec.structs import replace

from ctxwatch.economics.alerts import AlertEvent, AlertGate
from ctxwatch.store.claims import Claims
from ctxwatch.system.folders import state_folder


def is_ours_to_send(event: AlertEvent, gate: AlertGate | None = None) -> bool:
    """Claim an alert, and tell whether this process is the one to send it.

    If another process has sent the alert, `gate` is given its cost, and alerts again only when that doubles.
    """
    if event.kind == "stopped":  # the hook that made the stop has claimed its alert
        return False
    without_subject = replace(event, subject="")  # so that a forgotten session leaves no id behind
    try:
        sent = Claims(state_folder()).claim((event.kind, event.subject), without_subject, event.is_news)
    except OSError:
        return True  # two alerts are better than none
    if sent and gate and sent.episode == event.episode:
        gate.note(replace(event, usd=sent.usd))
    return sent is None
