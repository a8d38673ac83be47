"""Leaves behind what earlier releases did."""

import json
import os
import shutil
from pathlib import Path

from ctxwatch.clients.backups import folder_of
from ctxwatch.clients.settings_file import SettingsFile

_FROZEN_HOME = "/home/you"


def restore_home(release, home):
    """Copy in the settings files and the state folder that a release wrote, as if it had run in `home`."""
    frozen = Path(__file__).with_name(f"home-{release}")
    for path in filter(Path.is_file, frozen.rglob("*")):
        copy, text = home / path.relative_to(frozen), path.read_text()
        for name, syntax in ("claude/settings.json", "json"), ("codex/config.toml", "toml"):
            text = text.replace(f'"{_FROZEN_HOME}/{name}"', json.dumps(str(home / name)))
            if path.parent.name.startswith(
                f"{Path(name).name}-"
            ):  # backups are filed by a checksum of the path
                copy = Path(folder_of(SettingsFile(str(home / name), syntax)), path.name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)


def as_if_by_0_2_0(path, at=None):
    """Move the backups beside the settings file at `path`, and remove the journal."""
    state = Path(os.environ["XDG_STATE_HOME"])
    for backup in state.glob(f"ctxwatch/backups/{path.name}-*/*.bak"):
        moved = backup.rename(f"{path}.ctxwatch-20260101-000000-{backup.stem[-2:]}.bak")
        if at:
            os.utime(moved, (at, at))
    shutil.rmtree(state)
