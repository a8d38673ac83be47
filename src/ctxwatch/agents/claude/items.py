"""Sizes and labels what enters the context, by what the model saw of it."""

from ctxwatch.agents.claude.lines import Block, Line, ToolInput
from ctxwatch.agents.fields import length_of, text_of
from ctxwatch.ledger.call import LABEL_LENGTH, Item, ItemKind

NEAR_OUTPUT_LIMIT = range(20_000, 30_001)  # past 30,000 characters the client keeps the output in a file
EDITING_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})
DELEGATING_TOOLS = frozenset({"Agent", "Task", "TaskOutput", "Workflow"})
_UNSEEN_ATTACHMENTS = frozenset({"hook_success", "hook_system_message", "prompt_snapshot"})
_PROMPT_LABEL_LENGTH = 60

ToolUse = tuple[str, ItemKind, str]  # the tool's name, then the kind and label of its result


def describe_use(block: Block, labelled: bool) -> ToolUse:
    """Return a tool's name, and the kind and label that its result will have."""
    name = (text_of(block.name) or "tool")[:LABEL_LENGTH]
    given = block.input
    if not labelled or not isinstance(given, ToolInput):
        return name, "tool", name
    if name == "Read" and (path := text_of(given.file_path)):
        return name, "file", path[-LABEL_LENGTH:]
    if name == "Bash" and (command := text_of(given.command)):
        return name, "command", command[:LABEL_LENGTH]
    subject = text_of(given.file_path or given.pattern or given.url or given.description)
    return name, "tool", f"{name} {subject[-LABEL_LENGTH:]}" if subject else name


def result_item(block: Block, use: ToolUse | None) -> Item:
    _, kind, label = use or ("", "tool", "tool result")
    size = length_of(block.content)
    return Item(kind, label, size, kind == "command" and size in NEAR_OUTPUT_LIMIT)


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
