"""Builds the shell command that reopens a session. Its parts come from a transcript, so each is quoted."""

import os
import shlex

from ctxwatch.agents.agent import Agent
from ctxwatch.ledger.ledger import LedgerInfo


def resume_command(agent: Agent, info: LedgerInfo) -> tuple[str, ...]:
    """Return the command's quoted words, or none if it would not be safe to paste.

    No quoting stops a program from taking an id for an option, or a terminal from obeying a control
    character. And shells disagree about a backslash in quotes.
    """
    if info.parent_id or info.id.startswith("-"):
        return ()
    path = os.path.abspath(info.path)
    words = [shlex.quote(word.format(id=info.id, path=path)) for word in agent.dialect.resume]
    home = agent.home_of(os.path.dirname(path))
    if agent.home_variable and home and home != os.path.expanduser(agent.usual_home):
        words.insert(0, f"{agent.home_variable}={shlex.quote(home)}")
    if os.path.isabs(info.cwd):
        words[:0] = "cd", shlex.quote(info.cwd), "&&"
    return tuple(words) if all(word.isprintable() and "\\" not in word for word in words) else ()
