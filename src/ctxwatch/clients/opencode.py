"""OpenCode's settings. It compacts at a model's limit less a margin, by rules that changed in version 2."""

import os
from collections.abc import Mapping

from ctxwatch.clients.client import MODELS_WINDOW, ClientSettings, json_setting
from ctxwatch.clients.settings_file import table, token_count
from ctxwatch.clients.syntax import Table
from ctxwatch.clients.versions import is_before
from ctxwatch.ledger.setting import Limit, Rank, Setting
from ctxwatch.system.files import tilde
from ctxwatch.text import clean

_NAMES = ("opencode.jsonc", "opencode.json")  # strongest first
_OUTPUT = 32_000  # the most that it asks a model for
_V2 = (2,)
_V1_MARGIN = 20_000
_V2_LEAST_MARGIN, _V2_PERCENT = 16_000, 15

_Layer = tuple[str, Rank, Table]  # a file's path, rank and keys


class OpenCodeSettings(ClientSettings):
    """OpenCode's opencode.json and opencode.jsonc files: the user's and the project's."""

    syntax = "jsonc"  # under either name

    def paths(self, home: str | None, cwd: str) -> list[str]:
        return list(_ranks(home, cwd))

    def default_limits(self, model: str, window: int, version: str) -> list[int]:
        tokens = _ceiling({"context": window}, None, version)
        return [tokens] if tokens > 0 else []

    def limits(
        self,
        environment: Mapping[str, str],
        home: str | None,
        cwd: str,
        model: str,
        window: int,
        version: str,
    ) -> list[Limit]:
        layers = self._layers(home, cwd)
        for path, _, values in layers:
            if (is_on := table(values, "compaction").get("auto")) is False:
                return [Limit(window, f"compaction.auto in {tilde(path)}", "stronger")]
            if is_on:
                break
        margin = _margin(layers, version)
        found = [
            Limit(_ceiling(limit, margin, version), f"the limit of {clean(name)} in {tilde(path)}", rank)
            for path, rank, values in layers
            for provider in (*table(values, "providers").values(), *table(values, "provider").values())
            for name, entry in table(provider, "models").items()
            if model in (name, "") and (limit := table(entry, "limit"))
        ]
        found.append(Limit(_ceiling({"context": window}, margin, version), MODELS_WINDOW, "default"))
        return [limit for limit in found if limit.tokens > 0]

    def limit_setting(
        self, home: str, tokens: int, provider: str, model: str, version: str
    ) -> Setting | None:
        """Lower the model's limit, which works in both versions."""
        if not provider:
            return None
        layers = self._layers(home, "")
        path, _, values = next((layer for layer in layers if os.path.exists(layer[0])), layers[-1])
        margin = _margin(layers, version)
        if margin is None:
            v2_margin = max(_V2_LEAST_MARGIN, tokens * _V2_PERCENT // (100 - _V2_PERCENT))
            margin = _V1_MARGIN if is_before(version, _V2) else v2_margin
        section = "providers" if table(values, "providers", provider) else "provider"
        keys = (section, provider, "models", model, "limit")
        output = token_count(table(values, *keys).get("output")) or _OUTPUT
        limit = {"context": tokens + margin + output, "input": tokens + margin, "output": output}
        return json_setting(path, keys, limit)

    def _layers(self, home: str | None, cwd: str) -> list[_Layer]:
        return [(path, rank, self.file(path).read()) for path, rank in _ranks(home, cwd).items()]


def _ranks(home: str | None, cwd: str) -> dict[str, Rank]:
    """Rank each settings file, strongest first."""
    if not home:
        return {}
    folders: dict[str, Rank] = {os.path.join(cwd, ".opencode"): "stronger", cwd: "stronger"} if cwd else {}
    folders[home] = "user"
    return {os.path.join(folder, name): rank for folder, rank in folders.items() for name in _NAMES}


def _margin(layers: list[_Layer], version: str) -> int | None:
    """Return the tokens that the settings keep free below the limit, if they set that."""
    keys = ("reserved",) if is_before(version, _V2) else ("buffer", "reserved")
    given = (token_count(table(values, "compaction").get(key)) for *_, values in layers for key in keys)
    return next((margin for margin in given if margin is not None), None)


def _ceiling(limit: Table, margin: int | None, version: str) -> int:
    """Return the context size at which this version compacts, given a model's `limit` table."""
    context, most_input, output = (token_count(limit.get(key)) or 0 for key in ("context", "input", "output"))
    if not is_before(version, _V2):
        size = min(context, most_input) or context or most_input
        return size - (max(_V2_LEAST_MARGIN, size * _V2_PERCENT // 100) if margin is None else margin)
    reply = min(output or _OUTPUT, _OUTPUT)
    if most_input:
        return most_input - (min(_V1_MARGIN, reply) if margin is None else margin)
    return context - reply
