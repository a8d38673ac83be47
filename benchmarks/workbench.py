"""The scratch folder, and the ways of timing a process in it. Memory and CPU come from Linux's /proc."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.history import write_history

CTXWATCH = str(Path(sys.executable).with_name("ctxwatch"))
RELEASE = "0.3.0"
_COMMITS = {"0.2.0": "e486018", RELEASE: "c594425"}
_PEER = "ccusage@20.0.24"


class Result(NamedTuple):
    what: str
    measured: str
    target: str
    met: bool


def at_most(what: str, seconds: float, baseline: float, factor: float) -> Result:
    ours, theirs = (f"{time * 1e3:,.{1 if baseline < 0.01 else 0}f} ms" for time in (seconds, baseline))
    measured = f"{seconds / baseline:.2f}x ({ours} against {theirs})"
    return Result(what, measured, f"{factor}x", seconds <= factor * baseline)


class Workbench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def home(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def history(self, scale: int = 1) -> Path:
        home = self.folder / f"history-{scale}"
        if not home.exists():
            write_history(home, scale)
            os.sync()  # or the write-back competes with what is timed
        return home

    def ccusage(self) -> str:
        """The native program itself, without npm's launcher in front of it."""
        prefix = self.folder / "peer"
        if not prefix.exists():
            subprocess.run(
                ["npm", "install", "--silent", "--ignore-scripts", "--prefix", prefix, _PEER], check=True
            )
        program = next(prefix.glob("node_modules/@ccusage/*/bin/ccusage"))
        program.chmod(0o755)
        return str(program)

    def released(self, home: Path, release: str = RELEASE) -> dict[str, str]:
        """The environment in which ctxwatch is a release, taken from git."""
        folder = self.folder / f"release-{release}"
        if not folder.exists():
            folder.mkdir(parents=True)
            archive = subprocess.run(
                ["git", "archive", _COMMITS[release], "src"],
                cwd=Path(__file__).parents[1],
                check=True,
                capture_output=True,
            )
            subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        return self.environment(home) | {"PYTHONPATH": str(folder / "src")}

    def environment(self, home: Path) -> dict[str, str]:
        scratch = {name: str(self.folder / "user") for name in ("HOME", "CODEX_HOME", "XDG_CONFIG_HOME")}
        return scratch | {
            "CLAUDE_CONFIG_DIR": str(home),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "XDG_DATA_HOME": str(self.folder / "data"),
            "XDG_STATE_HOME": str(self.folder / "state"),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }

    @contextmanager
    def settings(self, text: str) -> Iterator[None]:
        path = self.folder / "user/ctxwatch/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        try:
            yield
        finally:
            path.unlink()

    def forget(self) -> None:
        for kept in ("cache", "data", "state"):
            shutil.rmtree(self.folder / kept, ignore_errors=True)

    def seconds(self, home: Path, *command: str, stdin: bytes = b"", release: str = "") -> float:
        environment = self.released(home, release) if release else self.environment(home)
        started = time.perf_counter()
        subprocess.run(command, env=environment, input=stdin, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    def on_all(self, home: Path, command: str, cached: bool, release: str = "") -> float:
        """Time one of ctxwatch's commands on the whole history."""
        if not cached:
            self.forget()
        return self.seconds(home, CTXWATCH, command, "--all", release=release)

    def peak_megabytes(self, home: Path, *command: str) -> float:
        """The peaks of the process and its workers, added up, so pages that they share count each time."""
        peaks: dict[int, float] = {}
        with subprocess.Popen(command, env=self.environment(home), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(OSError, StopIteration):
                    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                    for pid in [process.pid, *map(int, children)]:
                        peaks[pid] = megabytes(pid, "VmHWM")
                time.sleep(0.002)
        return sum(peaks.values())


def side_by_side(runs: int, *trials: Callable[[], float]) -> list[float]:
    """The median of each trial. They take turns, after a warm-up, so that drift affects them alike."""
    rounds = [[trial() for trial in trials] for _ in range(runs + 1)]
    return [median(times) for times in zip(*rounds[1:], strict=True)]


def megabytes(pid: int, field: str = "VmRSS") -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return int(next(line for line in lines if line.startswith(field)).split()[1]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
