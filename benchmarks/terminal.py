"""The monitor on a pseudo-terminal, so that a time ends when the text has really been written."""

import os
import select
import subprocess
import termios
import time
from collections.abc import Sequence

from benchmarks.workbench import CTXWATCH

_LOCK_WAIT_SECONDS = 120
_SILENT_SECONDS = 0.01


class Terminal:
    def __init__(
        self, environment: dict[str, str], columns: int = 60, rows: int = 40, arguments: Sequence[str] = ()
    ) -> None:
        self._screen, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (rows, columns))
        self.started = time.perf_counter()
        self._process = subprocess.Popen(
            [CTXWATCH, *arguments], env=environment, stdin=theirs, stdout=theirs, stderr=theirs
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
        written, deadline = b"", time.perf_counter() + _LOCK_WAIT_SECONDS
        while text.encode() not in written:
            if time.perf_counter() > deadline:
                raise TimeoutError(f"the monitor never showed {text!r}")
            written = written[-200:] + self._read(1)
        return time.perf_counter()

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
