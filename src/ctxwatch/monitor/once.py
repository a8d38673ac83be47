"""Prints one snapshot of the live sessions: as a page, as JSON, or as a line for tmux."""

import sys

from ctxwatch.commands.options import Options
from ctxwatch.commands.warnings import warn_of
from ctxwatch.engine.feed import Feed

IN_THE_TAIL = 3  # the exit status of --check when an open session is well past its best length


def print_snapshot(feed: Feed, options: Options) -> int:
    """Print one snapshot and return the exit status.

    Each format imports only what it needs: tmux runs `--line` every few seconds.
    """
    feed.engine.use_every_core()
    if not (options.line or options.check):
        feed.engine.recall_outcomes()
    snapshot = feed.snapshot()
    if options.json:
        from ctxwatch.monitor.text.json_output import snapshot_json
        from ctxwatch.render.json_output import dump

        print(dump(snapshot_json(snapshot)))
    elif options.line:
        from ctxwatch.monitor.text.tmux_line import tmux_line

        print(tmux_line(snapshot))
    else:
        from ctxwatch.commands.output import print_lines, terminal_width
        from ctxwatch.monitor.text.overview import whole_page

        print_lines(whole_page(snapshot, terminal_width(), may_fold=not options.since))
    warn_of(snapshot.problems)
    in_tail = any(
        session.cycle.zone == "tail" and session.status != "closed" for session in snapshot.sessions
    )
    return IN_THE_TAIL if options.check and in_tail else 0


def is_headless(options: Options) -> bool:
    return options.once or options.json or options.line or options.check or not sys.stdout.isatty()
