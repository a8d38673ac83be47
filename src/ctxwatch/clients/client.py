"""The base class through which ctxwatch reads each client's settings and proposes changes to them."""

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
    """Reads the context size at which one client compacts, and describes settings that would change it.

    `home` is the client's own folder, `cwd` a session's folder, and `version` the client's, or "".
    "Strongest first" is the order of precedence: an earlier entry overrides the later ones.
    """

    syntax: ClassVar[Syntax]

    def file(self, path: str) -> SettingsFile:
        return SettingsFile(path, self.syntax)

    def file_of(self, setting: Setting) -> SettingsFile:
        return self.file(os.path.normpath(os.path.expanduser(setting.path)))

    @abstractmethod
    def paths(self, home: str | None, cwd: str) -> list[str]:
        """List the files that `limits` reads, whether or not they exist."""

    @abstractmethod
    def default_limits(self, model: str, window: int, version: str, provider: str = "") -> list[int]:
        """List where the client compacts with no settings, strongest first. No settings are read."""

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
        """List the settings that `tune` may have written for one of `thresholds`, and that now do harm."""
        return []

    def lifetime(self, home: str, of_subagents: bool) -> int | None:
        """Return the cache lifetime that the user's settings ask for, in seconds."""
        return None

    def overrides_lifetime(
        self, environment: Mapping[str, str], inputs: LimitInputs, of_subagents: bool
    ) -> bool:
        """Tell whether something stronger than the user's settings decides the cache lifetime."""
        return False

    def lifetime_setting(self, home: str, seconds: int, of_subagents: bool) -> Setting | None:
        return None

    def unused_extras(
        self, home: str, offers: Collection[Offer], called: Collection[str]
    ) -> dict[Offer, Extra]:
        """Map each unused tool, skill or server in the start-up context to the setting that removes it."""
        return {}

    def needs_restart(self, setting: Setting) -> bool | None:
        """Tell whether an open session must be restarted for the setting to apply. None means unknown."""
        return None

    def has_guard(self, home: str) -> bool:
        return False

    def guard_set_at(self, home: str | None, cwd: str) -> float | None:
        """Return when the settings that give a session the guard's hooks last changed, if any do."""
        return None


def json_setting(path: str, keys: tuple[str, ...], value: SettingValue, **details: str) -> Setting:
    """Describe a key in a JSON file, with the text that a person would paste."""
    nested: object = value
    for key in reversed(keys):
        nested = {key: nested}
    return Setting(tilde(path), keys[-1], value, json.dumps(nested)[1:-1], within=keys[:-1], **details)
