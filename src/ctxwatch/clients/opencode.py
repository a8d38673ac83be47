"""Reads and proposes OpenCode's compaction limit: a model's limit less a margin.

The rules changed in OpenCode 2, so most functions here ask which version they are for.

Against a mock API, with the limit set to 150k, OpenCode 2.2.5 compacted after a call of 147,742 tokens, and
still asked for replies of up to 128,000.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping

from ctxwatch.clients.change import Keys
from ctxwatch.clients.client import MODELS_WINDOW, ClientSettings, json_setting
from ctxwatch.clients.opencode_files import OpenCodeFiles
from ctxwatch.clients.settings_file import table, token_count
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.clients.versions import is_before
from ctxwatch.ledger.setting import Limit, LimitInputs, Rank, Setting
from ctxwatch.safe_text import clean
from ctxwatch.system.files import tilde

_OUTPUT = 32_000  # the most that version 1 asks a model for
_V2 = (2,)
_V1_MARGIN = 20_000
_V2_LEAST_MARGIN, _V2_PERCENT = 16_000, 15
# Version 2 reads both sections. In the older, a limit that lacks `context` or `output` voids its provider.
_V1_SECTION, _V2_SECTION = "provider", "providers"

_Layer = tuple[str, Rank, SettingsTable]  # a file's path, rank and keys
_Margin = int | float | None  # tokens, a share of the limit, or the default


class OpenCodeSettings(ClientSettings):
    """OpenCode's opencode.json and opencode.jsonc files: the user's, and those from a project upwards."""

    syntax = "jsonc"  # under either name

    def __init__(self, files: OpenCodeFiles) -> None:
        self._files = files

    def paths(self, home: str | None, cwd: str) -> list[str]:
        return list(self._files.ranks(home, cwd, is_v1=True) | self._files.ranks(home, cwd, is_v1=False))

    def default_limits(self, model: str, window: int, version: str, provider: str = "") -> list[int]:
        tokens = _compacts_at({"context": window}, None, is_before(version, _V2))
        return [tokens] if tokens > 0 else []

    def windows(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[int]:
        sizes = (limit.get("context") for *_, limit in _model_limits(self._layers(inputs), inputs))
        return list(filter(None, map(token_count, sizes)))

    def limits(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[Limit]:
        layers, is_v1 = self._layers(inputs), _is_v1(inputs)
        for path, _, values in layers:
            if (is_on := table(values, "compaction").get("auto")) is False:
                return [Limit(inputs.window, f"compaction.auto in {tilde(path)}", "stronger")]
            if is_on:
                break
        margin, usual = _margin(layers, is_v1), {"context": inputs.window}
        found = [Limit(_compacts_at(usual, margin, is_v1), MODELS_WINDOW, "default")]
        merged: dict[str, SettingsTable] = {}
        for path, rank, keys, limit in reversed(list(_model_limits(layers, inputs))):
            name = keys[-2]
            merged[name] = merged.get(name, {}) | limit  # a stronger file replaces only what it names
            whole = merged[name] if "input" in merged[name] else usual | merged[name]
            source = f"the limit of {clean(name)} in {tilde(path)}"
            found.insert(0, Limit(_compacts_at(whole, margin, is_v1), source, rank))
        return [limit for limit in found if limit.tokens > 0]

    def limit_setting(
        self, environment: Mapping[str, str], inputs: LimitInputs, tokens: int
    ) -> Setting | None:
        """Lower the model's `input` limit, which moves the compaction and nothing else."""
        if not inputs.provider:
            return None
        layers, is_v1 = self._layers(inputs), _is_v1(inputs)
        size = _size_for(tokens, _margin(layers, is_v1), is_v1)
        own = [layer for layer in layers if layer[1] == "user"]
        for path, _, keys, limit in _model_limits(own, inputs):
            if _is_tunes_full_limit(limit):
                return _full_limit_setting(path, keys, size, is_v1)
            return json_setting(path, (*keys, "input"), size)
        own = [layer for layer in own if os.path.exists(layer[0])] + own[::-1]  # or else a new opencode.json
        within = (inputs.provider, "models", inputs.model, "limit")
        if not is_v1:
            for path, _, values in own:
                # An entry in the newer section would hide all of one in the same file's older section.
                older, newer = table(values, _V1_SECTION), table(values, _V2_SECTION)
                if inputs.provider in newer or inputs.provider not in older:
                    return json_setting(path, (_V2_SECTION, *within, "input"), size)
        return _full_limit_setting(own[0][0], (_V1_SECTION, *within), size, is_v1)

    def harmful_limits(self, inputs: LimitInputs, thresholds: Collection[int]) -> list[Setting]:
        if _is_v1(inputs):
            return []
        cost = f"An earlier tune wrote an output limit. That cuts replies to {_OUTPUT:,} tokens."
        return [
            json_setting(path, keys, limit, cost=cost)
            for path, _, keys, limit in _model_limits(self._layers(inputs), inputs)
            if _is_tunes_full_limit(limit)
        ]

    def _layers(self, inputs: LimitInputs) -> list[_Layer]:
        ranks = self._files.ranks(inputs.home, inputs.cwd, _is_v1(inputs))
        return [(path, rank, self.file(path).read()) for path, rank in ranks.items()]


def _is_v1(inputs: LimitInputs) -> bool:
    return is_before(inputs.version, _V2)


def _model_limits(
    layers: list[_Layer], inputs: LimitInputs
) -> Iterator[tuple[str, Rank, Keys, SettingsTable]]:
    """Yield each `limit` table that applies, after its file, rank and keys, strongest first."""
    for path, rank, values in layers:
        sections = dict.fromkeys(table(values, _V1_SECTION), _V1_SECTION)
        if not _is_v1(inputs):
            sections |= dict.fromkeys(table(values, _V2_SECTION), _V2_SECTION)
        for provider, section in sections.items():
            for name, entry in table(values, section, provider, "models").items():
                if inputs.is_about(provider, name) and (limit := table(entry, "limit")):
                    yield path, rank, (section, provider, "models", name, "limit"), limit


def _full_limit_setting(path: str, keys: Keys, size: int, is_v1: bool) -> Setting:
    """Describe a whole `limit` table. It must name an output size, which no transcript records."""
    effect = (
        "Version 1 asks for no more anyway, but version 2 would, so run `ctxwatch doctor` when you upgrade."
        if is_v1
        else "That cuts the model's longest reply, which can be 128,000."
    )
    cost = f"This sets {clean(keys[-2])}'s output limit to {_OUTPUT:,} tokens. {effect}"
    return json_setting(path, keys, _full_limit(size), cost=cost)


def _full_limit(size: int) -> dict[str, int]:
    return {"context": size + _OUTPUT, "input": size, "output": _OUTPUT}


def _is_tunes_full_limit(limit: SettingsTable) -> bool:
    return limit == _full_limit(token_count(limit.get("input")) or 0)


def _margin(layers: list[_Layer], is_v1: bool) -> _Margin:
    """Return what the settings keep free below the limit, if they set that."""
    keys = ("reserved",) if is_v1 else ("buffer", "reserved")
    for given in (table(values, "compaction").get(key) for *_, values in layers for key in keys):
        if not is_v1 and isinstance(given, str) and re.fullmatch(r"\d\d?(\.\d{1,6})?%", given):
            return float(given[:-1]) / 100
        if (tokens := token_count(given)) is not None:
            return tokens
    return None


def _size_for(tokens: int, margin: _Margin, is_v1: bool) -> int:
    """Return the input limit under which OpenCode compacts at `tokens`."""
    if isinstance(margin, float):
        return int(tokens / (1 - margin))
    if margin is None:
        v2_margin = max(_V2_LEAST_MARGIN, tokens * _V2_PERCENT // (100 - _V2_PERCENT))
        margin = _V1_MARGIN if is_v1 else v2_margin
    return tokens + margin


def _compacts_at(limit: SettingsTable, margin: _Margin, is_v1: bool) -> int:
    """Return the context size at which this version compacts, given a model's `limit` table."""
    context, most_input, output = (token_count(limit.get(key)) or 0 for key in ("context", "input", "output"))
    if is_v1:
        reply = min(output or _OUTPUT, _OUTPUT)
        if most_input:
            return most_input - (min(_V1_MARGIN, reply) if margin is None else int(margin))
        return context - reply
    size = min(context, most_input) or context or most_input
    kept = round(size * margin) if isinstance(margin, float) else margin
    if kept is None or kept >= size:
        least = _V2_LEAST_MARGIN if size >= 2 * _V2_LEAST_MARGIN else 0
        kept = max(least, size * _V2_PERCENT // 100)
    return size - kept
