"""Declares each command's flags, with their help. A flag's help explains any term that it uses."""

import argparse
import math
from argparse import ArgumentParser as Parser
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from ctxwatch import quantities
from ctxwatch.commands.options import USUAL_DAYS, Options
from ctxwatch.errors import UserError
from ctxwatch.ledger.labels import parse_label
from ctxwatch.snapshot import AlertLevels

SHELLS = ("bash", "zsh", "fish")


class _Parser(Parser):
    """One command's parser. It raises `UserError` instead of printing its usage and exiting."""

    def __init__(self, command: str) -> None:
        name = "ctxwatch" if command == "monitor" else f"ctxwatch {command}"
        super().__init__(prog=name, allow_abbrev=False)
        self.command = command

    def error(self, message: str) -> NoReturn:
        raise UserError(message.removeprefix("argument "))

    def format_help(self) -> str:
        from ctxwatch.commands.help_pages import opening

        return f"{opening(self.command)}\n\n{super().format_help()}"


class _Version(argparse.Action):
    """The `--version` option. It looks the version up only when asked, because that is slow."""

    def __call__(self, parser: Parser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"ctxwatch {version('ctxwatch')}")
        parser.exit()


def parser_of(command: str) -> Parser:
    parser = _Parser(command)
    for add_flags in _FLAGS[command]:
        add_flags(parser)
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version and exit"
    )
    return parser


def _paths(parser: Parser) -> None:
    about = (
        "a session's id, its transcript (the file in which the agent logs it), or a folder of transcripts "
        "(default: the agents' own folders)"
    )
    parser.add_argument("paths", nargs="*", metavar="PATH", help=about)


def _one_snapshot(parser: Parser) -> None:
    add, formats = parser.add_argument, parser.add_mutually_exclusive_group()
    add("--once", action="store_true", help="print the sessions once and exit, as happens in a pipe")
    formats.add_argument("--json", action="store_true", help="print the sessions as JSON, and exit")
    about = "print the most urgent session in one line, for tmux's status bar"
    formats.add_argument("--line", action="store_true", help=about)
    about = "like --once, but exit 3 if an open session counts as expensive (see --pain)"
    add("--check", action="store_true", help=about)


def _since(parser: Parser, default: str = f"{USUAL_DAYS}d") -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    about = f"look back this far, such as 90m or 7d, or to a date such as 2026-05-03 (default: {default})"
    add("--since", type=_typed(quantities.duration_or_date), metavar="WHEN", help=about)
    add("--all", action="store_const", const=math.inf, dest="since", help="look at sessions of any age")


def _at(parser: Parser) -> None:
    about = "show things as they stood at a past time, such as 2026-05-03T16:30"
    parser.add_argument("--at", type=_typed(quantities.moment), metavar="TIME", help=about)


def _pricing(parser: Parser, has_tail: bool = True) -> None:
    add = parser.add_argument
    about = (
        "count a session as expensive once it has cost this many percent more than it would have with "
        f"well-timed restarts (default: {AlertLevels().pain * 100:g})"
    )
    add("--pain", type=_typed(quantities.percent), metavar="N", help=about if has_tail else argparse.SUPPRESS)
    about = "the tokens that a restarted session must read before it can work, as in 60k (default: measured)"
    add("--floor", type=_typed(quantities.tokens), metavar="TOKENS", help=about)
    add("--as", dest="as_model", metavar="MODEL", help="price the same API calls as if made on this model")


def _filters(parser: Parser) -> None:
    add = parser.add_argument
    about = "stop at the end of this day, or at a time such as 2026-05-03T16:30"
    add("--until", type=_typed(quantities.end_of), default=math.inf, metavar="DATE", help=about)
    add("--project", metavar="NAME", help="only this repository or folder, by its name or its path")
    add("--branch", metavar="NAME", help="only this git branch, or those that fit a pattern like 'ent-221*'")
    about = "only this machine's sessions (local), or those that history --import was given with this --label"
    add("--source", metavar="NAME", help=about)
    add("--agent", metavar="NAME", help="only this coding agent, such as claude or codex")
    add("--model", metavar="NAME", help="only this model or family, such as opus")


def _by(parser: Parser) -> None:
    from ctxwatch.commands import by  # slow to import, and the status line has no need of it

    parser.add_argument("--by", type=_typed(by.groupings), metavar="GROUP", help=by.HELP)


def _yes(parser: Parser) -> None:
    parser.add_argument("--yes", action="store_true", help="make the change without asking first")


def _completion(parser: Parser) -> None:
    about = "print the script that makes Tab complete ctxwatch's commands in this shell"
    parser.add_argument("--completion", choices=SHELLS, help=about)


def _replay(parser: Parser) -> None:
    add = parser.add_argument
    about = "a session's id, or its transcript (the file in which the agent logs it)"
    add("paths", nargs=1, metavar="ID|FILE", help=about)
    about = "play it this many times as fast as it ran (default: %(default)s)"
    add("--speed", type=_typed(quantities.factor), default=Options().speed, metavar="N", help=about)


def _report(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print the report as JSON")
    add("--csv", action="store_true", help="print a CSV row for each session, or for each group of --by")
    parser.add_argument("--full", action="store_true", help="print every section, not just one screen")


def _why(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print the whole answer as JSON")
    about = "print the costs in cents, in the flame graph format of speedscope and flamegraph.pl"
    add("--folded", action="store_true", help=about)


def _history(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    about = "write the whole history, unless you choose a part, to a file or to stdout with -"
    add("--export", dest="export_to", metavar="FILE", help=about)
    about = "add a file that --export wrote to this machine's history, or stdin with -"
    add("--import", dest="import_from", metavar="FILE", help=about)
    about = "with --import, a name for the machine or person that the sessions came from"
    parser.add_argument("--label", type=_typed(parse_label), metavar="NAME", help=about)


def _tune(parser: Parser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print the results as JSON")
    add("--apply", action="store_true", help="write the cheaper settings, after showing the changes")
    add("--undo", action="store_true", help="take back what --apply changed")
    add("--lever", metavar="NAME", help="only this one of the levers above")
    about = "with --lever unused, the things to leave on, with commas between"
    add("--keep", type=_names, default=(), metavar="NAMES", help=about)
    add("--full", action="store_true", help="print the figures behind each lever")


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _handoff(parser: Parser) -> None:
    about = (
        "a session's id, or its transcript (the file in which the agent logs it) "
        "(default: the latest session in this folder)"
    )
    parser.add_argument("paths", nargs="*", metavar="ID|FILE", help=about)


def _beside(parser: Parser) -> None:
    """Declare `--beside` for the help and the errors. `beside.split` has taken out every valid use."""
    about = "also run your own status line's command, and print its output below ctxwatch's"
    parser.add_argument("--beside", default=argparse.SUPPRESS, metavar="COMMAND", help=about)


def _setup(parser: Parser) -> None:
    parser.add_argument("--undo", action="store_true", help="put back the status line that you had before")


def _guard(parser: Parser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    about = "turn the guard on in Claude Code's settings, after showing the change"
    add("--on", action="store_true", help=about)
    add("--off", action="store_true", help="take the guard out of those settings again")
    add("--json", action="store_true", help="print the results as JSON")


def _watch(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print each alert as one line of JSON")


def _forget(parser: Parser) -> None:
    add = parser.add_argument
    add("ids", nargs="*", metavar="ID", help="a session's id, or the start of it")
    add("--project", metavar="NAME", help="every session of this repository or folder")
    about = "the sessions that were last active before a date, such as 2026-05-03"
    add("--before", type=_typed(quantities.moment), metavar="DATE", help=about)
    about = "every session, and the record of how full your subscriptions have been"
    add("--all", action="store_true", dest="everything", help=about)


_FLAGS: dict[str, tuple[Callable[[Parser], None], ...]] = {
    "monitor": (
        _paths,
        _one_snapshot,
        partial(_since, default="2h, and any session that is running"),
        _at,
        _pricing,
        _completion,
    ),
    "demo": (_one_snapshot, _pricing),
    "setup": (_setup, _yes),
    "guard": (_paths, _guard, _yes, _since, _at),
    "watch": (_paths, _watch, _pricing),
    "report": (_paths, _report, _since, _filters, _by, _at, _pricing),
    "why": (_paths, _why, _since, _filters, _at, partial(_pricing, has_tail=False)),
    "history": (_paths, _history, _since, _filters, _by, _at, _pricing),
    "tune": (_paths, _tune, _yes, _since, _filters, _at, partial(_pricing, has_tail=False)),
    "handoff": (_handoff,),
    "replay": (_replay, _one_snapshot, _at, _pricing),
    "statusline": (_beside, _at, _pricing),
    "doctor": (_paths,),
    "forget": (_forget, _yes),
}
COMMANDS = [name for name in _FLAGS if name != "monitor"]  # the monitor runs when none is named


def _typed(parse: Callable[[object], object]) -> Callable[[str], object]:
    """Wrap a parser for argparse, keeping the error message that argparse would replace."""

    def convert(text: str) -> object:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert
