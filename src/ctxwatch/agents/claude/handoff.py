"""Gathers a hand-off from a Claude Code transcript."""

import re
from typing import Any

from ctxwatch.agents.claude.items import EDITING_TOOLS
from ctxwatch.agents.fields import keep_latest, text_of
from ctxwatch.agents.records import records, text_in
from ctxwatch.ledger.handoff import Handoff

# The client writes these in the user's name. Its tags all have two words, unlike pasted HTML.
_NOT_TYPED = re.compile(r"\s*(<[a-z]+[-_][a-z_-]+[ >]|Caveat: |\[Request interrupted)")
_SKILL = re.compile(r"<command-message>[^<]*</command-message>\s*<command-name>([^<]*)</command-name>")
_NEVER_RAN = ("The user doesn't want", "[Request interrupted", "<tool_use_error>", "Permission ")


def read_handoff(path: str) -> Handoff:
    note, titles = Handoff(), {}
    uses: dict[str, tuple[str, str]] = {}  # by id: the tool, and its file or command
    tasks: dict[str, str] = {}
    for line in records(path):
        note.cwd = note.cwd or text_of(line.get("cwd"))
        note.branch = text_of(line.get("gitBranch")) or note.branch
        match line:
            case {"isSidechain": True, **rest} if note.first_prompt and "agentId" not in rest:
                pass  # an old client's subagent, written into the main file
            case {"type": "custom-title" | "ai-title" as kind}:
                titles[kind] = text_of(line.get("customTitle") or line.get("aiTitle"))
            case {"type": "assistant", "message": {"content": content, **message}}:
                if message.get("model") != "<synthetic>":
                    note.said(text_in(content))
                for block in _blocks(content, "tool_use"):
                    _use(note, block, uses, tasks)
            case {"type": "user", "message": {"content": content}}:
                _user(note, line, content, uses)
                _task_made(line.get("toolUseResult"), tasks)
            case {"attachment": {"type": "queued_command", "prompt": content}}:
                note.prompted(_typed(content))
    note.title = titles.get("custom-title") or titles.get("ai-title", "")
    note.tasks = list(tasks.values())
    return note


def _blocks(content: object, kind: str) -> list[dict[str, Any]]:
    blocks = content if isinstance(content, list) else ()
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]


def _use(
    note: Handoff, block: dict[str, Any], uses: dict[str, tuple[str, str]], tasks: dict[str, str]
) -> None:
    key = text_of(block.get("id"))
    match text_of(block.get("name")), block.get("input"):
        case "Read", {"file_path": str(path)}:
            note.read(path)
        case tool, {"file_path": str(path)} | {"notebook_path": str(path)} if tool in EDITING_TOOLS:
            note.edited(path)
            keep_latest(uses, key, (tool, path))
        case "Bash", {"command": str(command)}:
            note.ran(command)
            keep_latest(uses, key, ("Bash", command))
        case "TodoWrite", {"todos": list(todos)}:
            tasks.clear()
            for number, todo in enumerate(todos):
                match todo:
                    case {"content": str(subject), "status": "pending" | "in_progress"}:
                        tasks[f"todo {number}"] = subject
        case "TaskUpdate", {"taskId": task, "status": "completed" | "deleted"}:
            tasks.pop(str(task), None)
        case "TaskUpdate", {"taskId": task, "subject": str(subject)} if str(task) in tasks:
            tasks[str(task)] = subject


def _task_made(result: object, tasks: dict[str, str]) -> None:
    match result:
        case {"task": {"id": task, "subject": str(subject), **rest}} if rest.get("status") != "completed":
            tasks[str(task)] = subject


def _user(note: Handoff, line: dict[str, Any], content: object, uses: dict[str, tuple[str, str]]) -> None:
    results = _blocks(content, "tool_result")
    for result in results:
        tool, subject = uses.pop(text_of(result.get("tool_use_id")), ("", ""))
        output, failed = text_in(result.get("content")), bool(result.get("is_error"))
        if tool == "Bash" and not (failed and output.startswith(_NEVER_RAN)):
            note.ended(subject, failed, output)
        elif tool in EDITING_TOOLS and failed:
            note.edited(subject, -1)
    if not (results or line.get("isMeta") or line.get("isCompactSummary")):
        note.prompted(_typed(content))


def _typed(content: object) -> str:
    """Return what the person wrote, without what the client put around it."""
    texts = [text_in([block]) for block in (content if isinstance(content, list) else [content])]
    if texts and (skill := _SKILL.match(texts[0])):
        return f"{skill[1]} {texts[0].partition('<command-args>')[2].partition('</command-args>')[0]}"
    return "\n".join(text for text in texts if not _NOT_TYPED.match(text))
