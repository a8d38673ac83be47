"""The guard's `run` rule: a budget for what a session spends between two things that a person types."""

from ctxwatch.figures import exact
from ctxwatch.rules.rule import Headroom, RunRule, failing_call, sentences, spent_since_typing
from ctxwatch.snapshot import Intervention, Run


class RunBudget(RunRule):
    """Stops a run that has cost its budget, subagents included."""

    name = "run"
    default = 25.0
    stops_it = "at its budget"
    is_per_project = True

    def measure(self, run: Run) -> float:
        return run.cost_usd or 0

    def headroom(self, run: Run, limit: float) -> Headroom:
        return Headroom(usd=limit - self.measure(run))

    def description(self, limit: float) -> str:
        return f"A budget: stop a run at {exact(limit)} since you last typed"

    def in_monitor(self, run: Run, limit: float) -> list[str]:
        return [*failing_call(run), f"That is over the {exact(limit)} budget for a run"]

    def reason(self, done: Intervention, run: Run | None) -> str:
        over_budget = f"{spent_since_typing(done)}, and the budget for a run is {exact(done.limit_usd)}"
        return sentences(over_budget, *failing_call(run)[:1])
