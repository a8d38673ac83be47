"""The guard's `day` rule: a budget for what all agents together spend between two local midnights."""

from ctxwatch.figures import exact, usd
from ctxwatch.rules.rule import DayRule, Headroom
from ctxwatch.snapshot import Day

_USD_PER_SECOND = 2  # more than all of a machine's other sessions are taken to spend


class DayBudget(DayRule):
    """Stops every session once the day has cost its budget."""

    name = "day"
    default = None
    stops_it = "at the day's budget"

    def measure(self, day: Day) -> float:
        return day.cost_usd

    def headroom(self, day: Day, limit: float) -> Headroom:
        left_usd = limit - self.measure(day)
        return Headroom(usd=left_usd, seconds=left_usd / _USD_PER_SECOND)

    def description(self, limit: float) -> str:
        return f"Stop every session once all agents have spent {exact(limit)} in a day"

    def reason(self, cost_usd: float | None, limit: float | None) -> str:
        return f"Today has cost {usd(cost_usd)}, and the budget for a day is {exact(limit)}."
