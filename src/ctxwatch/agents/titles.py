"""Names an untitled session by its first prompt."""

import re

from ctxwatch.ledger.call import LABEL_LENGTH


def title_in(prompt: str) -> str:
    """Return the start of a prompt or, if that is a pasted hand-off note, of the task that it carries."""
    prompt = unwrapped(prompt)
    if "\n## " in prompt or "\r## " in prompt:
        from ctxwatch.agents.notes.pasted import pasted_in  # slow to load, and few prompts have headings

        if pasted := pasted_in(prompt):
            prompt = pasted.note.title or pasted.note.first_prompt or prompt
    return prompt[:LABEL_LENGTH]


def unwrapped(prompt: str) -> str:
    """Remove the tags that Claude Code puts around a paste, which a note then carries to any agent."""
    parts = re.split(r"</?pasted_content\b[^<>\n]*>", prompt) if "pasted_content" in prompt else [prompt]
    return "\n\n".join(part.strip("\r\n") for part in parts).strip()
