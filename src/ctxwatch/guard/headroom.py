"""Lets the hook after each batch of tools skip pricing a run that is far from its limits.

A full check saves the headroom: how many dollars and failures were still to go, and how far each file had
been read. Until the next full check, the new bytes are only searched for token counts, which gives a sum that
cannot be too low. This module imports next to nothing, so that the hook starts quickly.
"""

import json
import os
import re
import time

from ctxwatch.commands.quick_start import save_json, stamp_of
from ctxwatch.system.folders import cache_file_for, settings_path

LONGEST_WAIT_SECONDS = 120  # in case the client starts to write something that the search misses
_MOST_BYTES = 2 << 20


def save_headroom(
    transcript: str,
    *,
    made_at: float,
    seconds_left: float,
    usd_left: float,
    failures_left: float,
    read_up_to: dict[str, tuple[int, int]],
    models: list[str],
    rates: dict[str, float],
) -> None:
    """Save how far a full check found the run to be from its limits.

    `read_up_to` has each file's inode and offset, by path. `rates` has the highest price among `models` for
    each field of a call's usage.
    """
    settings_stamp = _settings_stamp()
    if settings_stamp[0] / 1e9 >= made_at:
        return  # the settings changed during the check
    saved = {
        "transcript": transcript,
        "settings_stamp": settings_stamp,
        "made_at": made_at,
        "good_until": made_at + min(seconds_left, LONGEST_WAIT_SECONDS),
        "usd_left": usd_left,
        "failures_left": failures_left,
        "read_up_to": read_up_to,
        "models": models,
        "rates": rates,
    }
    save_json(cache_file_for(transcript, "headroom"), saved)


def has_headroom(transcript: str) -> bool:
    """Tell whether the run is certainly still within its limits."""
    try:
        with open(cache_file_for(transcript, "headroom"), "rb") as file:
            saved = json.loads(file.read())
        if saved["transcript"] != transcript or saved["settings_stamp"] != _settings_stamp():
            return False
        if not saved["made_at"] <= time.time() < saved["good_until"]:
            return False
        added, rates = _added_bytes(saved["read_up_to"], transcript), saved["rates"]
        known = {model.encode() for model in saved["models"]}
        if added is None or not known.issuperset(re.findall(rb'"model": ?"([^"]*)"', added)):
            return False
        counts = re.findall(rb'"(\w+_(?:tokens|requests))": ?(\d+)', added)
        usd = sum(rates.get(field.decode(), 0) * int(count) for field, count in counts)
        failures = added.count(b'"is_error":true') + added.count(b'"is_error": true')
        failures += 1  # the latest may not be written yet
        return bool(usd < saved["usd_left"] and failures < saved["failures_left"])
    except (OSError, ValueError, TypeError, LookupError, AttributeError):
        return False


def _added_bytes(read_up_to: dict[str, list[int]], transcript: str) -> bytes | None:
    """Return what the session's files have gained, or None if that is too much, or one was rewritten."""
    added = b""
    for path in {*read_up_to, *_files_under(os.path.join(transcript.removesuffix(".jsonl"), "subagents"))}:
        found = os.stat(path)
        inode, offset = read_up_to.get(path) or (found.st_ino, 0)
        if inode != found.st_ino or not offset <= found.st_size <= offset + _MOST_BYTES - len(added):
            return None
        if found.st_size > offset:
            with open(path, "rb") as file:
                file.seek(offset)
                added += file.read(found.st_size - offset)
    return added


def _files_under(folder: str) -> list[str]:
    return [
        os.path.join(above, name) for above, _, names in os.walk(folder) for name in names if ".jsonl" in name
    ]


def _settings_stamp() -> list[int]:
    return stamp_of(settings_path()) or [0, 0]
