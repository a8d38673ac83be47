"""Small records that many processes share with no lock: each is a file, which appears whole or not at all."""

import os
import time
import zlib
from contextlib import suppress
from typing import TypeVar

import msgspec

T = TypeVar("T")


class Records:
    """A folder of JSON records, by name. Writing raises `OSError`."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def add(self, name: str, value: object) -> bool:
        """Write a record unless there is one by that name, and return whether this call did."""
        path = os.path.join(self.folder, name)
        if os.path.exists(path):
            return False
        draft = self._draft(value)
        try:
            os.link(draft, path)
        except FileExistsError:
            return False
        finally:
            os.unlink(draft)
        return True

    def put(self, name: str, value: object) -> None:
        os.replace(self._draft(value), os.path.join(self.folder, name))

    def get(self, name: str, shape: type[T]) -> T | None:
        """Return a record, or None if it is missing or damaged."""
        try:
            with open(os.path.join(self.folder, name), "rb") as file:
                return msgspec.json.decode(file.read(), type=shape)
        except (OSError, ValueError):
            return None

    def names(self) -> list[str]:
        try:
            return os.listdir(self.folder)
        except OSError:
            return []

    def written_since(self, at: float) -> list[str]:
        found = []
        for name in self.names():
            with suppress(OSError):
                if os.path.getmtime(os.path.join(self.folder, name)) >= at:
                    found.append(name)
        return found

    def remove(self, name: str) -> None:
        with suppress(OSError):
            os.unlink(os.path.join(self.folder, name))

    def remove_older(self, seconds: float) -> None:
        for name in set(self.names()).difference(self.written_since(time.time() - seconds)):
            self.remove(name)

    def _draft(self, value: object) -> str:
        os.makedirs(os.path.dirname(self.folder), mode=0o700, exist_ok=True)
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        draft = os.path.join(self.folder, f".{os.urandom(8).hex()}")
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(msgspec.json.encode(value))
        except OSError:
            self.remove(draft)
            raise
        return draft


def name_for(*parts: object) -> str:
    """Return a file name that stands for these values, and gives none of them away."""
    encoded = ascii(parts).encode()
    return f"{zlib.crc32(encoded):08x}{zlib.adler32(encoded):08x}"
