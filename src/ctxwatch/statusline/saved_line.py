"""Saves the status line, and reuses it while nothing has changed, since loading the engine is far slower."""

import json
import os
import time
import zlib

from ctxwatch.commands.quick_start import read_input, save_json, stamp_of
from ctxwatch.countdown import countdown
from ctxwatch.system.folders import cache_file_for

COUNTDOWN = "\0"  # stands for the time left on the cache, the one part that changes each second
ENVIRONMENT = (  # the variables that can change the line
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
        with open(cache_file_for(client_input.get("transcript_path"), "line"), "rb") as file:
            saved = json.loads(file.read())
        if (
            saved["input"] == _input_checksum(client_input)
            and saved["stamps"] == {path: stamp_of(path) for path in saved["stamps"]}
            and saved["made_at"] <= now < saved["good_until"]
        ):
            time_left = countdown(saved["cache_expires_at"] - now)
            return client_input, saved["template"].replace(COUNTDOWN, time_left)
    except (OSError, ValueError, TypeError, KeyError):
        pass
    return client_input, None


def save_line(
    client_input: dict[str, object],
    template: str,
    *,
    depends_on: list[str],
    made_at: float,
    good_until: float,
    cache_expires_at: float,
) -> None:
    """Save a line, to be printed again until the input or a file that it `depends_on` changes.

    `template` has `COUNTDOWN` in place of the time left on the prompt cache.
    """
    stamps = {path: stamp_of(path) for path in [__file__, *depends_on]}
    if any(stamp and stamp[0] / 1e9 >= made_at for stamp in stamps.values()):
        return  # a file changed while the line was being made
    saved = {
        "input": _input_checksum(client_input),
        "stamps": stamps,
        "made_at": made_at,
        "good_until": good_until,
        "cache_expires_at": cache_expires_at,
        "template": template,
    }
    save_json(cache_file_for(client_input.get("transcript_path"), "line"), saved)


def _input_checksum(client_input: dict[str, object]) -> int:
    """Hash all the input that could change the line. `cost` is left out: it holds a running stopwatch."""
    relevant = [client_input | {"cost": None}, [os.environ.get(name) for name in ENVIRONMENT]]
    return zlib.crc32(json.dumps(relevant).encode())
