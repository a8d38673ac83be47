"""Generates Claude Code transcripts with the mix and sizes of lines that real ones have."""

import os
import time
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from uuid import UUID

import msgspec

FILES, CALLS = 600, 30_000  # which come to about 160,000 lines and 500 MB
_MODELS = ("claude-opus-4-7", "claude-opus-4-6", "claude-sonnet-4-6")
_CODE = (
    '    42→    if err := run(ctx, "naïve/path.go"); err != nil {\n'
    '    43→\t\treturn fmt.Errorf("cannot parse %q: %w", name, err)\n'
    "The parser keeps a stack of open blocks, and the test below shows where it loses one of them.\n"
    "ok    example.org/project/internal/parser    0.412s    coverage: 81.2% of statements\n"
) * 4_000
_encode = msgspec.json.Encoder().encode


class Transcript:
    def __init__(self, path: Path, session: str, dice: Random, at: float, is_subagent: bool = False) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.session, self.at, self.context = path, session, at, 0
        self.is_attended = True  # whether prompts come between its calls
        self._dice, self._model = dice, dice.choice(_MODELS)
        self._common = {
            "isSidechain": is_subagent,
            "userType": "external",
            "cwd": f"/home/dev/project-{dice.randrange(12)}",
            "sessionId": session,
            "version": "2.1.226",
            "gitBranch": "main",
        }

    @classmethod
    def under(cls, home: Path, dice: Random, at: float) -> "Transcript":
        session = _uuid(dice)
        return cls(
            home / "projects" / f"-home-dev-{dice.randrange(12)}" / f"{session}.jsonl", session, dice, at
        )

    def subagent(self) -> "Transcript":
        path = self.path.with_suffix("") / "subagents" / f"agent-{self._dice.getrandbits(64):x}.jsonl"
        return Transcript(path, self.session, self._dice, self.at, is_subagent=True)

    def add_calls(
        self, count: int, gap: float = 20, growth: int | None = None, bulk: float = 1
    ) -> "Transcript":
        """`gap` is the mean time between calls, and `bulk` scales the text."""
        with self.path.open("ab") as file:
            for _ in range(count):
                self.at += self._dice.expovariate(1) * gap
                file.write(b"".join(_encode(line) + b"\n" for line in self._step(growth, bulk)))
        if self.at < time.time() - 60:
            os.utime(self.path, (self.at, self.at))
        return self

    def _step(self, growth: int | None, bulk: float) -> list[dict]:
        dice, lines = self._dice, []

        def text(mean: float) -> str:
            start = dice.randrange(300)
            return _CODE[start : start + int(dice.lognormvariate(-0.72, 1.2) * mean * bulk)]

        if self.context > 600_000:
            self.context = 0
            lines.append(self._line("system", subtype="compact_boundary"))
        if (dice.random() < 0.2 or not self.context) and self.is_attended:
            lines.append(self._line("system", subtype="turn_duration", durationMs=dice.randrange(90_000)))
            lines.append(self._line("user", message={"role": "user", "content": text(2_500)}))
        use, output = f"toolu_{dice.getrandbits(96):x}", text(4_250)
        tool, given = dice.choice([("Bash", "command"), ("Read", "file_path"), ("Edit", "file_path")])
        asked = {
            "type": "tool_use",
            "id": use,
            "name": tool,
            "input": {given: f"src/{dice.randrange(80)}.go"},
        }
        lines += self._reply([{"type": "thinking", "signature": text(1_800)}, asked], growth)
        result = {"type": "tool_result", "tool_use_id": use, "content": output}
        lines.append(
            self._line(
                "user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": output}
            )
        )
        if dice.random() < 0.6:
            lines.append(self._line("attachment", attachment={"type": "todo_reminder", "content": text(500)}))
        if dice.random() < 0.14:
            lines.append(self._line("progress", data={"type": "bash_progress", "fullOutput": text(12_000)}))
        for kind in ("permission-mode", "last-prompt", "file-history-snapshot", "ai-title"):
            if dice.random() < 0.295:
                lines.append({"type": kind, "sessionId": self.session, "aiTitle": f"Task {self.session[:4]}"})
        return lines

    def _reply(self, blocks: list[dict], growth: int | None) -> list[dict]:
        dice, before = self._dice, self.context
        self.context += (growth or int(dice.expovariate(1 / 1_400))) if before else 30_000
        read = before if growth or dice.random() < 0.98 else 0
        usage = {
            "input_tokens": 0,
            "cache_creation_input_tokens": self.context - read,
            "cache_read_input_tokens": read,
            "output_tokens": dice.randrange(50, 900),
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {
                "ephemeral_1h_input_tokens": self.context - read,
                "ephemeral_5m_input_tokens": 0,
            },
            "speed": "standard",
        }
        if dice.random() < 0.6:
            counts = {name: value for name, value in usage.items() if "tokens" in name or "cache" in name}
            usage |= {"inference_geo": "", "iterations": [counts | {"type": "message"}]}
        key = f"{dice.getrandbits(96):x}"
        message = {"model": self._model, "id": f"msg_{key}", "type": "message", "role": "assistant"}
        message |= {"stop_reason": "tool_use", "stop_sequence": None, "stop_details": None}
        return [
            self._line(
                "assistant", message=message | {"content": [block], "usage": usage}, requestId=f"req_{key}"
            )
            for block in blocks
        ]

    def _line(self, kind: str, **fields: object) -> dict:
        stamp = datetime.fromtimestamp(self.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        identity = {"uuid": _uuid(self._dice), "timestamp": stamp}
        return {"parentUuid": identity["uuid"], "type": kind, **fields, **identity, **self._common}


def write_history(home: Path, scale: int = 1) -> None:
    """A month of sessions, of which none is live. A third of the files are subagents'."""
    dice, now = Random(scale), time.time()
    weights = [dice.lognormvariate(0, 1) for _ in range(FILES * scale)]
    calls_per_weight = CALLS * scale / sum(weights)
    for number, weight in enumerate(weights):
        if number % 3 < 2:
            transcript = Transcript.under(home, dice, now - dice.uniform(2, 29) * 86_400)
        else:
            transcript = transcript.subagent()
        transcript.add_calls(max(1, round(weight * calls_per_weight)))


def write_live_sessions(home: Path, count: int) -> list[Transcript]:
    """Each has a running countdown, and the same seed gives the same sessions in any folder."""
    dice = Random(0)
    return [Transcript.under(home, dice, time.time() - 300).add_calls(50, gap=4) for _ in range(count)]


def _uuid(dice: Random) -> str:
    return str(UUID(int=dice.getrandbits(128)))
