"""Fixtures that keep every test off the real machine: a scratch home, and one fixed moment in UTC.

Every program that a test starts begins at that moment too. A test that compares the clock with the time of a
file or a process asks for `kernel_clock`. A test that cannot run on Windows is marked `posix`, with what it
needs, and the commands written for Windows are run in `pwsh` if that is installed.

To accept the screens' new look: `make test ARGS="-n 0 --snapshot-update tests/monitor/test_pictures.py"`.
"""

import ctypes
import io
import json
import os
import signal
import sqlite3
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest

from ctxwatch import cli
from ctxwatch.agents.claude.decoder import ClaudeDecoder
from ctxwatch.system import shells
from tests.builders import PRESENT, Claude, Codex
from tests.clock import sitecustomize as clock

_UNSET = ["TMUX", "TMUX_PANE", "NO_COLOR", "FORCE_COLOR", "CLAUDE_CODE_AUTO_COMPACT_WINDOW"]
_UNSET += ["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "DISABLE_AUTO_COMPACT", "CTXWATCH_GUARD"]
_UNSET += ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "OPENCODE_DB", "GEMINI_CLI_HOME"]
_UNSET += ["DISABLE_COMPACT", "CLAUDE_CODE_DISABLE_1M_CONTEXT", "CLAUDE_CODE_MAX_OUTPUT_TOKENS"]
_UNSET += ["FORCE_PROMPT_CACHING_5M", "CLAUDE_CODE_PROMPT_CACHE_TTL", "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL"]
_UNSET += ["OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG", "APPDATA", "LOCALAPPDATA"]
_UNSET += ["KITTY_LISTEN_ON", "WEZTERM_PANE", "ZELLIJ_SESSION_NAME", "TERM_PROGRAM"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Use a scratch home, so that no test sees the transcripts, settings, cache or tmux of its user."""
    folder = tmp_path / "home"
    folder.mkdir()
    for variable, name in {
        "HOME": "",
        "USERPROFILE": "",  # the home on Windows
        "APPDATA": "roaming",
        "LOCALAPPDATA": "local",
        "CLAUDE_CONFIG_DIR": "claude",
        "CODEX_HOME": "codex",
        "XDG_CONFIG_HOME": "config",
        "XDG_CACHE_HOME": "cache",
        "XDG_DATA_HOME": "data",
        "XDG_STATE_HOME": "state",
    }.items():
        monkeypatch.setenv(variable, str(folder / name))
    for variable in _UNSET:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.delenv("VTE_VERSION", raising=False)  # or an alert would reach the real desktop
    monkeypatch.setenv("COLUMNS", "80")
    return folder


@pytest.fixture(autouse=True)
def managed(tmp_path, monkeypatch):
    """Look for an administrator's settings in this folder, and not in the machine's own."""
    monkeypatch.setattr("ctxwatch.clients.claude.MANAGED_FOLDERS", [str(tmp_path / "managed")])
    return tmp_path / "managed"


@pytest.fixture(autouse=True)
def set_clock(monkeypatch):
    """Start every test, and any program that it runs, at the same moment and in the same time zone."""

    def set_to(at, zone="UTC"):
        monkeypatch.setenv(clock.SHIFT, str(round(at * 1e9) - clock.real_time_ns()))
        monkeypatch.setenv("TZ", zone)
        (ctypes.cdll.ucrtbase._tzset if sys.platform == "win32" else time.tzset)()

    monkeypatch.setenv("PYTHONPATH", os.path.dirname(clock.__file__), prepend=os.pathsep)
    set_to(PRESENT)
    return set_to


@pytest.fixture(autouse=True)
def unclosed(monkeypatch):
    """Holds the path of each SQLite connection that has not been closed."""
    paths = {}

    class Tracked(sqlite3.Connection):
        def __init__(self, path, *arguments, **options):
            self.key = object()
            super().__init__(path, *arguments, **options)
            paths[self.key] = path

        def close(self):
            paths.pop(self.key, None)
            super().close()

        def __del__(self):  # a test need not close what it opened for itself
            with suppress(sqlite3.ProgrammingError):
                super().close()

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Tracked))
    return paths


@pytest.fixture(autouse=True)
def posix_shell(monkeypatch):
    """Spell a resume command alike on every system, whichever shell started the tests."""
    monkeypatch.setattr(shells, "calling_shell", lambda: shells.Shell("posix"))


@pytest.fixture(autouse=True)
def plain_text_files(monkeypatch):
    """Have the tests write and read files as the clients do: in UTF-8, with the line endings given."""
    read, write = Path.read_text, partial(Path.write_text, newline="")
    monkeypatch.setattr(
        Path, "read_text", lambda path, encoding="utf-8", **more: read(path, encoding, **more)
    )
    monkeypatch.setattr(
        Path, "write_text", lambda path, text, encoding="utf-8", **more: write(path, text, encoding, **more)
    )


@pytest.fixture
def kernel_clock(set_clock, tmp_path):
    """Agree with the times of files and processes, for a test that compares them. It is about noon."""
    (probe := tmp_path / "clock").touch()
    now = probe.stat().st_mtime
    set_clock(now, f"LOC{time.gmtime(now).tm_hour - 12:+}")


@pytest.fixture(autouse=True)
def system_clipboard(home, monkeypatch):
    """Stand in for pyperclip, to keep tests off any real clipboard. It works once this file exists."""
    stand_ins = os.path.join(os.path.dirname(__file__), "stand_ins")
    monkeypatch.setenv("PYTHONPATH", stand_ins, prepend=os.pathsep)
    monkeypatch.setenv("STAND_IN_CLIPBOARD", str(home / "clipboard"))
    for variable in ("SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY"):
        monkeypatch.delenv(variable, raising=False)
    return home / "clipboard"


@pytest.fixture
def claude(home):
    """Makes Claude Code sessions where ctxwatch looks by default."""
    return lambda *arguments, **options: Claude(home / "claude", *arguments, **options)


@pytest.fixture
def codex(home):
    return lambda *arguments, **options: Codex(home / "codex", *arguments, **options)


@pytest.fixture
def configure(home):
    def write(content):
        path = home / "config" / "ctxwatch" / "config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):  # in TOML's double quotes, a Windows path would read as escapes
            content = content.replace(str(home), home.as_posix()).encode()
        path.write_bytes(content)
        return path

    return write


@pytest.fixture
def lines_decoded(monkeypatch):
    lines, feed = [], ClaudeDecoder.feed
    monkeypatch.setattr(ClaudeDecoder, "feed", lambda self, line: lines.append(line) or feed(self, line))
    return lines


@pytest.fixture
def report(run):
    return lambda *flags: json.loads(run("report", "--json", *(flags or ["--all"])).out)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys, monkeypatch, unclosed):
    """Runs the command line in this process, and fails if it leaves a database open."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def invoke(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        before = set(unclosed)
        status = cli.main([str(argument) for argument in arguments])
        assert not [unclosed[key] for key in unclosed.keys() - before]
        return Outcome(status, *(text.replace(os.linesep, "\n") for text in capsys.readouterr()))

    return invoke


def pytest_configure(config):
    config.addinivalue_line("markers", "posix(needs): the test needs something that Windows does not have")


def pytest_collection_modifyitems(items):
    for item in items:
        if sys.platform == "win32" and (marker := item.get_closest_marker("posix")):
            item.add_marker(pytest.mark.skip(reason=f"needs {marker.args[0]}"))
