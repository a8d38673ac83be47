"""Codex's config.toml files: where they make it compact, and the key that changes that."""

import os
from collections.abc import Mapping

from ctxwatch.clients.client import MODELS_WINDOW, ClientSettings
from ctxwatch.clients.settings_file import table
from ctxwatch.clients.syntax import Table
from ctxwatch.ledger.setting import Limit, Rank, Setting
from ctxwatch.system.files import tilde

_LIMIT = "model_auto_compact_token_limit"
_PERCENT_RECORDED, _PERCENT_FILLED = 95, 90  # of the raw window: what a rollout gives, and where it compacts


class CodexSettings(ClientSettings):
    """Codex's config.toml files: the user's, and those of trusted projects."""

    syntax = "toml"

    def paths(self, home: str | None, cwd: str) -> list[str]:
        if not home:
            return []
        return [*_project_paths(home, self.file(_path(home)).read(), cwd), _path(home)]

    def default_limits(self, model: str, window: int, version: str) -> list[int]:
        return [window * _PERCENT_FILLED // _PERCENT_RECORDED]

    def limits(
        self,
        environment: Mapping[str, str],
        home: str | None,
        cwd: str,
        model: str,
        window: int,
        version: str,
    ) -> list[Limit]:
        (most,) = self.default_limits(model, window, version)
        found = [
            Limit(min(tokens, most), f"{_LIMIT} in {place}", rank)
            for place, rank, values in (self._layers(home, cwd) if home else ())
            if type(tokens := values.get(_LIMIT)) is int and tokens > 0
        ]
        return [*found, Limit(most, MODELS_WINDOW, "default")]

    def limit_setting(self, home: str, tokens: int, provider: str, model: str, version: str) -> Setting:
        return Setting(tilde(_path(home)), _LIMIT, tokens, f"{_LIMIT} = {tokens}")

    def _layers(self, home: str, cwd: str) -> list[tuple[str, Rank, Table]]:
        """List a trusted project's files, nearest first, then the default profile, then the user's keys."""
        user_file = self.file(_path(home))
        user = user_file.read()
        layers: list[tuple[str, Rank, Table]] = [
            (tilde(path), "stronger", self.file(path).read()) for path in _project_paths(home, user, cwd)
        ]
        if isinstance(name := user.get("profile"), str):
            layers.append((f"profile {name} of {user_file.name}", "stronger", table(user, "profiles", name)))
        return [*layers, (user_file.name, "user", user)]


def _path(folder: str) -> str:
    return os.path.join(os.path.abspath(folder), "config.toml")


def _project_paths(home: str, user: Table, cwd: str) -> list[str]:
    paths = (_path(os.path.join(folder, ".codex")) for folder in _trusted_folders(user, cwd))
    return [path for path in paths if path != _path(home)]


def _trusted_folders(user: Table, cwd: str) -> list[str]:
    """List the folders from `cwd` up to its project's root, if the user trusts that project."""
    folders = []
    while cwd not in folders:
        folders.append(cwd)
        if level := table(user, "projects", cwd).get("trust_level"):
            return folders if level == "trusted" else []
        cwd = os.path.dirname(cwd)
    return []
