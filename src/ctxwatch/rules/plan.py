"""The guard's `plan` rule: unattended work leaves the last part of a subscription's window for you."""

from collections.abc import Sequence

from ctxwatch.figures import local_time, window_name
from ctxwatch.rules.rule import RunRule, sentences
from ctxwatch.snapshot import Intervention, PlanWindow, Run


class PlanReserve(RunRule):
    """Stops a run once the provider says that so many percent of any window of its plan are used."""

    name = "plan"
    default = None
    stops_it = "at the plan's reserve"
    is_in_dollars = False
    ends_with_the_run = False
    when_to_stop = "To keep the rest for yourself"

    def parse(self, value: object) -> float:
        from ctxwatch import quantities  # the status line needs it only with a settings file

        if not 1 <= (points := round(100 * quantities.percent(value), 6)) <= 100:
            raise ValueError("expected a percentage from 1 to 100, such as 90, or false to turn it off")
        return points

    def amount(self, limit: float) -> str:
        return f"{limit:g}%"

    def measure(self, run: Run) -> float:
        return max((window.percent_used for window in run.plan_windows), default=0)

    def description(self, limit: float) -> str:
        return f"Stop a run once a window of your plan is {self.amount(limit)} used"

    def figure(self, done: Intervention) -> str:
        return _use(done.plan_windows)

    def in_monitor(self, run: Run, limit: float) -> list[str]:
        use = _use(run.plan_windows)
        return [f"Your plan is at {use}, and past {self.amount(limit)} is kept for you", f"Plan at {use}"]

    def in_banner(self, run: Run) -> list[str]:
        return ["is using your plan's reserve", "uses your plan's reserve", "uses the reserve"]

    def in_status_line(self, run: Run) -> list[str]:
        return [f"using your plan's reserve: {_use(run.plan_windows)}", "using the reserve", "reserve"]

    def reason(self, done: Intervention, run: Run | None) -> str:
        window = _fullest(done.plan_windows)
        resets = f", until {local_time(window.resets_at, '%a %H:%M')}" if window.resets_at else ""
        return sentences(
            f"Your plan's {window_name(window.minutes)} window is {window.percent_used:.3g}% used",
            f"What is left past {self.amount(done.limit or 0)} is kept for you{resets}",
        )


def _fullest(windows: Sequence[PlanWindow]) -> PlanWindow:
    return max(windows, key=lambda window: window.percent_used)


def _use(windows: Sequence[PlanWindow]) -> str:
    window = _fullest(windows)
    return f"{window_name(window.minutes)} {window.percent_used:.3g}%"
