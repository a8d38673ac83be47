"""pi compacts at a model's window less a reserve. One is in models.json, and one in settings.json."""

import os
from typing import Any

from ctxwatch.agents import config
from ctxwatch.agents.fields import text_of
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.prices.model import LONG_WINDOW
from ctxwatch.system.files import tilde

_DEFAULT_RESERVE = 16_384


def session_folder(home: str) -> str:
    """A relative `sessionDir` is in each project, where only a PATH can reach it."""
    folder = os.path.expanduser(text_of(config.read(_settings_file(home)).get("sessionDir")))
    return folder if os.path.isabs(folder) and "\0" not in folder else ""


def limits(home: str | None, cwd: str, model: str, window: int) -> list[Limit]:
    layers = _layers(home, cwd) if home else {}
    for path, compaction in layers.items():
        if compaction.get("enabled") is False:
            return [Limit(window, f"compaction.enabled in {tilde(path)}", "stronger")]
        if "enabled" in compaction:
            break
    reserve, source = _reserve(layers, model)
    found = [
        Limit(size - reserve, f"contextWindow of {name} in {tilde(_models_file(home or ''))}", "user")
        for name, size in (_windows(home) if home else [])
        if model in (name, "")
    ]
    # A reserve that leaves nothing of the usual window shows that pi is using the long one.
    found.append(Limit((window if reserve < window else LONG_WINDOW) - reserve, source, "default"))
    return [limit for limit in found if limit.tokens > 0]


def limit_setting(home: str, tokens: int, provider: str, model: str) -> Setting:
    """Lowers the window. A larger reserve would do, but only against a window that no session records."""
    size = tokens + _reserve(_layers(home, ""), model)[0]
    within = ("providers", provider, "modelOverrides", model)
    return config.setting(_models_file(home), within, "contextWindow", size)


def _settings_file(folder: str) -> str:
    return os.path.join(folder, "settings.json")


def _models_file(home: str) -> str:
    return os.path.join(home, "models.json")


def _layers(home: str, cwd: str) -> dict[str, dict[str, Any]]:
    """Each file's compaction settings, the project's first."""
    paths = [_settings_file(folder) for folder in (cwd and os.path.join(cwd, ".pi"), home) if folder]
    return {path: config.table(config.read(path), "compaction") for path in paths}


def _reserve(layers: dict[str, dict[str, Any]], model: str) -> tuple[int, str]:
    """A model's own reserve, in either file, beats the general one."""
    own = [
        (path, override)
        for path, compaction in layers.items()
        for name, override in config.table(compaction, "modelOverrides").items()
        if name.partition("/")[2] == model
    ]
    for path, values in [*own, *layers.items()]:
        if (reserve := config.tokens(config.table(values).get("reserveTokens"))) is not None:
            return reserve, f"reserveTokens in {tilde(path)}"
    return _DEFAULT_RESERVE, "the model's window"


def _windows(home: str) -> list[tuple[str, int]]:
    return [
        (name, size)
        for provider in config.table(config.read(_models_file(home)), "providers").values()
        for name, override in config.table(provider, "modelOverrides").items()
        if (size := config.tokens(config.table(override).get("contextWindow")))
    ]
