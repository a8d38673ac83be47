"""Draws the help page, which explains the keys, the states, the zones and the figures."""

from rich.text import Text

from ctxwatch.economics.theory import VALLEY_SHARE_OF_PAIN
from ctxwatch.figures import percent
from ctxwatch.render.lines import ACCENT, MUTED, Lines, glossary, heading, wrap
from ctxwatch.render.phrases import API_PRICES

_STATES = (
    ("NEEDS YOU", "It cannot go on until you answer, as at a permission prompt."),
    ("RUNAWAY", "Since you last typed, it has spent too much, looped, or reached your plan's reserve."),
    ("STOPPED", "The guard stopped it. Type anything there to go on."),
    ("unguarded", "The guard is on, but no hook runs for it, or its model has no price."),
    ("FAILED", "Its last call ended in an error."),
    ("ASKS", "Its turn ended in a question."),
    ("asked", "Capitals go once you visit the session. Opening its details counts, unless it is blocked."),
    ("$12/h", "It is working, at that mean over the last 15 minutes, subagents included."),
    ("done", "Its turn ended, and asks nothing."),
    ("idle", "Its turn is over, and you have seen that."),
    ("closed", "The client has quit, or cleared it. A stop, error or question shows instead."),
)
_FIGURES = (
    (
        "rent",
        "Every call re-reads the whole conversation. Rent is what it pays for the part above the floor.",
    ),
    ("floor", "What a restart would have to rebuild: the context at a cycle's fifth call."),
    ("cycle", "The calls since the last restart or compaction."),
    ("u", "The cycle's length over its cheapest length. 1 is ideal, and 0.5 to 2 costs about the same."),
    ("+62%", "The premium: what old context has added to this cycle, against well-timed restarts."),
    ("excess", "The premium in dollars: at most what well-timed restarts would have saved."),
    ("R", "The price of a cache write, in cache reads. Effective R falls below it as misses pile up."),
    ("▁▂▃", "In a card: the cost so far, on one scale for all cards, and then the valley."),
    ("cache", "The time until it goes cold. After that, one call pays to write everything again."),
    ("limit", "The context at which the client compacts by itself, as in 255k of 367k."),
    (
        "saved",
        "What the last restart has saved, less its cost. Until it has paid back: what is left to repay.",
    ),
    ("5h 74%", "How much of a plan's allowance is used, by the provider's own meter."),
    ("✕ ▼ ●", "A cache miss, a restart, and where the session is now."),
    ("~ ≥ ?", "An estimate, a sum that lacks unpriced calls, and unknown."),
)


def help_page(keys: dict[str, list[str]], width: int, pain: float) -> Lines:
    """Draw the help. `keys` maps each effect to the keys that have it."""
    listed = [
        (" ".join(names) if len(names) < 9 else f"{names[0]}-{names[-1]}", effect)
        for effect, names in keys.items()
    ]
    zones = (
        ("fresh", "u is under 0.5. It is too early for a restart to pay."),
        ("valley", f"The premium is under {percent(VALLEY_SHARE_OF_PAIN * pain)}. Nothing to do."),
        ("+n%", f"Leaving the valley, but under {percent(pain)}. Restart at the next natural break."),
        ("tail", f"{percent(pain)} or more, with no upper bound. The banner prices the ways out."),
    )
    sections = [("Keys", listed), ("States", _STATES), ("Zones", zones), ("Figures", _FIGURES)]
    lines = [
        line
        for title, rows in sections
        for line in (*heading(title, width), *glossary(rows, width, f"bold {ACCENT}"))
    ]
    return [*lines[1:], Text(), *wrap(Text(API_PRICES, MUTED), width)]
