"""Codex CLI: where its rollouts are, and how their lines become a ledger."""

import os
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Self

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict

from ctxwatch.agents.agent import Agent, Root, Source
from ctxwatch.agents.codex import settings
from ctxwatch.agents.fields import Count, length_of, remember, text_of, type_of
from ctxwatch.agents.pending import Pending
from ctxwatch.agents.tail import Tail
from ctxwatch.ledger.call import LABEL_LENGTH, Call, Item, ItemKind
from ctxwatch.ledger.dialect import Dialect
from ctxwatch.ledger.ledger import Compaction, Heading, Ledger, PlanReading
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.text import valid_unicode

if TYPE_CHECKING:
    from ctxwatch.ledger.handoff import Handoff

_NAME = "codex"
_PREFIX = "rollout-"
_FOLDERS = ("sessions", "archived_sessions")
_UUID_LENGTH = 36
_REPLAY_SECONDS = 2  # a fork writes its parent's history out again within this time of its first line
_TOOL_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")


class _Usage(Struct, gc=False):
    input_tokens: Count = None
    cached_input_tokens: Count = None
    cache_write_input_tokens: Count = None
    output_tokens: Count = None


class _Info(Struct, gc=False):
    total_token_usage: dict[str, object] | None = None
    last_token_usage: _Usage | None = None
    model_context_window: Count = None


class _Limit(Struct, gc=False):
    used_percent: Annotated[float, Meta(ge=0, le=1000)]
    window_minutes: Annotated[int, Meta(gt=0, le=10**6)]
    resets_at: float | None = None


class _ThreadSettings(Struct, gc=False):
    service_tier: object = None


class _Payload(Struct, gc=False):
    type: str | None = None
    id: object = None
    cwd: object = None
    cli_version: object = None
    forked_from_id: object = None
    parent_thread_id: object = None
    source: object = None
    git: object = None
    model: object = None
    effort: object = None
    thread_settings: _ThreadSettings | None = None
    thread_name: object = None
    info: _Info | None = None
    rate_limits: dict[str, object] | None = None
    role: object = None
    message: object = None
    content: object = None
    name: object = None
    call_id: object = None
    arguments: object = None
    output: object = None


class _Line(Struct, gc=False):
    type: str | None = None
    timestamp: datetime | None = None
    payload: _Payload | None = None


class _Envelope(Struct):
    type: object = None
    payload: msgspec.Raw = msgspec.Raw(b"{}")


_decode = msgspec.json.Decoder(_Line).decode


def _parse(data: bytes) -> _Line:
    try:
        return _decode(data)
    except msgspec.ValidationError:
        envelope = msgspec.json.decode(data, type=_Envelope)
        holds_figures = envelope.type == "event_msg" and type_of(envelope.payload) == "token_count"
        if holds_figures or envelope.type in ("session_meta", "turn_context", "compacted"):
            raise
        return _Line()


class CodexDecoder(Tail, kw_only=True):
    named: bool = False  # only the first session_meta is this session's
    replay_ends: float = 0.0
    prompted: bool = False  # by its own user, and not in a parent's history
    branch: str = ""
    model: str = "unknown"
    effort: str = ""
    fast: bool = False
    total: str = ""
    pending: Pending = field(default_factory=Pending)
    input_at: float = 0.0
    # A tool's output can come before the count of the call that asked for it, yet is not in its context.
    reply: Call | None = None
    uses: dict[str, tuple[ItemKind, str]] = {}

    @classmethod
    def start(cls, path: str) -> Self:
        return cls(ledger=Ledger(Heading(_NAME, _session_in(valid_unicode(os.path.basename(path))))))

    def feed(self, line: bytes) -> None:
        parsed = _parse(line)
        at = self.line_time(parsed.timestamp)
        self.understood = self.understood or parsed.payload is not None
        payload = parsed.payload or _Payload()
        match parsed.type:
            case "event_msg":
                self._event(payload, at)
            case "response_item":
                self._item(payload, at)
            case "turn_context":
                self.model = text_of(payload.model)[:LABEL_LENGTH] or self.model
                self.effort = text_of(payload.effort)[:32]
            case "compacted":
                self.ledger.compacted(Compaction(at, started=at))
                self.pending.items, self.reply = [], None
            case "session_meta" if not self.named:
                self._name(payload, at)

    def _name(self, meta: _Payload, at: float) -> None:
        heading = self.ledger.heading
        self.named = True
        heading.saw(at)
        heading.id = text_of(meta.id) or heading.id
        heading.cwd = text_of(meta.cwd)
        heading.versions = [version] if (version := text_of(meta.cli_version)[:32]) else []
        heading.parent_id = _parent_of(meta)
        if isinstance(meta.git, dict):
            self.branch = text_of(meta.git.get("branch"))[:LABEL_LENGTH]
        if meta.forked_from_id:
            self.replay_ends = at + _REPLAY_SECONDS

    def _event(self, event: _Payload, at: float) -> None:
        match event.type:
            case "token_count":
                self._count(event, at)
            case "user_message":
                self._prompt(text_of(event.message), at)
            case "task_started" | "task_complete" | "turn_aborted":
                self.ledger.mid_turn = event.type == "task_started"
                self.reply = None
            case "thread_settings_applied" if event.thread_settings:
                self.fast = event.thread_settings.service_tier in ("priority", "fast")
            case "thread_name_updated" if name := text_of(event.thread_name):
                self.ledger.heading.title = name[:LABEL_LENGTH]

    def _prompt(self, text: str, at: float) -> None:
        self.ledger.heading.saw(at)
        self.pending.trigger, self.input_at = "prompt", at
        self.pending.add(Item("prompt", text[:60], len(text)))
        if not self.prompted and text.strip():
            self.ledger.heading.first_prompt = text.strip()[:LABEL_LENGTH]
            self.prompted = at > self.replay_ends

    def _item(self, item: _Payload, at: float) -> None:
        if item.type in _TOOL_OUTPUTS:
            kind, label = self.uses.pop(text_of(item.call_id), ("tool", "tool result"))
            self.pending.add(Item(kind, label, length_of(item.output)))
            self.pending.trigger, self.input_at = "subagent" if label == "wait_agent" else "tool", at
        elif item.type == "reasoning" or item.role == "assistant":
            self._open_reply(at)
        elif item.type in _TOOL_CALLS:
            self._open_reply(at).edits |= item.name == "apply_patch"
            remember(self.uses, text_of(item.call_id), _describe_use(item))
        elif item.role == "developer" or item.type == "agent_message":
            self.pending.add(Item("attachment", "instructions and agent messages", length_of(item.content)))

    def _open_reply(self, at: float) -> Call:
        if self.reply is None:
            self.reply = Call("", at, min(self.input_at or at, at), "", 0, 0, 0, 0, 0, 0)
            self.pending.hand_to(self.reply)
        return self.reply

    def _count(self, event: _Payload, at: float) -> None:
        ledger, info = self.ledger, event.info
        if event.rate_limits and at > self.replay_ends and not self.in_future:
            ledger.readings |= {reading.slot: reading for reading in _limits_of(event.rate_limits, at)}
        if info is None or info.last_token_usage is None:
            return
        ledger.window = info.model_context_window or ledger.window
        counts = info.total_token_usage or asdict(info.last_token_usage)
        total = ".".join(str(counts[name])[:20] for name in sorted(counts)[:16])
        repeated, self.total = total == self.total, total
        if not repeated and info.last_token_usage.input_tokens:
            self._bill(info.last_token_usage, at)

    def _bill(self, usage: _Usage, at: float) -> None:
        ledger, call = self.ledger, self._open_reply(at)
        # A call has no id. The running total names it, in whichever of the thread's rollouts it is found.
        call.key, call.at = f"{ledger.heading.id}:{self.total}", at
        while ledger.calls.find(call.key):  # the total started again from nothing
            call.key += f"+{len(ledger.calls)}"
        call.branch, call.untimed = self.branch, self.in_future
        call.model, call.effort, call.fast = self.model, self.effort, self.fast
        call.context, call.output = usage.input_tokens or 0, usage.output_tokens or 0
        call.read = min(usage.cached_input_tokens or 0, call.context)
        call.write = min(usage.cache_write_input_tokens or 0, call.context - call.read)
        call.input = call.context - call.read - call.write
        call.copied = 0 < at <= self.replay_ends
        call.after_compaction, ledger.just_compacted = ledger.just_compacted, False
        ledger.calls.append(call)
        ledger.heading.saw(at)
        self.reply, self.input_at = None, at if self.pending.items else 0.0


class Codex(Agent):
    cursor = CodexDecoder
    dialect = Dialect(
        name=_NAME,
        product="Codex CLI",
        clear="/new",
        compact="/compact",
        rewind="Esc Esc",
        model="/model",
        fast="/fast",
        output_limit="tool_output_token_limit",
    )

    def default_folders(self) -> list[str]:
        home = os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")
        return [os.path.join(home, folder) for folder in _FOLDERS]

    def source(self, folder: str, name: str) -> Source | None:
        if name.startswith(_PREFIX) and name.endswith(".jsonl"):
            return Source(f"{folder}{os.sep}{name}", self, _session_in(name))
        return None

    def neighbours(self, path: str) -> list[Root]:
        """Rollouts are filed by day, and a subagent can start on a later one, or be archived on its own."""
        folder = os.path.dirname(path)
        tree, *date = folder.rsplit(os.sep, 3)
        by_day = all(part.isdecimal() for part in date)
        home, name = os.path.split(tree if by_day else folder)
        names = _FOLDERS if name in _FOLDERS else (name,)
        recursive = by_day or name in _FOLDERS
        return [Root(os.path.join(home, one), recursive, _PREFIX, helpers_only=True) for one in names]

    def recognises(self, opening: bytes) -> bool:
        return b'"session_meta"' in opening or opening.startswith(b'{"payload"')  # if keys were sorted

    def home_of(self, folder: str) -> str | None:
        homes = [(folder + os.sep).rpartition(f"{os.sep}{name}{os.sep}")[0] for name in _FOLDERS]
        return max(homes, key=len) or None

    def limits(self, home: str | None, cwd: str, model: str, window: int) -> list[Limit]:
        return settings.limits(home, cwd, window)

    def limit_setting(self, home: str, tokens: int) -> Setting:
        return settings.limit_setting(home, tokens)

    def recall(self, path: str, session_id: str) -> "Handoff":
        from ctxwatch.agents.codex.recall import recall  # the status line never needs it

        return recall(path)


def _session_in(name: str) -> str:
    return name.removesuffix(".jsonl")[-_UUID_LENGTH:]


def _parent_of(meta: _Payload) -> str | None:
    match meta.source:
        case {
            "subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}
            | {"parent_thread_id": str(parent)}
        }:
            return parent
    return text_of(meta.parent_thread_id) or None


def _describe_use(call: _Payload) -> tuple[ItemKind, str]:
    try:
        arguments = msgspec.json.decode(text_of(call.arguments))
    except (ValueError, RecursionError):
        arguments = None
    match arguments:
        case {"cmd": str(command)} | {"command": str(command)} | {"command": [_, "-lc" | "-c", str(command)]}:
            return "command", command[:LABEL_LENGTH]
        case {"command": list(words)}:
            return "command", " ".join(map(str, words))[:LABEL_LENGTH]
        case {"path": str(path)} | {"file_path": str(path)}:
            return "file", path[-LABEL_LENGTH:]
    return "tool", text_of(call.name)[:LABEL_LENGTH] or "tool"


def _limits_of(reported: dict[str, object], at: float) -> tuple[PlanReading, ...]:
    try:
        limits = [
            msgspec.convert(reported[key], _Limit) for key in ("primary", "secondary") if reported.get(key)
        ]
    except msgspec.ValidationError:
        return ()
    return tuple(PlanReading(_NAME, x.window_minutes, x.used_percent / 100, x.resets_at, at) for x in limits)
