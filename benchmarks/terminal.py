"""The monitor on a pseudo-terminal, so that a time ends when the text has really been written."""

import os
import select
import subprocess
import termios
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.workbench import CTXWATCH, Build

_PATIENCE_SECONDS = 60
_SILENT_SECONDS = 0.01


class Terminal:
    def __init__(
        self, build: Build, home: Path, columns: int = 60, rows: int = 40, arguments: Sequence[str] = ()
    ) -> None:
        self._screen, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (rows, columns))
        self.started = time.perf_counter()
        self._process = subprocess.Popen(
            [CTXWATCH, *arguments], env=build.environment(home), stdin=theirs, stdout=theirs, stderr=theirs
        )
        self.pid = self._process.pid
        os.close(theirs)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._screen)

    def press(self, key: str) -> None:
        os.write(self._screen, key.encode())

    def wait_for(self, text: str) -> float:
        """Returns when the text came, by `time.perf_counter`."""
        written, deadline = b"", time.perf_counter() + _PATIENCE_SECONDS
        while text.encode() not in written:
            if time.perf_counter() > deadline:
                raise TimeoutError(f"the monitor never showed {text!r}")
            written = written[-200:] + self._read(1)
        return time.perf_counter()

    def until(self, text: str) -> float:
        """Returns how long after the start the text came."""
        return self.wait_for(text) - self.started

    def answer(self, key: str, text: str, after: float = 0) -> float:
        """Presses a key `after` some seconds, and returns how long the text took to come."""
        self.let_run(after)
        pressed = time.perf_counter()
        self.press(key)
        return self.wait_for(text) - pressed

    def wait_for_silence(self) -> float:
        """Returns when the frame that is being written ended, by `time.perf_counter`."""
        ended = time.perf_counter()
        while self._read(_SILENT_SECONDS):
            ended = time.perf_counter()
        return ended

    def let_run(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            self._read(left)

    def _read(self, seconds: float) -> bytes:
        return os.read(self._screen, 1 << 16) if select.select([self._screen], [], [], seconds)[0] else b""
