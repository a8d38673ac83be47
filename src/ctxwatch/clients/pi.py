"""Reads and proposes pi's compaction limit: a window (models.json) less a reserve (settings.json).

Against a mock API, with the limit set to 150k, pi 1.11.0 compacted after a call of 149,257 tokens, and still
asked for replies of up to 128,000. If pi later lowers a window until the reserve fills it, `doctor` says so.
"""

import os
from collections.abc import Collection, Iterator, Mapping

from ctxwatch.clients.client import MODELS_WINDOW, ClientSettings, json_setting
from ctxwatch.clients.pi_windows import likely_window, listed_window, windows_in
from ctxwatch.clients.settings_file import table, token_count
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.clients.versions import is_before
from ctxwatch.ledger.setting import Limit, LimitInputs, Rank, Setting
from ctxwatch.prices.model import LONG_WINDOW
from ctxwatch.safe_text import clean
from ctxwatch.system.files import tilde

_DEFAULT_RESERVE = 16_384
_DECLARED_WINDOW = 128_000  # of a model that the user declares without a window
_OWN_RESERVE_SINCE = (0, 86)
_CUT_REPLY = "Near the limit, that cuts replies to about 12,500 tokens."


class PiSettings(ClientSettings):
    """pi's settings.json and models.json files."""

    syntax = "jsonc"

    def session_folder(self, home: str) -> str:
        """Return `sessionDir` if it is absolute. A relative path is a folder in each project."""
        folder = os.path.expanduser(str(self.file(_settings_path(home)).read().get("sessionDir")))
        return os.path.normpath(folder) if os.path.isabs(folder) and "\0" not in folder else ""

    def paths(self, home: str | None, cwd: str) -> list[str]:
        return [*_settings_paths(home, cwd), _models_path(home)] if home else []

    def default_limits(self, model: str, window: int, version: str, provider: str = "") -> list[int]:
        usual = listed_window(None, provider, model) or likely_window(provider, model)
        return [_compacts_at(size, _DEFAULT_RESERVE) for size in dict.fromkeys((usual, window)) if size]

    def windows(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[int]:
        usual = listed_window(inputs.home, inputs.provider, inputs.model) or likely_window(
            inputs.provider, inputs.model
        )
        return [size for *_, size in self._user_windows(inputs)] + ([usual] if usual else [])

    def limits(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[Limit]:
        layers = self._layers(inputs)
        for path, compaction in layers.items():
            if compaction.get("enabled") is False:
                return [Limit(inputs.window, f"compaction.enabled in {tilde(path)}", "stronger")]
            if "enabled" in compaction:
                break
        reserve, source, rank = self._reserve(layers, inputs)
        found = [
            Limit(size - reserve, source, rank)
            if rank != "default"
            else Limit(size - reserve, f"contextWindow of {clean(name)} in {tilde(path)}", "user")
            for path, _, name, size in self._user_windows(inputs)
        ]
        usual = self.windows(environment, inputs)[len(found) :]
        found += [Limit(size - reserve, source, rank) for size in usual]
        if inputs.window not in usual:
            found.append(Limit(_compacts_at(inputs.window, reserve), source, rank))
        return [limit for limit in found if limit.tokens > 0]

    def limit_setting(
        self, environment: Mapping[str, str], inputs: LimitInputs, tokens: int
    ) -> Setting | None:
        """Raise the model's own reserve, which moves only the compaction. Failing that, lower its window.

        A reserve needs the exact window: if the reserve is too large, pi would compact after every call.
        """
        if not inputs.provider:
            return None
        home, window = inputs.home or "", self._exact_window(inputs)
        if window and window >= tokens and self._has_own_reserves(inputs):
            note = (
                f"pi takes the reserve off its window for {clean(inputs.model)}, which is {window:,} tokens. "
                "If that changes, run tune again."
            )
            return json_setting(_settings_path(home), _reserve_keys(inputs), window - tokens, note=note)
        reserve, *_ = self._reserve(self._layers(inputs), inputs)
        why = (
            "ctxwatch does not know pi's window"
            if self._has_own_reserves(inputs)
            else "pi before 0.86 has no reserve"
        )
        return json_setting(
            _models_path(home),
            _window_keys(inputs.provider, inputs.model),
            tokens + reserve,
            note=f"pi compacts {reserve:,} tokens short of the setting.",
            cost=f"This lowers the window, since {why} for {clean(inputs.model)}. {_CUT_REPLY}",
        )

    def harmful_limits(self, inputs: LimitInputs, thresholds: Collection[int]) -> list[Setting]:
        layers, found = self._layers(inputs), []
        general, *_ = self._reserve(layers, LimitInputs(home=inputs.home))
        for path, provider, name, size in self._user_windows(inputs):
            keys = _window_keys(provider, name)
            is_by_tune = size - general in thresholds or size - _DEFAULT_RESERVE in thresholds
            if is_by_tune and table(self.file(path).read(), *keys[:-1]).get(keys[-1]) == size:
                found.append(
                    json_setting(path, keys, size, cost=f"An earlier tune lowered pi's window. {_CUT_REPLY}")
                )
        path = _settings_path(inputs.home or "")
        for name in table(layers[path], "modelOverrides"):
            provider, _, model = name.partition("/")
            own = LimitInputs(home=inputs.home, provider=provider, model=model)
            (reserve, _, rank), window = self._reserve(layers, own), self._exact_window(own)
            if window and reserve >= window and rank == "user":
                cost = f"The reserve fills pi's window of {window:,} tokens, so pi compacts after every call."
                found.append(json_setting(path, _reserve_keys(own), reserve, cost=cost))
        return found

    def _layers(self, inputs: LimitInputs) -> dict[str, SettingsTable]:
        """Return each file's compaction settings, the project's first."""
        paths = _settings_paths(inputs.home, inputs.cwd) if inputs.home else []
        return {path: table(self.file(path).read(), "compaction") for path in paths}

    def _has_own_reserves(self, inputs: LimitInputs) -> bool:
        """Tell whether a model can have its own reserve. Only the settings record pi's version."""
        seen = (
            self.file(_settings_path(inputs.home)).read().get("lastChangelogVersion") if inputs.home else ""
        )
        return not is_before(str(seen), _OWN_RESERVE_SINCE)

    def _reserve(self, layers: dict[str, SettingsTable], inputs: LimitInputs) -> tuple[int, str, Rank]:
        """Return the reserve, its source and rank. A model's own, in either file, beats the general."""
        if inputs.model and self._has_own_reserves(inputs):
            for path, compaction in layers.items():
                for name, override in table(compaction, "modelOverrides").items():
                    provider, _, model = name.partition("/")
                    reserve = token_count(table(override).get("reserveTokens"))
                    if reserve is not None and inputs.is_about(provider, model):
                        rank: Rank = "user" if path == _settings_path(inputs.home or "") else "stronger"
                        return reserve, f"reserveTokens of {clean(model)} in {tilde(path)}", rank
        for path, compaction in layers.items():
            if (reserve := token_count(compaction.get("reserveTokens"))) is not None:
                return reserve, f"reserveTokens in {tilde(path)}", "default"
        return _DEFAULT_RESERVE, MODELS_WINDOW, "default"

    def _exact_window(self, inputs: LimitInputs) -> int | None:
        user_windows = (size for *_, size in self._user_windows(inputs))
        return next(user_windows, listed_window(inputs.home, inputs.provider, inputs.model))

    def _user_windows(self, inputs: LimitInputs) -> Iterator[tuple[str, str, str, int]]:
        """Yield the file, provider, model and size of each window that the user has set, strongest first."""
        path = _models_path(inputs.home or "")
        for provider, entry in table(self.file(path).read() if inputs.home else {}, "providers").items():
            overrides = table(entry, "modelOverrides").items()
            sizes = [(name, token_count(table(each).get("contextWindow"))) for name, each in overrides]
            for name, size in [*sizes, *windows_in(entry, _DECLARED_WINDOW).items()]:
                if size and inputs.is_about(provider, name):
                    yield path, provider, name, size


def _settings_path(folder: str) -> str:
    return os.path.join(folder, "settings.json")


def _settings_paths(home: str, cwd: str) -> list[str]:
    return [_settings_path(folder) for folder in (cwd and os.path.join(cwd, ".pi"), home) if folder]


def _models_path(home: str) -> str:
    return os.path.join(home, "models.json")


def _compacts_at(window: int, reserve: int) -> int:
    """Return the context size at which pi compacts.

    A reserve that leaves nothing of the usual window shows that pi is using the long one.
    """
    return (window if reserve < window else LONG_WINDOW) - reserve


def _reserve_keys(inputs: LimitInputs) -> tuple[str, ...]:
    return "compaction", "modelOverrides", f"{inputs.provider}/{inputs.model}", "reserveTokens"


def _window_keys(provider: str, model: str) -> tuple[str, ...]:
    return "providers", provider, "modelOverrides", model, "contextWindow"
