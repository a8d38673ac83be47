"""Splits a session's first context, which every later call carries, into parts such as the system prompt."""

from collections.abc import Container

from ctxwatch.ledger.call import CHARACTERS_PER_TOKEN
from ctxwatch.ledger.ledger import Ledger
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import StartupPart

NOT_RECORDED = "not recorded"


def tokens_per_character(ledger: Ledger, first_context: int) -> float:
    """Estimate the tokens in one character of the start-up context.

    The recorded parts are scaled up to fill the first context only if the client recorded all of that
    context.
    """
    characters = sum(piece.characters for piece in ledger.startup)
    is_whole = any(piece.part == "system" for piece in ledger.startup)
    scale = first_context / characters if characters else 0
    return scale if is_whole else min(scale, 1 / CHARACTERS_PER_TOKEN)


def startup_parts(
    ledger: Ledger, first_context: int, usd: float | None, called: Container[str]
) -> tuple[StartupPart, ...]:
    """Split the first call's context into its parts, largest first."""
    scale = tokens_per_character(ledger, first_context)
    sizes, so_far = [], 0
    for piece in ledger.startup:  # rounding the running total makes the parts add up exactly
        tokens = round((so_far + piece.characters) * scale) - round(so_far * scale)
        so_far += piece.characters
        sizes.append((piece.part, piece.label, tokens, [name for name in piece.offers if name not in called]))
    sizes.append(("unknown", NOT_RECORDED, first_context - round(so_far * scale), []))
    return tuple(
        StartupPart(
            part, clean(label), tokens, usd and usd * tokens / first_context, tuple(map(clean, unused))
        )
        for part, label, tokens, unused in sorted(sizes, key=lambda size: -size[2])
        if tokens > 0
    )
