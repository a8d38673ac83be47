"""Reads and proposes Gemini CLI's compaction limit: a share of one fixed window, whatever the model."""

import math
import os
from collections.abc import Mapping

from ctxwatch.clients.client import CLIENTS_DEFAULT, ClientSettings, json_setting
from ctxwatch.clients.settings_file import table
from ctxwatch.ledger.setting import Limit, LimitInputs, Rank, Setting
from ctxwatch.system.files import tilde

_KEY = "compressionThreshold"
_WINDOW = 1_048_576
_DEFAULT_SHARE = 0.5


class GeminiSettings(ClientSettings):
    """Gemini CLI's settings.json files: the user's and the project's."""

    syntax = "jsonc"

    def paths(self, home: str | None, cwd: str) -> list[str]:
        return list(_ranks(home, cwd))

    def default_limits(self, model: str, window: int, version: str, provider: str = "") -> list[int]:
        return [int(_DEFAULT_SHARE * _WINDOW)]

    def limits(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[Limit]:
        found = []
        for path, rank in _ranks(inputs.home, inputs.cwd).items():
            share = table(self.file(path).read(), "model").get(_KEY)
            if isinstance(share, int | float) and 0.001 <= share <= 1:
                found.append(Limit(int(share * _WINDOW), f"model.{_KEY} in {tilde(path)}", rank))
        (default,) = self.default_limits(inputs.model, inputs.window, inputs.version)
        return [*found, Limit(default, CLIENTS_DEFAULT, "default")]

    def limit_setting(self, environment: Mapping[str, str], inputs: LimitInputs, tokens: int) -> Setting:
        """Express `tokens` as a share of the window, rounded down so that the limit is never higher."""
        share = math.floor(1_000 * (tokens + 1) / _WINDOW) / 1_000
        return json_setting(_path(inputs.home or ""), ("model", _KEY), share)


def _path(folder: str) -> str:
    return os.path.join(folder, "settings.json")


def _ranks(home: str | None, cwd: str) -> dict[str, Rank]:
    """Rank each settings file, strongest first."""
    if not home:
        return {}
    project: dict[str, Rank] = {_path(os.path.join(cwd, ".gemini")): "stronger"} if cwd else {}
    return project | {_path(home): "user"}
