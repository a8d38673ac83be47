"""Names an untitled session by its first prompt."""

from ctxwatch.agents.fields import unwrapped
from ctxwatch.ledger.call import LABEL_LENGTH


def title_in(prompt: str) -> str:
    """Return the start of a prompt or, if that is a pasted hand-off note, of the task that it carries."""
    prompt = unwrapped(prompt)
    if "\n## " in prompt or "\r## " in prompt:
        from ctxwatch.agents.notes.pasted import pasted_in  # slow to load, and few prompts have headings

        if pasted := pasted_in(prompt):
            prompt = pasted.note.title or pasted.note.first_prompt or prompt
    return prompt[:LABEL_LENGTH]
