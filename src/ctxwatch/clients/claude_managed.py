"""Reads the settings that an administrator has set for Claude Code on this machine."""

import glob
import os

from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.clients.syntax import SettingsTable

FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode", r"C:\Program Files\ClaudeCode")


def managed_settings() -> dict[str, SettingsTable]:
    """Return each file's keys by its path, strongest first: a drop-in overrides those named before it."""
    paths = []
    for folder in filter(os.path.isabs, FOLDERS):
        drop_ins = glob.glob(os.path.join(glob.escape(folder), "managed-settings.d", "*.json"))
        paths += [*sorted(drop_ins, reverse=True), os.path.join(folder, "managed-settings.json")]
    return {path: SettingsFile(path, "json").read() for path in paths}
