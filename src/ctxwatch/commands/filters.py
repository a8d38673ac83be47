"""Turns options such as `--since` and `--project` into the period and filters that select past calls."""

import os

from ctxwatch.commands.options import Options
from ctxwatch.economics.selection import Selection
from ctxwatch.errors import UserError
from ctxwatch.figures import local_time
from ctxwatch.past.lookup import Filters
from ctxwatch.system.repositories import repository_of


def filters_of(options: Options) -> Filters:
    project = options.project
    if project and (project in (".", "..") or project.startswith(("/", "~", "./", "../"))):
        folder = os.path.abspath(os.path.expanduser(project))
        project = repository_of(folder) or folder
    return Filters(options.ids, project, options.agent, options.branch, options.model)


def period_of(options: Options) -> Selection:
    """Return the period that the options ask for.

    A session that is named by its id is covered whole, like a file.
    """
    since = 0.0 if options.ids and options.since is None else options.period_start()
    if since > options.until:
        start, end = (local_time(at, "%Y-%m-%d %H:%M") for at in (since, options.until))
        raise UserError(f"--until: the period would end ({end}) before it begins ({start})")
    return Selection(since, options.until)
