"""Sizes and labels what enters the context, by what the model saw of it."""

import zlib

from msgspec import Struct

from ctxwatch.agents.claude.lines import Block, Line, parse_input
from ctxwatch.agents.fields import length_of, text_of
from ctxwatch.ledger.call import LABEL_LENGTH, Item, ItemKind
from ctxwatch.ledger.streaks import Attempt

NEAR_OUTPUT_LIMIT = range(20_000, 30_001)  # past 30,000 characters the client keeps the output in a file
EDITING_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})
DELEGATING_TOOLS = frozenset({"Agent", "Task", "TaskOutput", "Workflow"})
_UNSEEN_ATTACHMENTS = frozenset({"hook_success", "hook_system_message", "prompt_snapshot"})
_PROMPT_LABEL_LENGTH = 60


class ToolUse(Struct, array_like=True, frozen=True, gc=False):
    """A tool call that awaits its result, with the kind and label that the result will have."""

    name: str
    kind: ItemKind
    label: str
    identity: int

    @property
    def attempt(self) -> Attempt:
        return Attempt(
            self.identity,
            f"Read {self.label}" if self.kind == "file" else self.label,
            self.name in EDITING_TOOLS or self.name in DELEGATING_TOOLS,  # a subagent may make the edit
        )


def describe_use(block: Block, labelled: bool) -> ToolUse:
    """Describe a tool call. Two commands are the same call however the model describes them."""
    name = (text_of(block.name) or "tool")[:LABEL_LENGTH]
    if name == "Bash" and (command := text_of(parse_input(block.input).command)):
        return ToolUse(name, "command", command[:LABEL_LENGTH], zlib.crc32(command.encode()))
    identity = zlib.crc32(block.input, zlib.crc32(name.encode()))
    if not labelled:
        return ToolUse(name, "tool", name, identity)
    given = parse_input(block.input)
    if name == "Read" and (path := text_of(given.file_path)):
        return ToolUse(name, "file", path[-LABEL_LENGTH:], identity)
    subject = text_of(given.file_path or given.pattern or given.url or given.description)
    return ToolUse(name, "tool", f"{name} {subject[-LABEL_LENGTH:]}" if subject else name, identity)


def result_item(block: Block, use: ToolUse | None) -> Item:
    size = length_of(block.content)
    if use is None:
        return Item("tool", "tool result", size)
    return Item(use.kind, use.label, size, use.kind == "command" and size in NEAR_OUTPUT_LIMIT)


def block_length(block: Block | str) -> int:
    if isinstance(block, str):
        return len(block)
    return length_of({"type": block.type, "text": block.text, "content": block.content})


def prompt_item(text: str, size: int) -> Item:
    if text.startswith("<"):  # the client's own wrapping, such as <task-notification>
        return Item("attachment", text[1:_PROMPT_LABEL_LENGTH].partition(">")[0], size)
    return Item("prompt", text[:_PROMPT_LABEL_LENGTH] or "image", size)


def attachment_item(line: Line) -> Item | None:
    attachment = line.attachment
    if attachment is None or (attachment.type in _UNSEEN_ATTACHMENTS and not line.rendered):
        return None
    body = attachment.content or attachment.snippet or attachment.prompt
    size = length_of(line.rendered) if line.rendered else len(str(body or ""))
    if not size:
        return None
    kind, path = (
        (attachment.type or "attachment")[:LABEL_LENGTH],
        text_of(attachment.filename)[-LABEL_LENGTH:],
    )
    if kind == "file" and path:
        return Item("file", path, size)
    return Item("attachment", f"{kind.replace('_', ' ')} {path}".rstrip(), size)
