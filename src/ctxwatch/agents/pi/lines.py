"""The parts of pi's lines that ctxwatch reads."""

from datetime import datetime

import msgspec
from msgspec import Struct, field

from ctxwatch.agents.fields import Count, counted


class Usage(Struct, rename="camel", gc=False):
    """A request's token counts, and what pi took it to cost."""

    input: Count = None
    cache_write: Count = None
    cache_write_1h: Count = field(default=None, name="cacheWrite1h")
    cache_read: Count = None
    output: Count = None
    reasoning: object = None
    cost: object = None

    @property
    def counts(self) -> tuple[int, int, int, int, int]:
        """Uncached input, all writes, 1-hour writes, reads and output."""
        write = counted(self.cache_write)
        write_1h = min(counted(self.cache_write_1h), write)
        return counted(self.input), write, write_1h, counted(self.cache_read), counted(self.output)

    @property
    def usd(self) -> object:
        return self.cost.get("total") if isinstance(self.cost, dict) else self.cost


class Billed(Struct, rename="camel", gc=False):
    """The billing fields, which a line and the message in it can each have."""

    provider: object = None
    model: object = None
    usage: Usage | None = None
    content: object = None


class Child(Billed, rename="camel"):
    """One subagent's totals, as reported in the result of the pi extension's tool that ran the subagent."""

    session_file: object = None


class _Details(Struct):
    results: list[Child] = []


class Message(Billed, rename="camel"):
    """A prompt, a reply, a tool's result or a command that the user ran."""

    role: object = None
    timestamp: object = None  # of a reply, when its request left, in milliseconds
    response_id: object = None
    thinking_level: object = None
    tool_call_id: object = None
    tool_name: object = None
    is_error: object = None
    stop_reason: object = None
    error_message: object = None
    command: object = None
    output: object = None
    exclude_from_context: object = None
    details: msgspec.Raw = msgspec.Raw(b"{}")

    @property
    def children(self) -> list[Child]:
        try:
            return msgspec.json.decode(self.details, type=_Details).results
        except ValueError:  # each tool has details of its own shape
            return []


class Line(Billed, rename="camel"):
    """One line of a session."""

    type: str | None = None
    id: object = None
    timestamp: datetime | None = None
    message: Message | None = None
    version: object = None
    cwd: object = None
    parent_session: object = None
    name: object = None
    kind: object = None
    model_id: object = None
    summary: object = None
    tokens_before: object = None


decode = msgspec.json.Decoder(Line).decode
