"""Words the message that a hook shows in the client when it holds a prompt or stops a run."""

from collections.abc import Sequence
from typing import assert_never

from ctxwatch.render.runs import headless_ways, why_stopped
from ctxwatch.rules.registry import RULE_NAMED
from ctxwatch.rules.rule import ColdPromptRule, DayRule, RunRule
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Intervention, Run


def client_message(
    interventions: Sequence[Intervention], run: Run | None, session_id: str, is_headless: bool
) -> str:
    """Say what the guard did, why, and how to go on. Only a held prompt can have several reasons."""
    explanations = [_explanation(each, run, session_id, is_headless) for each in interventions]
    match interventions[0].kind:
        case "held":
            return "\n".join(["ctxwatch held this prompt. Press Enter to send it anyway.", *explanations])
        case "stopped":
            return f"ctxwatch stopped this run. {explanations[0]}"
        case "turned away":
            if is_headless:
                return f"ctxwatch refused this prompt. {explanations[0]}"
            return (
                f"ctxwatch stopped this run, and kept it from starting again by itself. {explanations[0]} "
                "If you typed this, send it again now."
            )
        case _:
            assert_never(interventions[0].kind)


def _explanation(intervention: Intervention, run: Run | None, session_id: str, is_headless: bool) -> str:
    """Give the rule's reason, and then the way to go on."""
    match rule := RULE_NAMED[intervention.rule]:
        case RunRule():
            way_on = _headless_way_on(rule) if is_headless else "Type anything to go on."
            return f"{why_stopped(intervention, run)} {way_on}"
        case DayRule():
            return f"{why_stopped(intervention, run)} {_way_past_the_day(intervention, is_headless)}"
        case ColdPromptRule():
            return rule.reason(intervention, clean(session_id)[:8])
        case _:
            assert_never(rule)


def _headless_way_on(rule: RunRule) -> str:
    return "A new prompt starts a new run." if rule.ends_with_the_run else headless_ways(rule.name)


def _way_past_the_day(intervention: Intervention, is_headless: bool) -> str:
    match intervention.kind:
        case "held":
            return "Once sent, this session goes on under the budget for a run."
        case "stopped" | "turned away":
            if is_headless:
                return headless_ways(intervention.rule)
            return "Type anything to go on, and press Enter again when it is held."
        case _:
            assert_never(intervention.kind)
