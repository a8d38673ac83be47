"""Splits an OpenCode reply that took several API requests into calls.

The reply's row holds only the last call's tokens. Each call's own are in a `step-finish` part.
"""

from msgspec.structs import replace

from ctxwatch.agents.opencode.database import Row
from ctxwatch.agents.opencode.rows import Message, Part


def split_by_call(row: Row, message: Message) -> list[tuple[Row, Message]]:
    """Return a row for each call. The last keeps the reply's id, as a reply of one call does."""
    ends = [number for number, part in enumerate(row.parts) if part.type == "step-finish" and part.tokens]
    if not ends or (len(ends) == 1 and message.tokens and message.tokens.context):
        return [(row, message)]
    earlier, first, times = [], 0, message.time
    for number, end in enumerate(ends[:-1]):
        parts, finish = row.parts[first : end + 1], row.parts[end]
        tools_began, tools_ended = _tool_times(parts, "start"), _tool_times(parts, "end")
        answered = min(tools_began, default=times.created)
        billed = replace(
            message,
            tokens=finish.tokens,
            cost=finish.cost,
            finish=finish.reason,
            time=replace(times, streamed=answered),
        )
        earlier.append((replace(row, place=(row.place[0], f"{row.place[1]}:{number}"), parts=parts), billed))
        first, times = end + 1, replace(times, created=max(tools_ended, default=times.created))
    finish = row.parts[ends[-1]]
    last = replace(message, tokens=finish.tokens, cost=finish.cost, time=times)
    return [*earlier, (replace(row, parts=row.parts[first:]), last)]


def _tool_times(parts: list[Part], edge: str) -> list[float]:
    spans = (part.state.time for part in parts)
    return [at for span in spans if isinstance(span, dict) and isinstance(at := span.get(edge), int | float)]
