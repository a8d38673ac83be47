"""Leaves behind what earlier releases did."""

import os
import shutil
from pathlib import Path


def as_if_by_0_2_0(path, at=None):
    """Move the backups beside the settings file at `path`, and remove the journal."""
    state = Path(os.environ["XDG_STATE_HOME"])
    for backup in state.glob(f"ctxwatch/backups/{path.name}-*/*.bak"):
        moved = backup.rename(f"{path}.ctxwatch-20260101-000000-{backup.stem[-2:]}.bak")
        if at:
            os.utime(moved, (at, at))
    shutil.rmtree(state)
