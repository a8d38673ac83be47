"""pi's settings. It compacts at a model's window, from models.json, less a reserve, from settings.json."""

import os
from collections.abc import Mapping

from ctxwatch.clients.client import MODELS_WINDOW, ClientSettings, json_setting
from ctxwatch.clients.settings_file import table, token_count
from ctxwatch.clients.syntax import Table
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.prices.model import LONG_WINDOW
from ctxwatch.system.files import tilde
from ctxwatch.text import clean

_DEFAULT_RESERVE = 16_384


class PiSettings(ClientSettings):
    """pi's settings.json and models.json files."""

    syntax = "jsonc"

    def session_folder(self, home: str) -> str:
        """Return `sessionDir` if it is absolute. A relative one is a folder in each project."""
        folder = os.path.expanduser(str(self.file(_settings_path(home)).read().get("sessionDir")))
        return folder if os.path.isabs(folder) and "\0" not in folder else ""

    def paths(self, home: str | None, cwd: str) -> list[str]:
        return [*_settings_paths(home, cwd), _models_path(home)] if home else []

    def default_limits(self, model: str, window: int, version: str) -> list[int]:
        return [_ceiling(window, _DEFAULT_RESERVE)]

    def limits(
        self,
        environment: Mapping[str, str],
        home: str | None,
        cwd: str,
        model: str,
        window: int,
        version: str,
    ) -> list[Limit]:
        layers = self._layers(home, cwd) if home else {}
        for path, compaction in layers.items():
            if compaction.get("enabled") is False:
                return [Limit(window, f"compaction.enabled in {tilde(path)}", "stronger")]
            if "enabled" in compaction:
                break
        reserve, source = _reserve(layers, model)
        found = [
            Limit(size - reserve, f"contextWindow of {clean(name)} in {tilde(path)}", "user")
            for path in ([_models_path(home)] if home else [])
            for name, size in _windows(self.file(path).read())
            if model in (name, "")
        ]
        found.append(Limit(_ceiling(window, reserve), source, "default"))
        return [limit for limit in found if limit.tokens > 0]

    def limit_setting(
        self, home: str, tokens: int, provider: str, model: str, version: str
    ) -> Setting | None:
        """Lower the window. A larger reserve would do, but only against a window that no session records."""
        if not provider:
            return None
        reserve, _ = _reserve(self._layers(home, ""), model)
        keys = ("providers", provider, "modelOverrides", model, "contextWindow")
        return json_setting(_models_path(home), keys, tokens + reserve)

    def _layers(self, home: str, cwd: str) -> dict[str, Table]:
        """Return each file's compaction settings, the project's first."""
        return {path: table(self.file(path).read(), "compaction") for path in _settings_paths(home, cwd)}


def _settings_path(folder: str) -> str:
    return os.path.join(folder, "settings.json")


def _settings_paths(home: str, cwd: str) -> list[str]:
    return [_settings_path(folder) for folder in (cwd and os.path.join(cwd, ".pi"), home) if folder]


def _models_path(home: str) -> str:
    return os.path.join(home, "models.json")


def _ceiling(window: int, reserve: int) -> int:
    """Return the context size at which pi compacts.

    A reserve that leaves nothing of the usual window shows that pi is using the long one.
    """
    return (window if reserve < window else LONG_WINDOW) - reserve


def _reserve(layers: dict[str, Table], model: str) -> tuple[int, str]:
    """Return the reserve and its source. A model's own, in either file, beats the general one."""
    own = [
        (path, override)
        for path, compaction in layers.items()
        for name, override in table(compaction, "modelOverrides").items()
        if name.partition("/")[2] == model
    ]
    for path, values in [*own, *layers.items()]:
        if (reserve := token_count(table(values).get("reserveTokens"))) is not None:
            return reserve, f"reserveTokens in {tilde(path)}"
    return _DEFAULT_RESERVE, MODELS_WINDOW


def _windows(models: Table) -> list[tuple[str, int]]:
    return [
        (name, size)
        for provider in table(models, "providers").values()
        for name, override in table(provider, "modelOverrides").items()
        if (size := token_count(table(override).get("contextWindow")))
    ]
