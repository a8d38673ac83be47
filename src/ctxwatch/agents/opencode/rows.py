"""The JSON in OpenCode's database rows. Versions 1 and 2 differ in little but names, and share the types."""

from typing import TypeVar

import msgspec
from msgspec import Struct, field

from ctxwatch.agents.fields import Count, counted, text_in, text_of
from ctxwatch.agents.repair import repaired
from ctxwatch.ledger.call import LABEL_LENGTH, UNKNOWN_MODEL

T = TypeVar("T")
_Milliseconds = float | None


class _Cache(Struct, frozen=True, gc=False):
    read: Count = None
    write: Count = None


class Tokens(Struct, frozen=True, gc=False):
    """A reply's token counts."""

    input: Count = None
    output: Count = None
    reasoning: Count = None
    total: object = None
    cache: _Cache = _Cache()

    @property
    def context(self) -> int:
        return counted(self.input) + counted(self.cache.write) + counted(self.cache.read)

    @property
    def whole_output(self) -> int:
        """The output tokens, reasoning included.

        Reasoning is counted apart, except where an old client's total shows that it was not.
        """
        output, reasoning = counted(self.output), counted(self.reasoning)
        written = (self.input or 0) + (self.cache.write or 0) + (self.cache.read or 0) + (self.output or 0)
        return output if self.total == written and reasoning <= output else output + reasoning


class Times(Struct, frozen=True, gc=False):
    """When a record was begun and finished."""

    created: _Milliseconds = None
    streamed: _Milliseconds = None
    completed: _Milliseconds = None  # only once its tools have run

    @property
    def ended(self) -> _Milliseconds:
        """When the reply ended, as nearly as is known."""
        return self.streamed or self.completed or self.created


class _Outcome(Struct, gc=False):
    exit: object = None


class _State(Struct, frozen=True):
    status: object = None
    input: object = None
    output: object = None
    content: object = None
    error: object = None
    metadata: _Outcome | None = None
    time: object = None

    @property
    def text(self) -> str:
        error = self.error.get("message") if isinstance(self.error, dict) else self.error
        return text_in(self.output or self.content or error)

    @property
    def failed(self) -> bool:
        return self.status == "error" or bool(self.metadata and self.metadata.exit)


class Part(Struct):
    """One part of a message, such as text or a tool call."""

    type: object = None
    text: object = None
    synthetic: object = None  # the client's words, not the user's
    auto: object = None
    tool: object = None
    name: object = None
    state: _State = _State()
    # These three are on a `step-finish` part, which ends a call.
    tokens: Tokens | None = None
    cost: object = None
    reason: object = None


class Message(Struct):
    """The JSON of one message row."""

    role: object = None
    time: Times = Times()
    tokens: Tokens | None = None
    cost: object = None
    model: object = None
    model_id: object = field(default=None, name="modelID")
    provider_id: object = field(default=None, name="providerID")
    variant: object = None
    agent: object = None
    summary: msgspec.Raw = msgspec.Raw()  # on a prompt, it holds whole diffs
    finish: object = None
    status: object = None
    reason: object = None
    error: object = None
    text: object = None
    content: list[Part] | None = None

    @property
    def choice(self) -> tuple[str, str, str]:
        """The provider, the model and the effort."""
        model = self.model if isinstance(self.model, dict) else {}
        return (
            text_of(self.provider_id or model.get("providerID"))[:LABEL_LENGTH],
            text_of(self.model_id or model.get("id"))[:LABEL_LENGTH] or UNKNOWN_MODEL,
            text_of(self.variant or model.get("variant"))[:32].replace("default", ""),
        )


def text_in_parts(parts: list[Part]) -> str:
    return "\n".join(text_of(part.text) for part in parts if part.type == "text")


def decode(data: bytes, shape: type[T]) -> T | None:
    """Decode a row's JSON, repairing it if need be. Return None if it is damaged."""
    try:
        try:
            return msgspec.json.decode(data, type=shape)
        except ValueError:
            return msgspec.json.decode(repaired(data), type=shape)
    except (ValueError, RecursionError):
        return None
