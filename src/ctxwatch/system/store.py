"""Disposable saved work in the user's cache folder. Every failure here only costs time."""

import os
import time
import zlib
from contextlib import suppress
from functools import cache
from typing import TypeVar

import msgspec

from ctxwatch.system.files import open_regular, xdg_folder

T = TypeVar("T")

KEEP_SECONDS = 30 * 86_400  # Claude Code keeps transcripts no longer
MAX_BYTES = 256 << 20
_PRUNE_SECONDS = 86_400
_ABANDONED_SECONDS = 600
_CHECKSUM_BYTES = 4


class Store:
    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder or xdg_folder("XDG_CACHE_HOME", "~/.cache")

    def load(self, kind: str, key: str, shape: type[T]) -> T | None:
        try:
            with open_regular(self._path(kind, key), buffering=0) as file:
                data = memoryview(file.read())
            if data[:_CHECKSUM_BYTES] != _checksum(key, data[_CHECKSUM_BYTES:]):
                return None
            return msgspec.msgpack.decode(data[_CHECKSUM_BYTES:], type=shape)
        except (OSError, msgspec.DecodeError):
            return None

    def save(self, kind: str, key: str, value: object) -> None:
        path = self._path(kind, key)
        draft = f"{path}.{os.getpid()}.tmp"
        try:
            data = msgspec.msgpack.encode(value)
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(_checksum(key, data))
                file.write(data)
            os.replace(draft, path)
        except OSError:
            with suppress(OSError):
                os.unlink(draft)

    def prune(self) -> None:
        """Once a day, drop what is old, abandoned or over the size limit."""
        now = time.time()
        with suppress(OSError):
            if abs(now - os.stat(self._path("pruned", "")).st_mtime) < _PRUNE_SECONDS:
                return
        self.save("pruned", "", None)
        with suppress(OSError):
            entries = [(entry.stat(), entry.path) for entry in os.scandir(self.folder) if entry.is_file()]
            kept = 0
            for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                lifetime = _ABANDONED_SECONDS if path.endswith(".tmp") else KEEP_SECONDS
                if now - stat.st_mtime > lifetime or kept + stat.st_size > MAX_BYTES:
                    os.unlink(path)
                else:
                    kept += stat.st_size

    def _path(self, kind: str, key: str) -> str:
        name = os.fsencode(key)
        return os.path.join(self.folder, f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}.{kind}")


def _checksum(key: str, data: bytes | memoryview) -> bytes:
    """Covers the key and the build too, so a name collision or another version reads as damage."""
    return zlib.crc32(data, zlib.crc32(os.fsencode(key), _build())).to_bytes(_CHECKSUM_BYTES)


@cache
def _build() -> int:
    """Changes with any edit to the code or the price table, which a version number would not."""
    stamps = []
    folders = [os.path.dirname(os.path.dirname(__file__))]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.is_file():
                stamps.append((entry.name, entry.stat().st_size, entry.stat().st_mtime_ns))
            elif entry.name != "__pycache__":
                folders.append(entry.path)
    return zlib.crc32(repr(sorted(stamps)).encode())
