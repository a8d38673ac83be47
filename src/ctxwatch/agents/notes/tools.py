"""Records a tool call's effect for a hand-off note. All agents have much the same tools, by other names."""

import re
from typing import Any

from ctxwatch.agents.fields import first_of, objects_in, text_of
from ctxwatch.agents.notes.commits import pull_request
from ctxwatch.agents.notes.notebook import Notebook
from ctxwatch.agents.questions import answers_to, questions_asked
from ctxwatch.agents.requests import is_for_plans, is_for_questions
from ctxwatch.agents.tools import EDITING, PATHS, READING, RUNNING, patched_files
from ctxwatch.ledger.handoff import Request

_EDITING = EDITING | {"notebookedit"}
_PLANNING = frozenset({"todowrite", "write_todos", "update_plan"})
_FOLDERS = ("workdir", "dir_path", "directory")
_EXIT_CODE = re.compile(r"(?m)\AExit code (-?\d{1,9})$|^(?:Exit Code:|Command exited with code) (-?\d{1,9})$")
# How the clients say that a tool was refused, blocked or stopped.
_NEVER_RAN = re.compile(
    r"(?i)(?:Error: )?(?:The user (?:doesn't want|rejected|has specified|dismissed)|User (?:rejected|de[cn])"
    r"|\[Request interrupted|\[Operation Cancelled|<tool_use_error>|Permission (?:to use|for this)"
    r"|PreToolUse:|Blocked\b|Tool execution (?:aborted|denied|blocked|was blocked|for )"
    r"|Claude requested permissions|This (?:Bash )?command (?:requires approval|contains multiple))"
)
_STOPPED = ("Command aborted", "[Request interrupted by user for tool use]")
_REASON = re.compile(r"(?s)(?:the user said|the following feedback):\s*(.*?)(?:\n\nNote: The user's next|\Z)")


def note_call(notes: Notebook, name: object, arguments: object) -> None:
    """Take a tool call that may never get a result: a question or a plan is then the agent's last word."""
    if is_for_questions(name):
        notes.dialogue.said("\n\n".join(question.in_full for question in questions_asked(arguments)))
    elif is_for_plans(name):
        notes.dialogue.said(first_of(arguments, ("plan",)))


def note_use(
    notes: Notebook, name: object, arguments: object, output: str, failed: bool, code: int | None = None
) -> None:
    """Take a finished tool call. A command's exit code is looked for in its output, unless it is given."""
    tool, command = text_of(name).lower(), first_of(arguments, ("command",))
    if failed and not code and (_NEVER_RAN.match(output) or output.endswith(_STOPPED)):
        if reason := _REASON.search(output):
            refused = (
                first_of(arguments, ("plan",))
                or f"(asked to use {name}) {command or first_of(arguments, PATHS)}"
            )
            notes.dialogue.add(Request(f"No: {reason[1].strip()}", refused))
    elif tool in RUNNING and command:
        if failed and not code:
            code = int(found[1] or found[2]) if (found := _EXIT_CODE.search(output)) else 1
        notes.ran(command, code or 0, output, first_of(arguments, _FOLDERS))
    elif not failed and is_for_questions(name):
        questions = questions_asked(arguments)
        for question, answer in zip(questions, answers_to(questions, output), strict=True):
            if not question.is_secret:
                notes.dialogue.add(Request(answer, question.in_full))
    elif not failed:
        _succeeded(notes, tool, arguments, output)


def _succeeded(notes: Notebook, tool: str, arguments: object, output: str) -> None:
    path = first_of(arguments, (*PATHS, "notebook_path"))
    if tool in READING and path:
        notes.read(path)
    elif tool in _EDITING:
        for edited in [path] if path else patched_files(first_of(arguments, ("patchText", "patch", "input"))):
            notes.edited(edited)
    elif tool in _PLANNING:
        listed = _listed(arguments, "todos") or _listed(arguments, "plan")
        left = (todo for todo in listed if todo.get("status") not in ("completed", "cancelled"))
        notes.tasks = [first_of(todo, ("content", "description", "step")) for todo in left]
    elif is_for_plans(tool) and (plan := first_of(arguments, ("plan",))):
        notes.dialogue.add(Request("(approved this plan)", plan))
    elif tool.endswith("create_pull_request"):
        notes.pull_requests.append(pull_request(first_of(arguments, ("title",)), output))


def _listed(arguments: object, key: str) -> list[dict[str, Any]]:
    return objects_in(arguments.get(key) if isinstance(arguments, dict) else None)
