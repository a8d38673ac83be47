"""Breaks a live session's context down by category, and lists the items that have cost most to keep."""

from collections import defaultdict

from ctxwatch.economics.content import STARTUP
from ctxwatch.economics.stack import Stack, merged
from ctxwatch.safe_text import clean
from ctxwatch.snapshot import Heavy, Holding

_HEAVY_SHOWN, _FLAGGED_SHOWN = 8, 4
_LEAST_TOKENS = 50


def holdings(stack: Stack, token_usd: float | None) -> tuple[Holding, ...]:
    """Split the context into categories and their subcategories, largest first.

    `token_usd` is what each call pays for one token of context.
    """
    sizes = defaultdict[str, defaultdict[str, float]](lambda: defaultdict(float))
    sizes[STARTUP[0]][""] = stack.startup
    for layer in stack.layers:
        sizes[layer.place[0]][layer.place[1] if len(layer.place) > 1 else ""] += layer.tokens

    def holding(name: str, tokens: float, parts: tuple[Holding, ...] = ()) -> Holding:
        return Holding(clean(name), round(tokens), token_usd and tokens * token_usd, parts)

    def largest_first(found: list[Holding]) -> tuple[Holding, ...]:
        return tuple(sorted((part for part in found if part.tokens), key=lambda part: -part.tokens))

    return largest_first(
        [
            holding(
                top, sum(below.values()), largest_first([holding(*part) for part in below.items() if part[0]])
            )
            for top, below in sizes.items()
        ]
    )


def heavy_items(stack: Stack, priced: bool, cwd: str) -> tuple[Heavy, ...]:
    """Return the results, files and prompts with the most rent, then any others that could be avoided."""
    present = [
        (max(0.0, stack.usd(layer) - layer.arrival_usd), layer, layer.item)
        for layer in merged([layer for layer in stack.layers if layer.item])
        if layer.item and layer.tokens >= _LEAST_TOKENS
    ]
    ranked = sorted(present, key=lambda entry: (-round(entry[0], 9), -entry[1].tokens))
    flagged = [
        (rent, layer, item)
        for rent, layer, item in ranked[_HEAVY_SHOWN:]
        if item.near_limit or (item.kind == "file" and layer.times > 1)
    ]
    return tuple(
        Heavy(
            "tool" if item.kind == "server" else item.kind,
            clean(item.label.replace(f"{cwd}/", "") if cwd else item.label),
            round(layer.tokens),
            rent if priced else None,
            layer.times,
            item.near_limit,
        )
        for rent, layer, item in ranked[:_HEAVY_SHOWN] + flagged[:_FLAGGED_SHOWN]
    )
