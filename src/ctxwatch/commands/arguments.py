"""The commands and their options."""

import argparse
import math
import os
from collections.abc import Callable
from typing import NoReturn

from ctxwatch.commands.options import Options
from ctxwatch.errors import UserError
from ctxwatch.settings import quantities
from ctxwatch.settings.settings import suggestion

_COMMANDS = {
    "demo": "the monitor on invented sessions",
    "replay": "a past session, played through the monitor",
    "report": "where the money went, and which habit would save the most",
    "statusline": "one line for Claude Code's status line",
    "doctor": "what was found, skipped and unpriced",
    "forget": "remove sessions from ctxwatch's history",
}
_DESCRIPTION = "Watches Claude Code and Codex sessions, and says when one has become\nexpensive to carry."


def parse(words: list[str]) -> tuple[str, Options]:
    """The command, which is also the name of its module, and its options."""
    command, *rest = words if words and words[0] in _COMMANDS else ["monitor", *words]
    values = vars(_parser(command).parse_intermixed_args(rest))
    options = Options(tuple(values.pop("paths", ())), tuple(values.pop("ids", ())), **values)
    if command == "monitor":
        _refuse_misspelt_command(options.paths)
    return command, options


def _refuse_misspelt_command(paths: tuple[str, ...]) -> None:
    if paths and paths[0].isalpha() and not os.path.lexists(paths[0]):
        if paths[0] in _COMMANDS:
            raise UserError(f"the command comes first, as in: ctxwatch {paths[0]} [options]")
        hint = suggestion(paths[0], list(_COMMANDS)) or " (see --help)"
        raise UserError(f"{paths[0]}: no such command, file or folder{hint}")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(message.removeprefix("argument "))


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print(f"ctxwatch {version('ctxwatch')}")
        parser.exit()


def _parser(command: str) -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<12}{effect}" for name, effect in _COMMANDS.items())
    parser = _Parser(
        prog="ctxwatch" if command == "monitor" else f"ctxwatch {command}",
        description=_COMMANDS.get(command, _DESCRIPTION),
        epilog=f"commands, each with its own --help:\n{listing}" if command == "monitor" else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    if command == "forget":
        add("ids", nargs="*", metavar="ID", help="sessions, by the start of their ids")
        add("--project", metavar="NAME", help="every session of a project")
        add("--before", type=_typed(quantities.moment), metavar="DATE", help="those last active before then")
        add("--all", action="store_true", dest="everything", help="every session and plan reading")
        add("--yes", action="store_true", help="do not ask")
        return parser
    if command in ("monitor", "report", "doctor"):
        add(
            "paths",
            nargs="*",
            metavar="PATH",
            help="transcripts, or folders to search (default: the agents' own)",
        )
    if command == "replay":
        add("paths", nargs=1, metavar="FILE", help="a transcript")
        add(
            "--speed",
            type=_typed(quantities.factor),
            default=60,
            metavar="60",
            help="times as fast as it ran",
        )
    if command in ("monitor", "demo", "replay"):
        add(
            "--once",
            action="store_true",
            help="print one snapshot and exit, as when stdout is not a terminal",
        )
        formats = parser.add_mutually_exclusive_group()
        formats.add_argument("--json", action="store_true", help="print the snapshot as JSON")
        formats.add_argument("--line", action="store_true", help="print the most urgent session, for tmux")
        add("--check", action="store_true", help="with --once, exit 3 if an open session is in the tail")
    if command == "report":
        add("--json", action="store_true", help="print the report as JSON")
    if command in ("monitor", "report"):
        default = "the last 30d" if command == "report" else "running, or active in the last 2h"
        period = parser.add_mutually_exclusive_group()
        period.add_argument(
            "--since", type=_typed(quantities.duration), metavar="2h", help=f"default: {default}"
        )
        period.add_argument("--all", action="store_const", const=math.inf, dest="since", help="however old")
    if command not in ("demo", "doctor"):
        add("--at", type=_typed(quantities.moment), metavar="TIME", help="as of an ISO time")
    if command != "doctor":
        add(
            "--pain",
            type=_typed(quantities.percent),
            metavar="25",
            help="the premium (percent) that starts the tail",
        )
        add(
            "--floor",
            type=_typed(quantities.tokens),
            metavar="60k",
            help="what a restart would have to rebuild",
        )
        add("--as", dest="as_model", metavar="MODEL", help="price the same calls as another model")
    add("--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version and exit")
    return parser


def _typed(parse: Callable[[object], float]) -> Callable[[str], float]:
    """Keeps the parser's own message, which argparse would replace."""

    def convert(text: str) -> float:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return convert
