"""The guard's `pace` rule: an alert when a working session spends too many dollars an hour."""

import math

from ctxwatch.figures import exact, rough
from ctxwatch.rules.rule import RunRule, failing_call
from ctxwatch.snapshot import Run


class SpendingPace(RunRule):
    """Flags a run as a runaway when it spends too many dollars an hour. It only alerts, and stops nothing."""

    name = "pace"
    default = 100.0
    only_alerts = True

    def measure(self, run: Run) -> float:
        return run.usd_per_hour or 0

    def description(self, limit: float) -> str:
        return f"Alert, and stop nothing, at {exact(limit)} an hour"

    def in_monitor(self, run: Run, limit: float) -> list[str]:
        return [*failing_call(run), f"A pace of {rough(run.usd_per_hour)}/h is over the limit"]

    def in_status_line(self, run: Run) -> list[str]:
        pace = run.usd_per_hour or 1
        unit = 10 ** math.floor(math.log10(pace))  # one significant figure, so that a saved line stays true
        return [f"runaway: over {rough(pace // unit * unit)}/h", "runaway"]
