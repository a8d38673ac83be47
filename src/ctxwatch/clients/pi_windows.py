"""The context windows in pi's model catalogue. They vary by provider, and can be far below a model's own."""

import json
import os
import re
from functools import cache, lru_cache

from ctxwatch.clients.settings_file import SettingsFile, table, token_count
from ctxwatch.clients.syntax import SettingsTable

TABLE_PATH = os.path.join(os.path.dirname(__file__), "pi_windows.json")
_OPENAI = ("openai", "openai-codex")
_CAPPED_FROM, _CAPPED_WINDOW = (5, 4), 272_000  # pi keeps GPT below OpenAI's long-context prices


def listed_window(home: str | None, provider: str, model: str) -> int | None:
    """Look a model up in the catalogue that pi has downloaded, and then in the one that it ships with."""
    path = os.path.join(home or "", "models-store.json")
    downloaded = _downloaded(path, os.path.getmtime(path)) if home and os.path.isfile(path) else {}
    return downloaded.get(provider, {}).get(model) or _shipped().get(provider, {}).get(model)


def likely_window(provider: str, model: str) -> int | None:
    """Guess the window of a GPT model that is too old or too new to be listed, or whose provider is not."""
    if not (found := re.match(r"gpt-(\d{1,3})(?:\.(\d{1,3}))?", model)):
        return None
    is_capped = provider in _OPENAI and (int(found[1]), int(found[2] or 0)) >= _CAPPED_FROM
    return listed_window(None, "openai", model) or (_CAPPED_WINDOW if is_capped else None)


def windows_in(provider: object, default: int | None = None) -> dict[str, int]:
    """Return the window of each chat model in a provider's `models` list."""
    models = table(provider).get("models")
    entries: list[SettingsTable] = list(map(table, models)) if isinstance(models, list) else []
    return {
        str(entry.get("id")): size
        for entry in entries
        if entry.get("type", "chat") == "chat" and (size := token_count(entry.get("contextWindow", default)))
    }


@cache
def _shipped() -> dict[str, dict[str, int]]:
    with open(TABLE_PATH, "rb") as file:
        return dict(json.load(file)["windows"])


@lru_cache(maxsize=4)
def _downloaded(path: str, saved_at: float) -> dict[str, dict[str, int]]:
    return {name: windows_in(provider) for name, provider in SettingsFile(path, "json").read().items()}
