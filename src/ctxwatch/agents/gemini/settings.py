"""Gemini CLI compacts at a share of one fixed window, whatever the model."""

import math
import os
from typing import Literal

from ctxwatch.agents import config
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.system.files import tilde

_KEY = "compressionThreshold"
_WINDOW = 1_048_576
_DEFAULT_SHARE = 0.5


def limits(home: str | None, cwd: str) -> list[Limit]:
    ranks: dict[str, Literal["stronger", "user"]] = {}
    if home and cwd:
        ranks[_file(os.path.join(cwd, ".gemini"))] = "stronger"
    if home:
        ranks[_file(home)] = "user"
    found = []
    for path, rank in ranks.items():
        share = config.table(config.read(path), "model").get(_KEY)
        if isinstance(share, int | float) and 0.001 <= share <= 1:
            found.append(Limit(int(share * _WINDOW), f"model.{_KEY} in {tilde(path)}", rank))
    return [*found, Limit(int(_DEFAULT_SHARE * _WINDOW), "the client's default", "default")]


def limit_setting(home: str, tokens: int) -> Setting:
    """Rounded down, so that the limit that it gives is never over `tokens`."""
    return config.setting(_file(home), ("model",), _KEY, math.floor(1_000 * (tokens + 1) / _WINDOW) / 1_000)


def _file(folder: str) -> str:
    return os.path.join(folder, "settings.json")
