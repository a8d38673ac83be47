"""Attributes a call's tokens to categories, such as prompts, thinking and each tool's results.

Thinking is the recorded reasoning count. Without such a count, thinking is the output less an estimate of its
visible part, if the reply thought at all.
"""

from collections.abc import Sequence

from ctxwatch.ledger.call import Call, Item

Place = tuple[str, ...]
"""A path in the tree of categories, from the top down: `("tools", "Read", "src/parser.go")`."""
Share = tuple[Place, float, Item | None]
"""A place and its size. The item is given if it arrived from outside, and not if the model wrote it."""

STARTUP, SUMMARIES, UNRECORDED = ("startup",), ("summaries",), ("unrecorded",)
_REPLIES, _PROMPTS = ("replies",), ("prompts",)
_VISIBLE_CHARACTERS_PER_TOKEN = 2.5  # replies are mostly code and JSON
_RESULT_WRAPPING = 40  # characters


def place_of(item: Item) -> Place:
    if item.tool:
        return ("tools", item.tool, item.subject) if item.subject else ("tools", item.tool)
    return _PROMPTS if item.kind == "prompt" else ("injected", item.subject or item.label)


def output_shares(call: Call) -> list[Share]:
    """Split a call's output tokens into its thinking, its text and its tool calls."""
    reply, output = call.reply, call.output
    if reply is None:
        return [(UNRECORDED, output, None)] if output else []
    visible = _visible(call)
    thinking: float = reply.reasoning or 0
    if reply.thought and not thinking:
        thinking = output - sum([length for _, length, _ in visible]) / _VISIBLE_CHARACTERS_PER_TOKEN
    if thinking <= 0:
        return shared(output, visible)
    thinking = min(thinking, output)
    place = ("thinking", call.effort) if call.effort else ("thinking",)
    return [(place, thinking, None), *shared(output - thinking, visible)] if output else []


def growth_shares(growth: float, previous: Call, written: list[Share], call: Call) -> list[Share]:
    """Split what the context gained between two calls. `written` is the output of `previous`."""
    arrived: list[Share] = [
        (place_of(item), item.characters + (_RESULT_WRAPPING if item.tool else 0), item)
        for item in call.items
    ]
    if previous.unfinished:
        return shared(growth, _visible(previous) + arrived)
    if growth < previous.output:
        return shared(growth, written)
    return written + shared(growth - previous.output, arrived)


def shared(tokens: float, sized: Sequence[Share]) -> list[Share]:
    """Share out tokens in proportion to sizes. With nothing to share them among, they are unrecorded."""
    if tokens <= 0:
        return []
    if not (whole := sum([size for _, size, _ in sized])):
        return [(UNRECORDED, tokens, None)]
    return [(place, tokens * size / whole, item) for place, size, item in sized if size]


def _visible(call: Call) -> list[Share]:
    """List a reply's text and tool calls, by their length in characters."""
    if call.reply is None:
        return []
    uses: list[Share] = [(place_of(use), use.characters, None) for use in call.reply.uses]
    return [(_REPLIES, call.reply.characters, None), *uses]
