"""The installed program, in a real terminal."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from uuid import uuid4

import pytest

from ctxwatch.system.processes import is_running
from tests.builders import PROGRAM

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Tmux:
    """A server of its own, whose first pane runs ctxwatch and then reports how it left the terminal."""

    def __init__(self, folder):
        self._socket, self._pid_file = f"ctxwatch-test-{uuid4().hex}", folder / "pid"

    def __call__(self, *arguments):
        command = ["tmux", "-u", "-L", self._socket, "-f", os.devnull, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stdout.strip()

    def start(self, *arguments, through=()):
        launch = [*through, "sh", "-c", 'echo $$ > "$0"; exec "$@"', self._pid_file, PROGRAM, *arguments]
        script = f"before=$(stty -g); {shlex.join(map(str, launch))}; status=$?; "
        script += '[ "$before" = "$(stty -g)" ] && echo "restored, exit $status"; sleep 60'
        self("new-session", "-d", "-x", 60, "-y", 24, "env", "-u", "COLUMNS", "sh", "-c", script)

    @property
    def pid(self):
        return int(self._pid_file.read_text())

    def press(self, *keys):
        self("send-keys", "-t", "%0", *keys)

    def tells(self, form):
        return self("display-message", "-p", form)

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition(screen := self("capture-pane", "-p", "-t", "%0")):
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)
        return screen

    def shows(self, text):
        return self.until(lambda screen: text in screen)


@pytest.fixture
def tmux(tmp_path):
    server = Tmux(tmp_path)
    yield server
    server("kill-server")


def test_append_banner_switch_resize_quit(tmux, claude):
    writer = claude("long", at=time.time() - 90).calls(45, after=0).title("long haul")
    claude("short", at=time.time() - 30).call().title("quick fix")
    tmux.start()
    assert "TAIL" not in tmux.shows("┏━ 1 quick fix")

    writer.calls(120, after=0)
    assert "/clear ~$0.09" in tmux.shows("▲ TAIL  2 long haul")
    tmux.until(lambda _: tmux.tells("#{window_bell_flag}") == "1")
    tmux.press("j")
    tmux.shows("┏━ 2 long haul")

    tmux("resize-window", "-x", 1, "-y", 1)
    tmux.until(lambda screen: len(screen) <= 1)
    tmux("resize-window", "-x", 140, "-y", 30)
    tmux.shows("╮┏━ 2 long haul")
    tmux.press("q")
    tmux.shows("restored, exit 0")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, "C-c"])
def test_it_ends_cleanly(tmux, tmp_path, monkeypatch, ending):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    tmux.start("demo")
    tmux.shows("parser rewrite")
    assert list(tmp_path.glob("ctxwatch-demo-*"))
    if isinstance(ending, str):
        tmux.press(ending)
    else:
        os.kill(tmux.pid, ending)
    assert "Traceback" not in tmux.shows("restored")
    assert tmux.tells("#{alternate_on} #{cursor_flag} #{mouse_any_flag}") == "0 1 0"
    assert not is_running(tmux.pid)
    assert not list(tmp_path.glob("ctxwatch-demo-*"))


@pytest.mark.parametrize("through", [(), ("setsid", "-w")], ids=["with SIGHUP", "without"])
def test_it_ends_when_its_terminal_goes(tmux, claude, through):
    if through and not shutil.which("setsid"):
        pytest.skip("needs setsid")
    claude(at=time.time()).call()
    tmux.start(through=through)
    tmux.shows("1 live")
    tmux("kill-server")
    tmux.until(lambda _: not is_running(tmux.pid))


def test_g_lands_on_the_pane_that_runs_the_session(tmux, claude, tmp_path):
    tmux.start()
    tmux.shows("No live sessions")
    client = tmp_path / "client"
    pane = tmux(
        "new-window", "-dP", "-F", "#{pane_id}", "sh", "-c", 'sleep 60 & echo $! > "$0"; wait', client
    )
    tmux.until(lambda _: client.exists() and client.read_text())
    claude(at=time.time()).run_by("busy", pid=int(client.read_text())).call()
    tmux.shows("busy")
    tmux.press("g")
    tmux.until(lambda _: tmux.tells("#{pane_id}") == pane)


def test_replay_seeks_and_steps(tmux, claude):
    tmux.start("replay", claude().calls(165).path, "--speed", 1)
    tmux.shows("warming")
    tmux.press("End")
    tmux.shows("+40% tail")
    tmux.press(",")
    assert "‖" in tmux.shows(" 164 ")
    tmux.press("Home", "Space")
    tmux.until(lambda screen: "▶" in screen and "warming" in screen)
