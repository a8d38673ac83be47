"""The scratch folder, the two builds, and the ways of timing a process. Memory and CPU come from Linux."""

import compileall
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

from benchmarks import ROOT
from benchmarks.history import write_history
from benchmarks.verdict import Figures, Row, Unit, compared

RELEASE, _COMMIT = "0.3.0", "c594425"  # the last release
CTXWATCH = str(Path(sys.executable).with_name("ctxwatch"))
_PEER = "ccusage@20.0.24"
_MORE_ROUNDS_FOR_NOISE = 5  # times as many


class Build(NamedTuple):
    """One copy of ctxwatch's source, with a history and a cache of its own. All run on the same libraries."""

    source: Path
    store: Path
    version: str = ""  # of a release

    def has(self, new_in: str) -> bool:
        """Tell whether it has a feature that came with that version."""
        parts = [[int(part) for part in version.split(".") if part] for version in (self.version, new_in)]
        return not self.version or parts[0] >= parts[1]

    def apart(self, name: str) -> "Build":
        """The same source with another, empty store."""
        return self._replace(store=self.store / name).emptied()

    def emptied(self) -> "Build":
        shutil.rmtree(self.store, ignore_errors=True)
        return self

    def environment(self, home: Path) -> dict[str, str]:
        """`home` is both the user's home and Claude Code's folder."""
        return {
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(home),
            "CODEX_HOME": str(home / ".codex"),
            "OPENCODE_DB": str(home / "data/opencode/opencode.db"),
            "XDG_CONFIG_HOME": str(home / ".config"),
            **{f"XDG_{kind.upper()}_HOME": str(self.store / kind) for kind in ("cache", "data", "state")},
            "PYTHONPATH": str(self.source),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }

    def seconds(
        self, home: Path, *words: str, stdin: bytes = b"", program: str = CTXWATCH, status: int = 0
    ) -> float:
        started = time.perf_counter()
        done = subprocess.run(
            [program, *words],
            env=self.environment(home),
            input=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        assert done.returncode == status, done
        return time.perf_counter() - started

    def peak_megabytes(self, home: Path, *words: str, program: str = CTXWATCH) -> float:
        """The most that the process and its workers held at one time. Pages that they share count once."""
        peak, command = 0.0, [program, *words]
        with subprocess.Popen(command, env=self.environment(home), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(OSError, StopIteration):
                    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                    pids = [process.pid, *map(int, children)]
                    peak = max(peak, sum(megabytes(pid, "Pss", "smaps_rollup") for pid in pids))
                time.sleep(0.002)
        return peak


class Workbench:
    def __init__(self, folder: Path, for_noise: bool = False) -> None:
        """With `for_noise`, the release takes both places, and every comparison takes many rounds."""
        self.folder, self._for_noise = folder, for_noise
        self.release = Build(self._released_source(), folder / "store-old", RELEASE)
        ours = self.release if for_noise else Build(ROOT / "src", folder)
        self.ours = ours._replace(store=folder / "store-new")
        self.builds = self.ours, self.release
        for build in self.builds:
            compileall.compile_dir(build.source, quiet=1)

    def home(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def history(self, scale: int = 1) -> Path:
        home = self.folder / f"history-{scale}"
        if not home.exists():
            write_history(home, scale)
            os.sync()  # or the write-back competes with what is timed
        return home

    @contextmanager
    def copy_of_history(self, name: str) -> Iterator[Path]:
        """Yield a copy to add sessions to, so that an interrupted run leaves none in the history."""
        home = shutil.copytree(self.history(), self.home(name), copy_function=os.link)
        yield home
        shutil.rmtree(home)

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

    def forget(self) -> None:
        for build in self.builds:
            build.emptied()

    def compare(self, trial: Callable[[Build], Figures], least: int = 3) -> list[Row]:
        """Run a trial on this build and on the release by turns, and return a row for each figure."""

        def take_round(number: int) -> list[Figures]:
            figures = {build: trial(build) for build in self.builds[:: -1 if number % 2 else 1]}
            return [figures[build] for build in self.builds]

        return self.compare_rounds(take_round, least)

    def compare_one(self, what: str, unit: Unit, trial: Callable[[Build], float], least: int = 3) -> Row:
        return self.compare(lambda build: {(what, unit): trial(build)}, least)[0]

    def compare_rounds(self, take_round: Callable[[int], list[Figures]], least: int) -> list[Row]:
        return compared(take_round, RELEASE, least * _MORE_ROUNDS_FOR_NOISE if self._for_noise else least)

    def _released_source(self) -> Path:
        folder = self.folder / f"release-{RELEASE}"
        if not folder.exists():
            archive = subprocess.check_output(["git", "archive", _COMMIT, "src"], cwd=ROOT)
            folder.mkdir(parents=True)
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        return folder / "src"


def side_by_side(runs: int, *trials: Callable[[], float]) -> list[float]:
    """The median of each trial. They take turns, after a warm-up, so that drift affects them alike."""
    rounds = [[trial() for trial in trials] for _ in range(runs + 1)]
    return [median(times) for times in zip(*rounds[1:], strict=True)]


def megabytes(pid: int, field: str = "VmRSS", file: str = "status") -> float:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return int(next(line for line in lines if line.startswith(field)).split()[1]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    """Read the clock that `clock_getcpuclockid` names, since /proc counts in steps of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)
