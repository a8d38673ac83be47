"""What ctxwatch needs to know about one client's settings."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import ClassVar

from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.clients.syntax import Syntax
from ctxwatch.ledger.ledger import Offer
from ctxwatch.ledger.setting import Extra, Limit, LimitInputs, Setting, SettingValue
from ctxwatch.system.files import tilde

CLIENTS_DEFAULT = "the client's default"
MODELS_WINDOW = "the model's window"


class ClientSettings(ABC):
    """Reads where one client compacts, and describes the settings that would change that.

    `home` is the client's own folder, `cwd` a session's folder, and `version` the client's, or "".
    """

    syntax: ClassVar[Syntax]

    def file(self, path: str) -> SettingsFile:
        return SettingsFile(path, self.syntax)

    def file_of(self, setting: Setting) -> SettingsFile:
        return self.file(os.path.expanduser(setting.path))

    @abstractmethod
    def paths(self, home: str | None, cwd: str) -> list[str]:
        """List the files that `limits` reads, whether or not they exist."""

    @abstractmethod
    def default_limits(self, model: str, window: int, version: str, provider: str = "") -> list[int]:
        """List where the client compacts with no settings, strongest first. It reads none of those."""

    def windows(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[int]:
        """List the windows that the client's settings or its own catalogue give a model, strongest first."""
        return []

    @abstractmethod
    def limits(self, environment: Mapping[str, str], inputs: LimitInputs) -> list[Limit]:
        """List where the settings and the defaults would compact a session, strongest first.

        With no model, the settings for every model are listed. It never raises.
        """

    @abstractmethod
    def limit_setting(
        self, environment: Mapping[str, str], inputs: LimitInputs, tokens: int
    ) -> Setting | None:
        """Return what makes the client compact the model at `tokens`. It may be one key for all models."""

    def harmful_limits(self, inputs: LimitInputs, thresholds: Collection[int]) -> list[Setting]:
        """List the settings that `tune` may have written for one of `thresholds`, and that have a cost."""
        return []

    def lifetime(self, home: str, of_subagents: bool) -> int | None:
        """Return the cache lifetime that the user's settings ask for, in seconds."""
        return None

    def lifetime_setting(self, home: str, seconds: int, of_subagents: bool) -> Setting | None:
        return None

    def unused_extras(
        self, home: str, offers: Collection[Offer], called: Collection[str]
    ) -> dict[Offer, Extra]:
        """Say what would take each offer out of the start-up context, unless something `called` goes too."""
        return {}

    def needs_restart(self, setting: Setting) -> bool | None:
        """Tell whether a session that is open goes on without the setting. None means unknown."""
        return None

    def has_guard(self, home: str) -> bool:
        return False


def json_setting(path: str, keys: tuple[str, ...], value: SettingValue, **details: str) -> Setting:
    """Describe a key in a JSON file, with the text that a person would paste."""
    nested: object = value
    for key in reversed(keys):
        nested = {key: nested}
    return Setting(tilde(path), keys[-1], value, json.dumps(nested)[1:-1], within=keys[:-1], **details)
