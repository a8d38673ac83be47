"""Which settings files OpenCode reads for a folder, and in what order.

Strongest first, version 2 reads `.opencode/` in the session's folder and in each above it, those folders
themselves, the file `OPENCODE_CONFIG`, and the user's folder.

Version 1 reads `OPENCODE_CONFIG_DIR`, `~/.opencode/`, `.opencode/` from the top of the repository down, the
session's folder and each up to that top, `OPENCODE_CONFIG`, and the user's folder.
"""

import os

from msgspec import Struct

from ctxwatch.ledger.setting import Rank

_NAMES = ("opencode.jsonc", "opencode.json")  # strongest first


class OpenCodeFiles(Struct, frozen=True):
    """Finds OpenCode's settings files, given the folder and file that its environment variables name."""

    chosen_folder: str = ""  # OPENCODE_CONFIG_DIR
    chosen_file: str = ""  # OPENCODE_CONFIG

    def own(self, home: str, is_v1: bool) -> list[str]:
        """List the user's own files. In version 2 the chosen folder takes the place of the usual one."""
        return _files_in([home if is_v1 else self.chosen_folder or home])

    def ranks(self, home: str | None, cwd: str, is_v1: bool) -> dict[str, Rank]:
        """Rank each settings file, strongest first."""
        if not home:
            return {}
        folders = _upwards(cwd, to_repository=is_v1)
        hidden = [os.path.join(folder, ".opencode") for folder in folders]
        if is_v1:
            hidden = [self.chosen_folder, os.path.expanduser("~/.opencode"), *reversed(hidden)]
        own, others = self.own(home, is_v1), [*_files_in([*hidden, *folders]), self.chosen_file]
        stronger: dict[str, Rank] = {path: "stronger" for path in others if path and path not in own}
        return stronger | dict.fromkeys(own, "user")


def _files_in(folders: list[str]) -> list[str]:
    return [os.path.join(folder, name) for folder in folders if folder for name in _NAMES]


def _upwards(folder: str, to_repository: bool) -> list[str]:
    """List a folder and those above it, up to the root or to the top of its repository."""
    folders: list[str] = []
    while os.path.isabs(folder) and folder not in folders:
        folders.append(folder)
        if not (to_repository and os.path.exists(os.path.join(folder, ".git"))):
            folder = os.path.dirname(folder)
    return folders
