"""Codex's config.toml files: where they make it compact, and the key that changes that."""

import os
from typing import Any, Literal

from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.system.files import read_small, tilde

_LIMIT = "model_auto_compact_token_limit"
_PERCENT_RECORDED, _PERCENT_FILLED = 95, 90  # of the raw window: what a rollout gives, and where it compacts


def limits(home: str | None, cwd: str, window: int) -> list[Limit]:
    """Every place that gives this session a limit, strongest first. `window` is as a rollout gives it."""
    most = window * _PERCENT_FILLED // _PERCENT_RECORDED
    found = [
        Limit(min(tokens, most), f"{_LIMIT} in {place}", rank)
        for place, rank, values in (_layers(home, cwd) if home else ())
        if type(tokens := values.get(_LIMIT)) is int and tokens > 0
    ]
    return [*found, Limit(most, "the model's window", "default")]


def limit_setting(home: str, tokens: int) -> Setting:
    """What makes the client compact at `tokens`."""
    return Setting(tilde(_file(home)), _LIMIT, tokens, f"{_LIMIT} = {tokens}")


def _file(folder: str) -> str:
    return os.path.join(folder, "config.toml")


def _layers(home: str, cwd: str) -> list[tuple[str, Literal["stronger", "user"], dict[str, Any]]]:
    """A trusted project's files, nearest first; then the default profile; then the user's own keys."""
    user_file = _file(os.path.abspath(home))
    user = _read(user_file)
    paths = [_file(os.path.join(folder, ".codex")) for folder in _trusted_folders(user, cwd)]
    stronger = [(tilde(path), _read(path)) for path in paths if path != user_file]
    match user:
        case {"profile": str(name), "profiles": dict(profiles)} if isinstance(profiles.get(name), dict):
            stronger.append((f"profile {name} of {tilde(user_file)}", profiles[name]))
    return [*((place, "stronger", values) for place, values in stronger), (tilde(user_file), "user", user)]


def _trusted_folders(user: dict[str, Any], cwd: str) -> list[str]:
    """From `cwd` up to its project's root, if the user has said that they trust that project."""
    projects, folders = user.get("projects"), []
    while isinstance(projects, dict) and cwd not in folders:
        folders.append(cwd)
        match projects.get(cwd):
            case {"trust_level": level}:
                return folders if level == "trusted" else []
        cwd = os.path.dirname(cwd)
    return []


def _read(path: str) -> dict[str, Any]:
    import tomllib  # slow to import, and Claude Code's status line never needs it

    try:
        return tomllib.loads(read_small(path).decode("utf-8-sig", "replace"))
    except (OSError, ValueError, RecursionError):
        return {}
