"""Small files in the cache that the status line and the tool hook read before they load anything else."""

import json
import os
import zlib

from ctxwatch.system.folders import cache_folder


def path_for(transcript: object, suffix: str) -> str:
    return os.path.join(cache_folder(), f"{zlib.crc32(ascii(transcript).encode()):08x}.{suffix}")


def save_json(path: str, value: object) -> None:
    """Replace the file in one step. A failure only costs time later."""
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(json.dumps(value).encode())
        os.replace(draft, path)
    except OSError:
        pass


def stamp_of(path: str) -> list[int] | None:
    """Return a file's last change in nanoseconds and its size, or None if it is not there."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [max(found.st_ctime_ns, found.st_mtime_ns), found.st_size]
