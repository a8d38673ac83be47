"""The guard's `repeats` rule: a limit on how often one tool call may fail in a loop that goes nowhere."""

from ctxwatch.figures import counted
from ctxwatch.rules.rule import Headroom, RunRule, failing_call, run_cost, sentences, spent_since_typing
from ctxwatch.snapshot import Intervention, Run


class RepeatedFailures(RunRule):
    """Stops a run in which one thread keeps retrying a tool call that fails."""

    name = "repeats"
    default = 10
    stops_it = "in a loop"
    is_in_dollars = False

    def parse(self, value: object) -> float:
        if not str(value).strip().isdecimal() or (count := int(str(value))) < 2:
            raise ValueError("expected a whole number from 2 up, or false to turn it off")
        return count

    def amount(self, limit: float) -> str:
        return f"{limit:.0f}"

    def measure(self, run: Run) -> float:
        return run.repeats

    def headroom(self, run: Run, limit: float) -> Headroom:
        return Headroom(failures=limit - self.measure(run))

    def description(self, limit: float) -> str:
        return f"Stop a run once one tool call has failed {self.amount(limit)} times with no progress"

    def figure(self, done: Intervention) -> str:
        return f"{done.repeats} failures"

    def in_monitor(self, run: Run, limit: float) -> list[str]:
        return failing_call(run, at_least=limit)

    def in_status_line(self, run: Run) -> list[str]:
        return [
            f"runaway: failed {counted(run.failures, 'time')}, {run_cost(run)}",
            f"runaway: failed {run.failures:,}×",
            "runaway",
        ]

    def reason(self, done: Intervention, run: Run | None) -> str:
        unnamed = f"One tool call failed {counted(done.repeats, 'time')}"
        return sentences(spent_since_typing(done), next(iter(failing_call(run, done.repeats)), unnamed))
