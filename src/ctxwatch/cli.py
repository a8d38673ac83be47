"""The command line. Each command's module is imported only when it runs."""

import argparse
import io
import math
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NoReturn

from ctxwatch.commands.options import Options
from ctxwatch.errors import UserError
from ctxwatch.settings import quantities
from ctxwatch.settings.settings import suggestion
from ctxwatch.text import clean

USAGE_ERROR = 2
_COMMANDS = {
    "demo": "the monitor on invented sessions",
    "replay": "a past session, played through the monitor",
    "report": "where the money went, and which habit would save the most",
    "statusline": "one line for Claude Code's status line",
    "doctor": "what was found, skipped and unpriced",
}
_DESCRIPTION = "Watches Claude Code and Codex sessions, and says when one has become\nexpensive to carry."


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = words.pop(0) if words and words[0] in _COMMANDS else "monitor"
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 - None if it was closed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, _unwind)
    try:
        status = _run(command, words)
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains at exit
        if isinstance(error, BrokenPipeError) or command == "statusline":
            return 0
        print(f"ctxwatch: {clean(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _run(command: str, words: list[str]) -> int:
    try:
        values = vars(_parser(command).parse_intermixed_args(words))
        options = Options(tuple(values.pop("paths", ())), **values)
        if command == "monitor":
            _refuse_misspelt_command(options.paths)
        status: int = import_module(f"ctxwatch.commands.{command}").run(options)
    except UserError as error:
        if command == "statusline":
            import_module("ctxwatch.commands.statusline").print_note(str(error))
            return 0
        print(f"ctxwatch: {clean(str(error))}", file=sys.stderr)
        return USAGE_ERROR
    return status


def _refuse_misspelt_command(paths: tuple[str, ...]) -> None:
    if paths and paths[0].isalpha() and not os.path.lexists(paths[0]):
        if paths[0] in _COMMANDS:
            raise UserError(f"the command comes first, as in: ctxwatch {paths[0]} [options]")
        hint = suggestion(paths[0], list(_COMMANDS)) or " (see --help)"
        raise UserError(f"{paths[0]}: no such command, file or folder{hint}")


def _unwind(number: int, _frame: object) -> NoReturn:
    """Lets workers and temporary folders be cleaned up."""
    raise SystemExit(128 + number)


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
