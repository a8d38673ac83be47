"""Gathers a hand-off from a Claude Code transcript."""

import re
from typing import Any

from ctxwatch.agents.claude import prompts
from ctxwatch.agents.fields import blocks_in, first_of, keep_latest, text_in, text_of, unwrapped
from ctxwatch.agents.notes.notebook import Notebook
from ctxwatch.agents.notes.tools import note_call, note_use
from ctxwatch.agents.records import records
from ctxwatch.ledger.handoff import Handoff

# The client's tags all have two words, unlike pasted HTML.
_CLIENT_TAG = re.compile(r"\s*<(?!pasted_content|system-reminder|ide_)[a-z]+[-_][a-z_-]+[ >]")
_SKILL = re.compile(r"<command-message>[^<]*</command-message>\s*<command-name>([^<]*)</command-name>")
_IN_BACKGROUND = re.compile(r"Command (running in|.{0,80} moved to the|was manually) background")
_NOTIFICATION = re.compile(r"(?s)<tool-use-id>([^<]*)<.*<summary>(.*exit code (\d{1,9})\)?)</summary>")
_SHELL_TAG = re.compile(r"</?bash-(?:input|stdout|stderr)>")
_SUMMARY_START = re.compile(r"(?m)^(?:Summary:|<summary>)")
_SUMMARY_END = re.compile(
    r"(?m)</summary>|^(?:If you need specific details|(?i:(?:please )?continue the conversation from))"
)


def read_handoff(path: str) -> Handoff:
    reader = _Reader()
    for line in records(path):
        reader.take(line)
    return reader.notes.handoff()


class _Reader:
    """Passes a transcript's lines to a `Notebook`, pairing each tool call with its result."""

    def __init__(self) -> None:
        self.notes = Notebook()
        self._seen: set[str] = set()  # lines can be written again after a compaction
        self._uses: dict[str, tuple[object, dict[str, Any]]] = {}  # by id: the tool and its arguments
        self._tasks: dict[str, str] = {}
        self._typed_command = ""
        self._has_main_thread = self._is_renamed = False

    def take(self, line: dict[str, Any]) -> None:
        notes, key = self.notes, text_of(line.get("uuid"))
        if key and key in self._seen:
            return
        self._seen.add(key)
        notes.cwd = notes.cwd or text_of(line.get("cwd"))
        notes.branch = text_of(line.get("gitBranch")) or notes.branch
        match line:
            case {"isSidechain": True, **rest} if self._has_main_thread and "agentId" not in rest:
                pass  # an old client's subagent, written into the main file
            case {"type": "custom-title", "customTitle": str(title)}:
                notes.title, self._is_renamed = title, bool(title)
            case {"type": "ai-title", "aiTitle": str(title)} if not self._is_renamed:
                notes.title = title
            case {"type": "assistant", "message": {"content": content, **message}}:
                if message.get("model") != "<synthetic>":
                    notes.dialogue.said(text_in(content))
                for block in blocks_in(content, "tool_use"):
                    self._use(block, text_of(line.get("cwd")))
            case {"isCompactSummary": True, "message": {"content": content}}:
                notes.compacted(_summary_in(text_in(content)))
            case {"type": "user", "message": {"content": content}}:
                self._has_main_thread |= not line.get("isSidechain")
                self._user(line, content)
            case {"attachment": {"type": "queued_command", "prompt": content}}:
                self._from_the_client(text_in(content))
                notes.prompted(_typed(content), mid_turn=True)

    def _use(self, block: dict[str, Any], folder: str) -> None:
        tool, arguments = block.get("name"), given if isinstance(given := block.get("input"), dict) else {}
        keep_latest(self._uses, text_of(block.get("id")), (tool, arguments | {"workdir": folder}))
        note_call(self.notes, tool, arguments)
        if tool == "TaskUpdate" and (task := str(arguments.get("taskId"))) in self._tasks:
            self._tasks[task] = text_of(arguments.get("subject")) or self._tasks[task]
            if arguments.get("status") in ("completed", "deleted"):
                del self._tasks[task]
            self.notes.tasks = list(self._tasks.values())

    def _user(self, line: dict[str, Any], content: object) -> None:
        match line.get("toolUseResult"):
            case {"task": {"id": task, "subject": str(subject), **rest}} if rest.get("status") != "completed":
                self._tasks[str(task)] = subject
                self.notes.tasks = list(self._tasks.values())
        results = blocks_in(content, "tool_result")
        for result in results:
            self._result(line, result)
        if results or line.get("isMeta"):
            return
        self._from_the_client(text_in(content))
        if typed := _typed(content):
            if parent := text_of(line.get("parentUuid")):
                self.notes.dialogue.branch_from(parent)
            self.notes.prompted(typed)

    def _result(self, line: dict[str, Any], result: dict[str, Any]) -> None:
        key, output = text_of(result.get("tool_use_id")), text_in(result.get("content"))
        details = line.get("toolUseResult")
        if first_of(details, ("backgroundTaskId",)) or _IN_BACKGROUND.match(output):
            return  # a notification will say how it ended
        tool, arguments = self._uses.pop(key, ("", {}))
        if plan := first_of(details, ("plan",)):
            arguments["plan"] = plan
        if line.get("toolDenialKind", "user-rejected") == "user-rejected":  # any other kind never ran
            note_use(self.notes, tool, arguments, output, bool(result.get("is_error")))

    def _from_the_client(self, text: str) -> None:
        """Take the end of a command that ran in the background, or that the person ran with `!`."""
        if text.startswith("<task-notification") and (found := _NOTIFICATION.search(text[:4_000])):
            tool, arguments = self._uses.pop(found[1], ("", {}))
            note_use(self.notes, tool, arguments, found[2], bool(code := int(found[3])), code)
        elif text.startswith("<bash-input>"):
            self._typed_command = _SHELL_TAG.sub("", text)
        elif text.startswith("<bash-std"):
            self.notes.ran(self._typed_command, None, _SHELL_TAG.sub("\n", text))


def _summary_in(text: str) -> str:
    """Return a compaction's summary, without the client's words before and after it."""
    preface = text.partition("\n")[0] if text.startswith("This session is being continued") else ""
    summary = _SUMMARY_START.split(text.removeprefix(preface), maxsplit=1)[-1]
    return _SUMMARY_END.split(summary, maxsplit=1)[0].replace("<summary>", "")


def _typed(content: object) -> str:
    """Return what the person wrote, without what the client put around it."""
    texts = [text_in([block]) for block in (content if isinstance(content, list) else [content])]
    if texts and (skill := _SKILL.match(texts[0])):
        return f"{skill[1]} {texts[0].partition('<command-args>')[2].partition('</command-args>')[0]}"
    typed = (text for text in texts if prompts.sender_of(text) == "prompt" and not _CLIENT_TAG.match(text))
    return "\n".join(prompts.words_in(unwrapped(text)) for text in typed).strip()
