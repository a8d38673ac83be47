"""The guard's `cold` rule: a pause before a prompt that would pay to write an expired cache again."""

from ctxwatch.figures import about, exact
from ctxwatch.rules.rule import ColdPromptRule
from ctxwatch.snapshot import ColdPrompt, Intervention


class ColdCache(ColdPromptRule):
    """Holds a prompt once if carrying on would cost much more than clearing the session."""

    name = "cold"
    default = 1.0

    def measure(self, prompt: ColdPrompt) -> float:
        return prompt.stake_usd

    def description(self, limit: float) -> str:
        return f"Hold a prompt once if a cold cache makes it {exact(limit)} dearer than /clear"

    def figure(self, done: Intervention) -> str:
        return f"cold, {about(done.usd)}"

    def reason(self, done: Intervention, short_id: str) -> str:
        carry_on, clear = about(done.usd), about(done.limit_usd)
        return (
            f"The cache is cold, so carrying on costs {carry_on}, and /clear {clear}.\n"
            f"To keep your place, paste the note from `ctxwatch handoff {short_id}` after /clear."
        )
