"""Reads the settings that an administrator has set for Claude Code on this machine."""

from ctxwatch.clients.claude import managed_paths
from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.clients.syntax import SettingsTable


def managed_settings() -> dict[str, SettingsTable]:
    """Return each file's keys by its path, strongest first."""
    return {path: SettingsFile(path, "json").read() for path in managed_paths()}
