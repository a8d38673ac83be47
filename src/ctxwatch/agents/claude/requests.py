"""Describes a Claude Code tool call as its permission prompt would, in case the call needs approval."""

import msgspec

from ctxwatch.agents.claude.items import DELEGATING_TOOLS, EDITING_TOOLS, ToolUse
from ctxwatch.agents.claude.lines import Block, parse_input
from ctxwatch.agents.fields import text_of
from ctxwatch.agents.requests import is_for_plans, is_for_questions, question_request, request
from ctxwatch.ledger.ending import OpenCall
from ctxwatch.safe_text import shorten

_EXCERPT_LENGTH = 80


class _Edit(msgspec.Struct):
    file_path: object = None
    notebook_path: object = None
    old_string: object = None
    new_string: object = None
    content: object = None


def requests_in(block: Block, use: ToolUse, at: float) -> list[OpenCall]:
    """Describe a tool call, unless it only waits for a subagent, whose own calls do the asking."""
    if use.name in DELEGATING_TOOLS:
        return []
    try:
        if is_for_questions(use.name):
            return [question_request(block.id, msgspec.json.decode(block.input), at)]
        if use.name in EDITING_TOOLS:
            return [request(block.id, at, "edit", _change(msgspec.json.decode(block.input, type=_Edit)))]
    except (ValueError, RecursionError):
        pass  # the tool's label, below, stands in for arguments that cannot be read
    if is_for_plans(use.name):
        return [request(block.id, at, "plan", "")]
    if use.item.kind == "command":
        return [request(block.id, at, "run", text_of(parse_input(block.input).command))]
    return [request(block.id, at, "use", use.attempt.label)]


def _change(edit: _Edit) -> str:
    """Name the file, and the first lines that would go and come."""
    path, old = text_of(edit.file_path or edit.notebook_path), text_of(edit.old_string).splitlines()
    if content := text_of(edit.content):
        return f"{path} (writes {len(content.splitlines()):,} lines)"
    new = text_of(edit.new_string).splitlines()
    return " ".join(
        filter(None, (path, _first_change("−", old, set(new)), _first_change("+", new, set(old))))
    )


def _first_change(sign: str, lines: list[str], unchanged: set[str]) -> str:
    changed = [line.strip() for line in lines if line.strip() and line not in unchanged]
    if not changed:
        return ""
    first = f"{sign} {shorten(changed[0], _EXCERPT_LENGTH)}"
    return f"{first} …" if len(changed) > 1 else first
