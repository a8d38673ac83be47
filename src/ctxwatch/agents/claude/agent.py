"""Where Claude Code keeps things, and what its running clients say."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from ctxwatch.agents.agent import Agent, Root, Source
from ctxwatch.agents.claude import paths, settings
from ctxwatch.agents.claude.decoder import NAME, ClaudeDecoder
from ctxwatch.ledger.call import ONE_HOUR
from ctxwatch.ledger.dialect import Client, Dialect, IdleCompaction
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.system.files import read_small
from ctxwatch.system.processes import is_running

if TYPE_CHECKING:
    from ctxwatch.ledger.handoff import Handoff

T = TypeVar("T")

_IDLE_COMPACTION = IdleCompaction(
    ONE_HOUR, min_context=200_000, expected_after=54 * 60, overdue_after=56 * 60
)
_IDLE_COMPACTION_SINCE = [2, 1, 300]  # the earliest release checked that has the setting; 2.1.280 does not


class _ClientFile(Struct, rename="camel"):
    pid: Annotated[int, Meta(gt=0)]
    session_id: str
    proc_start: str | int | None = None
    status: str | None = None


class _SubagentMeta(Struct, rename="camel"):
    agent_type: str = ""
    description: str = ""


class ClaudeCode(Agent):
    cursor = ClaudeDecoder
    dialect = Dialect(
        name=NAME,
        product="Claude Code",
        clear="/clear",
        compact="/compact",
        rewind="/rewind",
        model="/model",
        fast="/fast",
        output_limit="BASH_MAX_OUTPUT_LENGTH",
    )

    def default_folders(self) -> list[str]:
        listed = [home.strip() for home in os.environ.get("CLAUDE_CONFIG_DIR", "").split(",")]
        homes = [home for home in listed if home] or ["~/.claude", "~/.config/claude"]
        return [os.path.join(os.path.expanduser(home), "projects") for home in homes]

    def source(self, folder: str, name: str) -> Source | None:
        if not name.endswith(".jsonl") and name != paths.COMPACTION_RECORD:
            return None
        owner = paths.session_folder(folder)
        return Source(
            f"{folder}{os.sep}{name}", self, owner.rpartition(os.sep)[2] if owner else paths.stem(name)
        )

    def neighbours(self, path: str) -> list[Root]:
        """A session that moves to another working directory files its later subagents under that project."""
        project, name = os.path.split(path)
        projects, folders = os.path.dirname(project), [project]
        if os.path.basename(projects) == "projects":
            with suppress(OSError):
                folders += [os.path.join(projects, other) for other in sorted(os.listdir(projects))]
        return [
            *(
                Root(os.path.join(folder, paths.stem(name), "subagents"), helpers_only=True)
                for folder in folders
            ),
            Root(project, recursive=False, prefix=paths.SUBAGENT_PREFIX, helpers_only=True),
        ]

    def home_of(self, folder: str) -> str | None:
        home, found, _ = (folder + os.sep).rpartition(f"{os.sep}projects{os.sep}")
        return home if found else None

    def clients(self, home: str) -> dict[str, Client]:
        running = {}
        for path in _client_files(home):
            client = _read(path, _ClientFile)
            if client and is_running(
                client.pid, None if client.proc_start is None else str(client.proc_start)
            ):
                running[client.session_id] = _client_of(client)
        return running

    def state_files(self, home: str) -> list[str]:
        return [settings.user_file(home), os.path.join(home, "sessions"), *_client_files(home)]

    def describe_subagent(self, path: str) -> str | None:
        meta = _read(f"{paths.stem(path)}.meta.json", _SubagentMeta)
        return ": ".join(filter(None, (meta.agent_type, meta.description))) if meta else None

    def idle_compaction(self, home: str | None, version: str) -> IdleCompaction | None:
        if [int(part) for part in version.split(".") if part.isdecimal()] < _IDLE_COMPACTION_SINCE:
            return None
        is_off = home and settings.read(settings.user_file(home)).get("idleCompaction") is False
        return None if is_off else _IDLE_COMPACTION

    def lifetime(self, home: str) -> int | None:
        return settings.lifetime(home)

    def lifetime_setting(self, home: str, seconds: int) -> Setting:
        return settings.lifetime_setting(home, seconds)

    def status_line_files(self, cwd: str) -> list[str]:
        user = settings.user_file(self.default_home())
        return [*(path for path in settings.project_files(cwd) if path != user), user]

    def limits(self, home: str | None, cwd: str, model: str, window: int) -> list[Limit]:
        return settings.limits(home, cwd, model, window)

    def limit_setting(self, home: str, tokens: int) -> Setting:
        return settings.limit_setting(home, tokens)

    def recall(self, path: str, session_id: str) -> "Handoff":
        from ctxwatch.agents.claude.recall import recall  # the status line never needs it

        return recall(path)


def _client_files(home: str) -> list[str]:
    folder = os.path.join(home, "sessions")
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(".json")]
    except OSError:
        return []


def _client_of(file: _ClientFile) -> Client:
    if file.status == "busy":
        return Client(file.pid, "busy")
    return Client(file.pid, "waiting" if file.status in ("idle", "waiting") else "unknown")


def _read(path: str, shape: type[T]) -> T | None:
    """These files are optional, and the client may be half-way through writing one."""
    try:
        return msgspec.json.decode(read_small(path).decode("utf-8-sig"), type=shape)
    except (OSError, ValueError, RecursionError):
        return None
