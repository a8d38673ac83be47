"""The status line's last output, good until a file changes. Loading the real pipeline takes far longer."""

import json
import os
import time
import zlib

from ctxwatch.commands.quick_start import path_for, read_input, save_json, stamp_of
from ctxwatch.countdown import countdown

COUNTDOWN = "\0"  # stands for the time left on the cache, the one part that changes each second
ENVIRONMENT = (
    "COLUMNS",
    "NO_COLOR",
    "TZ",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "CLAUDE_CODE_AUTO_COMPACT_WINDOW",
    "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
    "DISABLE_AUTO_COMPACT",
    "DISABLE_COMPACT",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
)


def load_line() -> tuple[dict[str, object], str | None]:
    """Return the client's input, and the saved line for it if that is still valid."""
    client_input, now = read_input(), time.time()
    try:
        with open(path_for(client_input.get("transcript_path"), "line"), "rb") as file:
            checksum, stamps, made_at, good_until, expires_at, template = json.loads(file.read())
        unchanged = checksum == _input_checksum(client_input) and stamps == {
            path: stamp_of(path) for path in stamps
        }
        if unchanged and made_at <= now < good_until:
            return client_input, template.replace(COUNTDOWN, countdown(expires_at - now))
    except (OSError, ValueError, TypeError):
        pass
    return client_input, None


def save_line(
    client_input: dict[str, object], template: str, paths: list[str], times: tuple[float, float, float]
) -> None:
    """Save a line for the next run.

    `paths` are the files that it depends on, and `times` are when it was made, when it stops being valid and
    when the prompt cache expires.
    """
    stamps, path = (
        {path: stamp_of(path) for path in [__file__, *paths]},
        path_for(client_input.get("transcript_path"), "line"),
    )
    if any(stamp and stamp[0] / 1e9 >= times[0] for stamp in stamps.values()):
        return  # it changed while the line was being made
    save_json(path, [_input_checksum(client_input), stamps, *times, template])


def _input_checksum(client_input: dict[str, object]) -> int:
    """Hash all the input that could change the line. `cost` is left out: it holds a running stopwatch."""
    relevant = [client_input | {"cost": None}, [os.environ.get(name) for name in ENVIRONMENT]]
    return zlib.crc32(json.dumps(relevant).encode())
