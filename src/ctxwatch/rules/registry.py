"""The list of the guard's rules. To add one, write its file and list it in `RULES`."""

from ctxwatch.rules.cold import ColdCache
from ctxwatch.rules.day import DayBudget
from ctxwatch.rules.pace import SpendingPace
from ctxwatch.rules.plan import PlanReserve
from ctxwatch.rules.repeats import RepeatedFailures
from ctxwatch.rules.rule import ColdPromptRule, DayRule, GuardLimits, RunRule
from ctxwatch.rules.run import RunBudget

AnyRule = RunRule | DayRule | ColdPromptRule

RULES: list[AnyRule] = [  # where several are broken at once, the first is the one that is reported
    RunBudget(),
    RepeatedFailures(),
    PlanReserve(),
    SpendingPace(),
    DayBudget(),
    ColdCache(),
]

RULE_NAMED = {rule.name: rule for rule in RULES}
DEFAULT_LIMITS: GuardLimits = {rule.name: rule.default for rule in RULES}
RUN_RULES = {rule.name: rule for rule in RULES if isinstance(rule, RunRule)}
DAY_RULES = {rule.name: rule for rule in RULES if isinstance(rule, DayRule)}
COLD_PROMPT_RULES = [rule for rule in RULES if isinstance(rule, ColdPromptRule)]
STOPPING_RUN_RULES = [rule for rule in RUN_RULES.values() if not rule.only_alerts]


def limits_the_day(limits: GuardLimits) -> bool:
    """Tell whether any rule on the day is on, so that every session of the day has to be added up."""
    return any(limits[name] is not None for name in DAY_RULES)
