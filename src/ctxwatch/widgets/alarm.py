"""Delivers the monitor's alerts: as a toast, the bell, a desktop notification and the user's command."""

import asyncio
from collections.abc import Callable, Container

from textual.widget import Widget

from ctxwatch.economics.alerts import Alert, AlertGate
from ctxwatch.monitor.outgoing import claim_for_command
from ctxwatch.monitor.text.alerts import alert_line
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Snapshot
from ctxwatch.system import desktop
from ctxwatch.system.notifier import run_alert_command

_TOAST_SECONDS = 10


class Alarm:
    """Checks each snapshot for alerts that are due, and delivers them."""

    def __init__(self, owner: Widget, settings: Settings) -> None:
        self._owner = owner
        self._delivery = settings.delivery
        self._gate = AlertGate(settings.alert_levels)
        self._failure_reported = False

    def check(self, snapshot: Snapshot, muted: Container[str], is_in_view: Callable[[Alert], bool]) -> None:
        alerts = self._gate.due(snapshot, muted) if self._delivery.enabled else []
        if not alerts:
            return
        lines = [alert_line(alert, snapshot) for alert in alerts]
        if unseen := [line for line, alert in zip(lines, alerts, strict=True) if not is_in_view(alert)]:
            toast = f"{len(unseen)} alerts. {unseen[0]}" if len(unseen) > 1 else unseen[0]
            self._owner.notify(toast, severity="warning", timeout=_TOAST_SECONDS, markup=False)
        if self._delivery.bell:
            self._owner.app.bell()
        if self._delivery.notification:
            self._owner.run_worker(self._notify_terminal(" ".join(lines)))
        if outgoing := claim_for_command(alerts, snapshot, self._gate, self._delivery):
            self._owner.run_worker(self._run_command(outgoing))

    async def _notify_terminal(self, text: str) -> None:
        if driver := self._owner.app._driver:  # Textual has no public way to write a sequence
            await asyncio.to_thread(desktop.notify, text, driver.write, self._delivery.command)

    async def _run_command(self, text: str) -> None:
        failure = await run_alert_command(self._delivery.command, text)
        if failure and not self._failure_reported:
            self._failure_reported = True
            message = f"The alert command {self._delivery.command[0]} failed: {failure}."
            self._owner.notify(message, severity="error", timeout=_TOAST_SECONDS, markup=False)
