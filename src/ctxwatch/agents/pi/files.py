"""Tells from a path whether a file is a pi transcript, and which session it belongs to."""

import os

NAME = "pi"
_ID_STARTS = len("2026-12-01T12-00-00-000Z_")


def is_session_name(name: str) -> bool:
    return name.startswith("Z_", _ID_STARTS - 2)


def session_in(name: str) -> str:
    return name.removesuffix(".jsonl").split("Z_", 1)[-1]


def parent_in(folder: str) -> str | None:
    """Return the session whose subagents are here. Extensions put them anywhere under its file's name."""
    if "Z_" not in folder:
        return None
    return next((session_in(name) for name in reversed(folder.split(os.sep)) if is_session_name(name)), None)


def is_among_sessions(path: str, folder_name: str) -> bool:
    """Tell whether a path that a session in `folder_name` recorded is where sessions are looked for.

    Only its end is compared, since the files may have been moved. A temporary folder has none of these names.
    """
    *folders, name = path.replace("\\", "/").split("/")
    is_listed = any(last == folder_name or last[:2] == last[-2:] == "--" for last in folders[-1:])
    return any(map(is_session_name, folders)) or (is_listed and is_session_name(name))
