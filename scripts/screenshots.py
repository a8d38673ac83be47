"""Makes screenshots/ from the real program, on the demo's sessions. Needs the DejaVu Sans Mono font.

`screenshots.py SOCKET` records only restart.gif, from the current window of `tmux -L SOCKET`. That must have
a client whose session is in the tail, and on its right the monitor. The recording clears that session and
sends the note, so point the client at a mock API.

held.png is not drawn here. It is a capture of Claude Code in tmux.
"""

import asyncio
import contextlib
import io
import json
import os
import re
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import resvg_py
from msgspec.structs import replace
from PIL import Image
from rich.console import Console
from rich.text import Text

from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.ledger.call import ONE_HOUR
from ctxwatch.monitor.demo.stage import DemoFeed, demo_settings
from ctxwatch.monitor.demo.writers import ClaudeWriter
from ctxwatch.monitor.replay_feed import Replay, moments_of
from ctxwatch.render.lines import beside, fit
from ctxwatch.settings.settings import Settings, Theme
from ctxwatch.store.store import Store
from ctxwatch.system.terminals.kitty import Kitty
from ctxwatch.widgets import clipboard, monitor
from ctxwatch.widgets.app import MonitorApp
from ctxwatch.widgets.base_app import BaseApp
from ctxwatch.widgets.history.browser import HistoryApp
from ctxwatch.widgets.history.browser_query import BrowserQuery
from ctxwatch.widgets.replay import ReplayApp
from ctxwatch.widgets.themes import DARK

FOLDER = Path(__file__).parent.parent / "screenshots"
START = datetime(2026, 12, 24, 15, tzinfo=UTC).timestamp()
SHOWN_HOME = "/home/you"
# The recording: each frame's second of the demo, the keys pressed before it, and how long it stays.
SCENES = [
    (2, "", 2.5),
    *((second, "", 0.35) for second in range(4, 26, 3)),
    (26, "", 3),
    (32, "", 1),
    (36, "", 2.5),
    (46, "", 3),
    (47, "n", 1.5),
    (48, "n", 1.5),
    (49, "n", 2),
    *((second, "", 0.5) for second in range(68, 100, 6)),
    (104, "", 3),
]
# The restart: the pane that gets a key, the key, what must then appear, the caption, and how long it stays.
CLIENT, MONITOR = "{left}", "{right}"
NOT_IN_FONT = str.maketrans("⏸⎿", "‖└")
RESTART_SCENES = [
    (MONITOR, "", "in the tail", "The banner says that it is time to restart", 3),
    (MONITOR, "x", "pays back", "x offers the ways, with their prices", 3.5),
    (MONITOR, "2", "ote waits", "2 pastes the command, and goes to the pane", 3),
    (CLIENT, "Enter", "note is pasted", "Enter clears. The note is pasted, and nothing is sent yet", 3.5),
    (CLIENT, "Enter", r"cleared \d\d calls ago", "Enter sends it. The panel shows what the restart saves", 5),
]


def png_of(svg: str) -> bytes:
    return bytes(resvg_py.svg_to_bytes(svg_string=svg.replace("Fira Code", "DejaVu Sans Mono")))


def save(name: str, svg: str) -> None:
    (FOLDER / f"{name}.png").write_bytes(png_of(svg))


def demo_after(seconds: float, folder: str, theme: Theme = "dark") -> MonitorApp:
    now, settings = START, demo_settings(theme)
    feed = DemoFeed(folder, settings, lambda: now)
    now += seconds
    return MonitorApp(feed, settings)


async def shoot(name: str, app: BaseApp, size: tuple[int, int], *keys: str) -> None:
    async with app.run_test(size=size) as pilot:
        while app.screen.snapshot is None or app.screen.snapshot.loading:
            await pilot.pause(0.05)
        await pilot.press(*keys)
        await pilot.pause(1)
        save(name, app.export_screenshot())


async def record(folder: str) -> None:
    """Record the demo, sped up, as a GIF."""
    now, frames, settings = START, [], demo_settings("dark")
    # A toast would stay too long.
    quiet = replace(settings, delivery=replace(settings.delivery, enabled=False))
    app = MonitorApp(DemoFeed(folder, quiet, lambda: now), quiet)
    async with app.run_test(size=(60, 40)) as pilot:
        for second, keys, _ in SCENES:
            now = START + second
            while (snapshot := app.screen.snapshot) is None or snapshot.at < now or snapshot.loading:
                await pilot.pause(0.05)
            await pilot.press(*keys)
            await pilot.pause(0.3)
            frames.append(app.export_screenshot())
    save_recording("demo", frames, [seconds for *_, seconds in SCENES])


def save_recording(name: str, svgs: list[str], seconds: list[float]) -> None:
    first, *rest = (Image.open(io.BytesIO(png_of(svg))).convert("RGB") for svg in svgs)
    durations = [round(1000 * each) for each in seconds]
    first.save(FOLDER / f"{name}.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def record_restart(socket: str) -> None:
    """Press the keys of a restart in a running tmux, and record both of its panes."""

    def tmux(*arguments: str) -> str:
        return subprocess.check_output(["tmux", "-u", "-L", socket, *arguments], encoding="utf-8")

    def lines_of(pane: str) -> tuple[list[Text], int]:
        width = int(tmux("display-message", "-p", "-t", pane, "#{pane_width}"))
        text = Text.from_ansi(tmux("capture-pane", "-p", "-e", "-N", "-t", pane).removesuffix("\n"))
        return [fit(line, width) for line in text.split(allow_blank=True)], width

    frames = []
    for pane, key, awaited, caption, _ in RESTART_SCENES:
        tmux("send-keys", "-t", pane, key)
        deadline = time.monotonic() + 60
        while not re.search(awaited, tmux("capture-pane", "-p", "-t", MONITOR)):
            if time.monotonic() > deadline:
                sys.exit(f"The monitor never showed {awaited!r}.")
            time.sleep(0.2)
        time.sleep(0.7)
        left, right = lines_of(CLIENT), lines_of(MONITOR)
        rows = beside([left, ([Text("│", "dim")] * len(left[0]), 1), right])
        rows += [Text(), Text(caption.center(rows[0].cell_len), "bold reverse cyan")]
        frames.append(svg_of("tmux", Text("\n").join(rows), rows[0].cell_len).translate(NOT_IN_FONT))
    save_recording("restart", frames, [seconds for *_, seconds in RESTART_SCENES])


def output_of(arguments: list[str], columns: int, stdin: str = "") -> str:
    """Run ctxwatch on a pseudo-terminal, so that it uses colour, and return its output."""
    screen, theirs = os.openpty()
    command, environment = (
        [sys.executable, "-m", "ctxwatch", *arguments],
        os.environ | {"COLUMNS": str(columns)},
    )
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=theirs, env=environment) as process:
        os.close(theirs)
        process.stdin.write(stdin.encode())
        process.stdin.close()
        written = b""
        with (
            open(screen, "rb", buffering=0) as reader,
            contextlib.suppress(OSError),
        ):  # Linux ends a pty with EIO
            while chunk := reader.read(1 << 16):
                written += chunk
    text = written.decode().replace("\r", "").replace(os.environ["HOME"], SHOWN_HOME)
    # The demo's folders lack the dot that the clients' own have.
    return re.sub(rf"(~|{SHOWN_HOME})/(claude|codex)/", r"\1/.\2/", text)


def svg_of(title: str, text: Text, columns: int) -> str:
    console = Console(width=columns, record=True, file=io.StringIO(), force_terminal=True)
    console.print(text)
    return console.export_svg(title=title, theme=DARK)


def shoot_text(name: str, title: str, text: str, columns: int) -> None:
    save(name, svg_of(title, Text.from_ansi(text.rstrip()), columns))


def shoot_monitor() -> None:
    for name, seconds, size, keys, theme in (
        ("monitor", 26, (60, 40), "", "dark"),
        ("grid", 28, (160, 45), "", "dark"),
        ("expiring", 38, (60, 30), "", "dark"),
        ("details", 72, (130, 54), ("enter",), "dark"),
        ("handoff", 74, (70, 30), "c", "dark"),
        ("restart", 26, (60, 30), "x", "dark"),
        ("runaway", 60, (60, 30), "", "dark"),
        ("plan", 135, (60, 30), "", "dark"),
        ("list", 72, (120, 20), "v", "dark"),
        ("small", 26, (44, 20), "", "dark"),
        ("light", 72, (60, 40), "", "light"),
        ("help", 0, (70, 42), "?", "dark"),
    ):
        with TemporaryDirectory(prefix="demo") as folder:
            asyncio.run(shoot(name, demo_after(seconds, folder, theme), size, *keys))
    with TemporaryDirectory(prefix="demo") as folder:
        asyncio.run(record(folder))
    nowhere = Catalog(folders=[f"{SHOWN_HOME}/.claude/projects", f"{SHOWN_HOME}/.codex/sessions"])
    asyncio.run(shoot("empty", MonitorApp(Feed(Engine(nowhere, Settings())), Settings()), (60, 14)))


def shoot_commands(home: Path) -> None:
    now = START
    feed = DemoFeed(str(home), demo_settings("dark"), lambda: now)
    now += 80
    path = next(session.path for session in feed.snapshot().sessions if session.title == "parser rewrite")
    at = ["--at", datetime.fromtimestamp(now, UTC).isoformat()]

    engine = Engine(Catalog([path]), Settings())
    replay = Replay(engine, moments_of(engine), 60, START - 900, clock=lambda: 0)
    asyncio.run(shoot("replay", ReplayApp(replay, Settings()), (70, 20)))
    shoot_text("once", "ctxwatch --once", output_of(["--once", path, *at], 70), 70)
    shoot_text("report", "ctxwatch report", output_of(["report", *at], 80), 80)
    shoot_text("doctor", "ctxwatch doctor", output_of(["doctor"], 80), 80)
    status = output_of(["statusline", *at], 100, json.dumps({"transcript_path": path}))
    lines = f"$ ctxwatch statusline\n{status}\n$ ctxwatch --once --line\n{output_of(['--line', *at], 100)}"
    shoot_text("lines", "one-line outputs", lines, 100)


def shoot_tune(home: Path) -> None:
    """Picture `tune` on an invented month, since the demo's sessions are too short to tune on."""
    use_home(home)
    dice, now = Random(4), time.time()
    for day in range(1, 29):
        writer = ClaudeWriter(home / "claude", f"day {day}", "compiler", "claude-opus-5-6", ONE_HOUR, 20_000)
        for call in range(dice.randrange(30, 400)):
            writer.call(now - day * 86_400 + call * 30, ("Read", "parse.py", dice.randrange(1_100)))
    shoot_text("tune", "ctxwatch tune", output_of(["tune"], 80), 80)


def shoot_history(home: Path) -> None:
    dice = Random(3)
    sizes = {"compiler": 420, "web": 150, "billing": 220, "api": 110, "infra": 70, "mobile": 60, "docs": 30}
    sizes |= {"search": 90, "design-system": 50, "dotfiles": 20}
    for day in range(30):
        began = START - day * 86_400 - 20_000
        for number in range(dice.randrange(4, 11) if time.gmtime(began).tm_wday < 5 else 1):
            project = dice.choice(list(sizes))
            writer = ClaudeWriter(home, f"task {day}.{number}", project, "claude-opus-5-6", ONE_HOUR, 20_000)
            calls, at = dice.randrange(10, sizes[project]), began
            for _ in range(calls):
                at += 4_000 if dice.random() < 0.004 else 15
                writer.call(at, ("Read", "main.py", dice.randrange(1_100)))

    async def browse() -> None:
        app = HistoryApp(BrowserQuery(Catalog(folders=[str(home)]), Store(), Settings(at=START)))
        async with app.run_test(size=(102, 28)) as pilot:
            await pilot.pause(0.5)
            await app.workers.wait_for_complete()
            await pilot.pause(0.5)
            save("history", app.export_screenshot())

    asyncio.run(browse())


def shoot_guard(home: Path) -> None:
    """Picture `guard` on an invented month, in which most runs are short and a few are not."""
    dice, projects = Random(7), ("compiler", "web", "billing")
    for day in range(1, 29):
        writer = ClaudeWriter(home, f"task {day}", dice.choice(projects), "claude-opus-5-6", ONE_HOUR, 20_000)
        at = START - day * 86_400
        for _ in range(dice.randrange(4, 12)):
            writer.prompt(at := at + (4_000 if dice.random() < 0.05 else 200), "Go on.")
            for _ in range(min(700, int(dice.lognormvariate(2.6, 1.5)))):
                writer.call(at := at + 10, ("Read", "main.py", dice.randrange(900)))
    arguments = ["guard", str(home), "--at", datetime.fromtimestamp(START, UTC).isoformat()]
    shoot_text("guard", "ctxwatch guard", output_of(arguments, 80), 80)


def write_a_costly_day(home: Path) -> None:
    """Invent a session that reads one file again and again, and then fans out with a large context."""
    dice, at = Random(2), START - 6 * 3_600
    writer = ClaudeWriter(home, "extraction bug", "compiler", "claude-opus-5-6", ONE_HOUR, 24_000)
    files = [f"/src/compiler/src/{name}.go" for name in ("lexer", "types", "emit", "scope")]
    steps = [("Read", "/src/compiler/src/parser.go", 5_200), ("Bash", "go test ./...", 2_900)]
    steps += [("Bash", "git diff", 700), *(("Read", file, 600) for file in files)]
    steps += [("Edit", file, 40) for file in files * 2]
    for prompt, calls in (
        ("Find out why nested tables lose their last row", 62),
        ("Fix it in the parser, and add a test", 84),
        ("Now do the same for lists", 47),
        ("fix the typo in the comment", 4),
        ("Run every benchmark in the background", 9),
    ):
        writer.prompt(at := at + 300, prompt)
        for _ in range(calls):
            writer.call(at := at + 20, dice.choice(steps))
        writer.call(at := at + 20, says="Done. " * 120)
    for number in range(1, 25):
        summary = f"<summary>Benchmark {number} finished</summary>"
        writer.prompt(at := at + 240, f"<task-notification>{summary}</task-notification>")
        for _ in range(dice.randrange(2, 7)):
            writer.call(at := at + 20, ("Bash", "tail bench.log", 120))
        writer.call(at := at + 20)


def shoot_why(home: Path) -> None:
    write_a_costly_day(home)
    settings = Settings(at=START, since=86_400)
    app = MonitorApp(Feed(Engine(Catalog(folders=[str(home)]), settings), START), settings)
    asyncio.run(shoot("why", app, (96, 38), "w"))


def use_home(home: Path) -> None:
    folders = {
        "CLAUDE_CONFIG_DIR": "claude",
        "CODEX_HOME": "codex",
        "XDG_CONFIG_HOME": ".config",
        "XDG_CACHE_HOME": ".cache",
        "XDG_DATA_HOME": ".local/share",
        "XDG_STATE_HOME": ".local/state",
    }
    os.environ.update({variable: str(home / name) for variable, name in folders.items()}, HOME=str(home))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with TemporaryDirectory() as home:
        use_home(Path(home))
        os.environ.update(TZ="UTC", TERM="xterm-256color")
        for variable in ("NO_COLOR", "TMUX"):
            os.environ.pop(variable, None)
        clipboard.copy_locally = lambda _: True  # the hand-off must not reach a real clipboard
        time.tzset()
        monitor.terminal_here = Kitty  # for the keys that it has in a terminal; none of them is pressed
        shoot_monitor()
        shoot_commands(Path(home))
        shoot_tune(Path(home) / "month")
        shoot_history(Path(home) / "history")
        shoot_guard(Path(home) / "runs")
        shoot_why(Path(home) / "day")


if __name__ == "__main__":
    if sys.argv[1:]:
        record_restart(sys.argv[1])
    else:
        main()
