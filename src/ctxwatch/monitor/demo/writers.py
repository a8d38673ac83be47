"""Writes invented sessions in the transcript formats of Claude Code and Codex."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

from ctxwatch.ledger.call import FIVE_MINUTES, ONE_HOUR

_Line = dict[str, object]
ToolCall = tuple[str, str, int]  # a tool, what it is given, and how many tokens it returns


class _Writer:
    """Appends lines to a transcript, and keeps count of its context and of what the provider has cached."""

    def __init__(self, path: Path, start_tokens: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._serial = 0
        self._cached = 0
        self._context = start_tokens
        self._last_call_at = 0.0

    def _write(self, at: float | None, line: _Line) -> None:
        stamp = {"timestamp": datetime.fromtimestamp(at, UTC).isoformat()} if at else {}
        with self._path.open("a", encoding="utf-8") as file:
            print(json.dumps(stamp | line), file=file)

    def _next_call(self, at: float, ttl: int, output: int) -> tuple[int, int]:
        """Count a call, and return the tokens that it reads from the cache and those that it cannot."""
        read = self._cached if at - self._last_call_at <= ttl else 0
        fresh = self._context - read
        self._serial += 1
        self._last_call_at, self._cached = at, self._context
        self._context += output
        return read, fresh


class ClaudeWriter(_Writer):
    """Writes one invented Claude Code session."""

    def __init__(self, home: Path, title: str, project: str, model: str, ttl: int, start_tokens: int) -> None:
        self._id = str(uuid5(NAMESPACE_URL, f"{title} {start_tokens}"))
        super().__init__(home / "projects" / f"-src-{project}" / f"{self._id}.jsonl", start_tokens)
        self._client_file = home / "sessions" / f"{self._id}.json"
        self._client_file.parent.mkdir(exist_ok=True)
        self._common = {"sessionId": self._id, "cwd": f"/src/{project}", "version": "2.1.280"}
        self._model, self._ttl = model, ttl
        self._write(None, {"type": "custom-title", "customTitle": title})

    def prompt(self, at: float, text: str) -> None:
        self._user(at, text, tokens=len(text) // 4)

    def wake_up(self, at: float) -> None:
        self._write(at, {"type": "system", "subtype": "scheduled_task_fire"})
        self._user(at, "Check the build.", tokens=40, isMeta=True)

    def call(
        self,
        at: float,
        tool: ToolCall | None = None,
        output: int = 320,
        says: str = "Done.",
        fails: bool = False,
    ) -> None:
        """Write a call and the result of the tool that it asks for. Without `tool`, the turn ends."""
        self._ask(at, tool, output, says)
        if tool:
            self.answer(at, tool[2], fails)
        else:
            self._report(at, "idle")

    def _ask(self, at: float, tool: ToolCall | None, output: int = 320, says: str = "") -> None:
        read, write = self._next_call(at, self._ttl, output)
        key, lifetime = self._key, {FIVE_MINUTES: "5m", ONE_HOUR: "1h"}[self._ttl]
        usage = {
            "input_tokens": 0,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": write,
            "cache_creation": {f"ephemeral_{lifetime}_input_tokens": write},
            "output_tokens": output,
        }
        stop = "tool_use" if tool else "end_turn"
        message: _Line = {"id": key, "model": self._model, "usage": usage, "stop_reason": stop}
        message["content"] = [{"type": "text", "text": says}]
        if tool:
            given = {"command" if tool[0] == "Bash" else "file_path": tool[1]}
            message["content"] = [{"type": "tool_use", "id": key, "name": tool[0], "input": given}]
        self._write(at, {"type": "assistant", "requestId": key, "message": message, **self._common})

    def ask_permission(self, at: float, command: str) -> None:
        self._ask(at, ("Bash", command, 0))
        self._report(at, "waiting", waitingFor="permission prompt")

    def answer(self, at: float, tokens: int, fails: bool = False) -> None:
        """Write the result of the last tool that was asked for."""
        result = {"type": "tool_result", "tool_use_id": self._key, "content": "word" * tokens}
        self._user(at, [result | {"is_error": fails}], tokens)
        self._report(at, "busy")

    @property
    def _key(self) -> str:
        return f"{self._id}-{self._serial}"

    def compact(self, at: float, down_to: int) -> None:
        about = {"trigger": "manual", "preTokens": self._context}
        self._write(at, {"type": "system", "subtype": "compact_boundary", "compactMetadata": about})
        self._cached, self._context = down_to // 2, down_to
        self._user(at, "word" * 3_000, tokens=3_000, isCompactSummary=True)

    def hand_off_to(self, at: float, successor: "ClaudeWriter", note: str) -> None:
        """Move to a new session as a user would: copy the note, clear, and paste."""
        self._write(None, {"type": "cost-state", "startTime": round(at * 1000), "totalDuration": 0})
        self._client_file.unlink()
        successor._cached, successor._last_call_at = successor._context // 2, at
        successor.prompt(at, "<command-name>/clear</command-name>")
        successor.prompt(at, note)
        successor._report(at, "busy")

    def _report(self, at: float, status: str, **more: str) -> None:
        client = {
            "pid": os.getpid(),
            "sessionId": self._id,
            "status": status,
            "statusUpdatedAt": round(at * 1000),
        }
        self._client_file.write_text(json.dumps(client | more), encoding="utf-8")

    def _user(self, at: float, content: object, tokens: int, **flags: bool) -> None:
        self._context += tokens
        self._write(at, {"type": "user", "message": {"content": content}, **self._common, **flags})


class CodexWriter(_Writer):
    """Writes one invented Codex session."""

    _TTL = 1_800

    def __init__(
        self, home: Path, at: float, title: str, project: str, model: str, start_tokens: int
    ) -> None:
        session = str(uuid5(NAMESPACE_URL, title))
        super().__init__(home / "sessions" / f"rollout-{session}.jsonl", start_tokens)
        self._began_at, self._used_percent = at, 58.0
        self.points_a_call = 0.1  # percentage points of the plan's five-hour window
        self._event(at, "session_meta", id=session, cwd=f"/src/{project}", cli_version="0.139.0")
        self._event(at, "turn_context", model=model)
        self._event(at, "event_msg", type="task_started")
        self._event(at, "event_msg", type="user_message", message=title)

    def call(self, at: float, tool: ToolCall, output: int = 260) -> None:
        read, fresh = self._next_call(at, self._TTL, output)
        key, arguments = (
            str(self._serial),
            json.dumps({"cmd": tool[1] if tool[0] == "Bash" else f"cat {tool[1]}"}),
        )
        usage = {
            "input_tokens": read + fresh,
            "cached_input_tokens": read,
            "cache_write_input_tokens": fresh,
            "output_tokens": output,
        }
        info = {
            "total_token_usage": {"calls": self._serial},
            "last_token_usage": usage,
            "model_context_window": 258_400,
        }
        self._used_percent += self.points_a_call
        plan = {
            "used_percent": self._used_percent,
            "window_minutes": 300,
            "resets_at": self._began_at + 7_200,
        }
        self._event(
            at, "response_item", type="function_call", name="exec_command", call_id=key, arguments=arguments
        )
        self._event(at, "event_msg", type="token_count", info=info, rate_limits={"primary": plan})
        self._event(at, "response_item", type="function_call_output", call_id=key, output="word" * tool[2])
        self._context += tool[2]

    def _event(self, at: float, kind: str, **payload: object) -> None:
        self._write(at, {"type": kind, "payload": payload})
