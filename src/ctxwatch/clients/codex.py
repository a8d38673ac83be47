"""Reads where Codex will compact from its config.toml files, and describes the key that changes that."""

import glob
import os
from collections.abc import Mapping

from ctxwatch.clients.client import MODELS_WINDOW, ClientSettings
from ctxwatch.clients.settings_file import table
from ctxwatch.clients.syntax import SettingsTable
from ctxwatch.clients.versions import is_before
from ctxwatch.ledger.setting import Limit, LimitInputs, Rank, Setting
from ctxwatch.system.files import tilde

_LIMIT = "model_auto_compact_token_limit"
_SCOPE, _AFTER_STARTUP = f"{_LIMIT}_scope", "body_after_prefix"
_PROFILE_FILES_SINCE = (0, 134)
# A transcript records 95% of the model's real window, and Codex compacts at 90% of it.
_PERCENT_RECORDED, _PERCENT_FILLED = 95, 90

_Layer = tuple[str, Rank, SettingsTable]  # a place's name, rank and keys


class CodexSettings(ClientSettings):
    """Codex's config.toml files: the user's, the profiles', and those of trusted projects."""

    syntax = "toml"

    def paths(self, home: str | None, cwd: str) -> list[str]:
        if not home:
            return []
        return [*_project_paths(home, self.file(_path(home)).read(), cwd), _path(home)]

    def default_limits(self, model: str, window: int, version: str, provider: str = "") -> list[int]:
        return [window * _PERCENT_FILLED // _PERCENT_RECORDED]

    def limits(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[Limit]:
        layers, (most,) = (
            self._layers(inputs),
            self.default_limits(inputs.model, inputs.window, inputs.version),
        )

        def limit_at(tokens: int, places: list[_Layer]) -> int:
            """If Codex does not count the start-up context, add it. Only the window then caps the sum."""
            return (
                min(tokens + inputs.startup, inputs.window)
                if _leaves_out_startup(places)
                else min(tokens, most)
            )

        def limits_in(own: list[_Layer], below: list[_Layer]) -> list[Limit]:
            return [
                Limit(limit_at(tokens, own + below), f"{_LIMIT} in {place}", rank)
                for place, rank, values in own
                if type(tokens := values.get(_LIMIT)) is int and tokens > 0
            ]

        # A transcript does not name its profile, so profiles count only once the other limits are outgrown.
        found = limits_in(layers, [])
        if found or not inputs.model:
            in_profiles = (
                limit for profile in self._profiles(inputs) for limit in limits_in([profile], layers)
            )
            found += sorted(in_profiles, key=lambda limit: limit.tokens)
        return [*found, Limit(limit_at(most, layers), MODELS_WINDOW, "default")]

    def limit_setting(self, environment: Mapping[str, str], inputs: LimitInputs, tokens: int) -> Setting:
        uncounted = min(inputs.startup, tokens // 2) if _leaves_out_startup(self._layers(inputs)) else 0
        note = f"Your {_SCOPE} adds the start-up context, up to {uncounted:,} tokens." if uncounted else ""
        value = tokens - uncounted
        return Setting(tilde(_path(inputs.home or "")), _LIMIT, value, f"{_LIMIT} = {value}", note=note)

    def _layers(self, inputs: LimitInputs) -> list[_Layer]:
        """List a trusted project's files, nearest first, an old client's default profile, and the user's."""
        if not inputs.home:
            return []
        user_file = self.file(_path(inputs.home))
        user = user_file.read()
        layers: list[_Layer] = [
            (tilde(path), "stronger", self.file(path).read())
            for path in _project_paths(inputs.home, user, inputs.cwd)
        ]
        if is_before(inputs.version, _PROFILE_FILES_SINCE) and isinstance(name := user.get("profile"), str):
            layers.append((f"profile {name} of {user_file.name}", "stronger", table(user, "profiles", name)))
        return [*layers, (user_file.name, "user", user)]

    def _profiles(self, inputs: LimitInputs) -> list[_Layer]:
        if not inputs.home or is_before(inputs.version, _PROFILE_FILES_SINCE):
            return []
        paths = sorted(glob.glob(os.path.join(glob.escape(os.path.abspath(inputs.home)), "*.config.toml")))
        return [(f"the profile {tilde(path)}", "stronger", self.file(path).read()) for path in paths]


def _leaves_out_startup(layers: list[_Layer]) -> bool:
    return next((values[_SCOPE] for *_, values in layers if _SCOPE in values), None) == _AFTER_STARTUP


def _path(folder: str) -> str:
    return os.path.join(os.path.abspath(folder), "config.toml")


def _project_paths(home: str, user: SettingsTable, cwd: str) -> list[str]:
    paths = (_path(os.path.join(folder, ".codex")) for folder in _trusted_folders(user, cwd))
    return [path for path in paths if path != _path(home)]


def _trusted_folders(user: SettingsTable, cwd: str) -> list[str]:
    """List the folders from `cwd` up to its project's root, if the user trusts that project."""
    folders = []
    while cwd not in folders:
        folders.append(cwd)
        if level := table(user, "projects", cwd).get("trust_level"):
            return folders if level == "trusted" else []
        cwd = os.path.dirname(cwd)
    return []
