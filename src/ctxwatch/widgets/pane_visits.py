"""Goes to a session's tmux pane, and notices when its user goes to one by hand."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from ctxwatch.errors import UserError
from ctxwatch.snapshot import Session
from ctxwatch.system import tmux

LOOK_SECONDS = 2


async def go_to(session: Session, sessions: Sequence[Session]) -> None:
    """Switch to the pane of one of `sessions`. Raises `UserError` with the reason if it cannot."""
    if session.status == "closed":
        raise UserError("It is closed.")
    found = (await asyncio.to_thread(_panes_by_key, sessions)).get(session.key, [])
    if len(found) > 1:
        raise UserError(f"{len(found)} panes run {session.dialect.product} in its folder.")
    if not found:
        raise UserError("Its client is not running in a pane of this tmux server.")
    await asyncio.to_thread(tmux.go_to_pane, found[0])


class PaneWatch:
    """Notices which tmux panes the user has entered or left since the last check."""

    def __init__(self) -> None:
        self._in_use: set[str] | None = None

    def forget(self) -> None:
        self._in_use = None

    async def visited(self, sessions: Sequence[Session]) -> list[Session]:
        """List the sessions whose pane has been entered or left.

        A pane that stays in use proves nothing, since its user may be away.
        """
        with suppress(UserError):
            before, self._in_use = self._in_use, await asyncio.to_thread(tmux.panes_in_use)
            if before is not None and (changed := before ^ self._in_use):
                found = await asyncio.to_thread(_panes_by_key, sessions)
                sure = {key for key, panes in found.items() if len(panes) == 1 and panes[0] in changed}
                return [session for session in sessions if session.key in sure]
        return []


def _panes_by_key(sessions: Sequence[Session]) -> dict[str, list[str]]:
    from ctxwatch.system.panes import SessionProcess, panes_of  # psutil is not needed for the first frame

    running = [session for session in sessions if session.status != "closed"]
    sought = [
        SessionProcess(
            session.pid, session.dialect.resume[0], session.cwd, session.path, session.last_active_at
        )
        for session in running
    ]
    return dict(zip((session.key for session in running), panes_of(sought), strict=True))
