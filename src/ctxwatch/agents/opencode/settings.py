"""OpenCode compacts at a model's limit less a margin. Lowering the limit works in both generations."""

import os
from typing import Any, Literal

from ctxwatch.agents import config
from ctxwatch.agents.opencode.database import SECOND, opened
from ctxwatch.ledger.setting import Limit, Setting
from ctxwatch.system.files import tilde

_NAMES = ("opencode.jsonc", "opencode.json")  # strongest first
_OUTPUT = 32_000  # the most that it asks a model for
_FIRST_MARGIN = 20_000
_SECOND_LEAST_MARGIN, _SECOND_PERCENT = 16_000, 15

_Layer = tuple[str, Literal["stronger", "user"], dict[str, Any]]


def limits(home: str | None, cwd: str, model: str, window: int, database: str) -> list[Limit]:
    layers, is_second = _layers(home, cwd) if home else [], _is_second(database)
    for path, _, values in layers:
        if (is_on := config.table(values, "compaction").get("auto")) is False:
            return [Limit(window, f"compaction.auto in {tilde(path)}", "stronger")]
        if is_on:
            break
    margin = _margin(layers, is_second)
    found = [
        Limit(_ceiling(limit, margin, is_second), f"the limit of {name} in {tilde(path)}", rank)
        for path, rank, values in layers
        for provider in (
            *config.table(values, "providers").values(),
            *config.table(values, "provider").values(),
        )
        for name, entry in config.table(provider, "models").items()
        if model in (name, "") and (limit := config.table(entry, "limit"))
    ]
    found.append(Limit(_ceiling({"context": window}, margin, is_second), "the model's window", "default"))
    return [limit for limit in found if limit.tokens > 0]


def limit_setting(home: str, tokens: int, provider: str, model: str, database: str) -> Setting:
    layers, is_second = _layers(home, ""), _is_second(database)
    path, _, values = next((layer for layer in layers if os.path.exists(layer[0])), layers[-1])
    margin = _margin(layers, is_second)
    if margin is None:
        margin = (
            max(_SECOND_LEAST_MARGIN, tokens * _SECOND_PERCENT // (100 - _SECOND_PERCENT))
            if is_second
            else _FIRST_MARGIN
        )
    within = (
        "providers" if config.table(values, "providers", provider) else "provider",
        provider,
        "models",
        model,
    )
    output = config.tokens(config.table(values, *within, "limit").get("output")) or _OUTPUT
    limit = {"context": tokens + margin + output, "input": tokens + margin, "output": output}
    return config.setting(path, within, "limit", limit)


def _layers(home: str, cwd: str) -> list[_Layer]:
    """Strongest first."""
    ranks: dict[str, Literal["stronger", "user"]] = {}
    if cwd:
        ranks |= {os.path.join(cwd, ".opencode"): "stronger", cwd: "stronger"}
    ranks[home] = "user"
    paths = ((os.path.join(folder, name), rank) for folder, rank in ranks.items() for name in _NAMES)
    return [(path, rank, config.read(path)) for path, rank in paths]


def _margin(layers: list[_Layer], is_second: bool) -> int | None:
    keys = ("buffer", "reserved") if is_second else ("reserved",)
    given = (
        config.tokens(config.table(values, "compaction").get(key)) for *_, values in layers for key in keys
    )
    return next((margin for margin in given if margin is not None), None)


def _ceiling(limit: dict[str, Any], margin: int | None, is_second: bool) -> int:
    context, most_input, output = (
        config.tokens(limit.get(key)) or 0 for key in ("context", "input", "output")
    )
    if is_second:
        size = min(context, most_input) or context or most_input
        return size - (max(_SECOND_LEAST_MARGIN, size * _SECOND_PERCENT // 100) if margin is None else margin)
    reply = min(output or _OUTPUT, _OUTPUT)
    if most_input:
        return most_input - (min(_FIRST_MARGIN, reply) if margin is None else margin)
    return context - reply


def _is_second(database: str) -> bool:
    try:
        with opened(database) as found:
            return SECOND in found.generations
    except OSError:
        return False
