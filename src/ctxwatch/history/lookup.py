"""Finds sessions by what the user typed. When it cannot, the error says what there is."""

from ctxwatch.errors import UserError
from ctxwatch.history.past import PastSession

_NAMED_IN_AN_ERROR = 8


def by_id(sessions: list[PastSession], typed: str) -> PastSession:
    """A unique prefix is enough."""
    wanted = typed.strip().lower()
    matches = [one for one in sessions if wanted and one.heading.id.lower().startswith(wanted)]
    matches = [one for one in matches if one.heading.id.lower() == wanted] or matches
    if not matches:
        raise UserError(
            f"{typed}: no such file, folder or session id (`ctxwatch report --by session` lists ids)"
        )
    if len(matches) > 1:
        names = [f"{one.heading.id} ({one.heading.name[:30]})" for one in matches]
        raise UserError(f"{typed} could be {_some_of(names)}")
    return matches[0]


def in_project(sessions: list[PastSession], name: str) -> list[PastSession]:
    matches = [session for session in sessions if session.project.lower() == name.lower()]
    if not matches:
        names = sorted({session.project for session in sessions} - {""})
        raise UserError(
            f"no project is called {name}. There {'are: ' + _some_of(names) if names else 'are none'}"
        )
    return matches


def _some_of(names: list[str]) -> str:
    rest = len(names) - _NAMED_IN_AN_ERROR
    return ", ".join(names[:_NAMED_IN_AN_ERROR]) + (f" and {rest} more" if rest > 0 else "")
