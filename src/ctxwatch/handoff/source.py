"""Reads what a hand-off note needs, such as the prompts, edits and failures, from a session's transcript."""

from ctxwatch.agents.registry import AGENTS
from ctxwatch.errors import UserError
from ctxwatch.ledger.handoff import Handoff


def handoff_of(agent: str, path: str, session_id: str) -> Handoff:
    """Read the material for a session's hand-off note, which can take a second, or raise `UserError`."""
    reader = AGENTS[agent]
    try:
        handoff = reader.read_handoff(path, session_id)
    except FileNotFoundError:
        raise UserError(
            "this session's transcript is gone, and the history keeps none of its words"
        ) from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if handoff is None:
        raise UserError(f"ctxwatch cannot make a hand-off from a {reader.dialect.product} session")
    return handoff
