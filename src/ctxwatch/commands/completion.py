"""`ctxwatch --completion SHELL`: prints a completion script, which shtab generates from the parsers."""

from argparse import ArgumentParser

import shtab

from ctxwatch.agents.registry import AGENTS
from ctxwatch.commands.flags import parser_of
from ctxwatch.commands.help_pages import SUMMARIES
from ctxwatch.commands.options import Options
from ctxwatch.levers.registry import LEVERS
from ctxwatch.past.grouping import GROUPINGS

_FILES = {"paths", "export_to", "import_from"}
# These flags also take other spellings, so their parsers declare no choices.
_USUAL_VALUES = {"by": GROUPINGS, "agent": list(AGENTS), "lever": [lever.name for lever in LEVERS]}
# The first word is a command or a path, which a parser cannot say. So files are offered if no command fits.
_BEFORE = {
    "zsh": "functions[_ctxwatch_commands]=$functions[_shtab_ctxwatch_commands]\n"
    "_shtab_ctxwatch_commands() { _ctxwatch_commands || _files }"
}
_AFTER = {
    "bash": "compopt -o default ctxwatch",
    "fish": "complete -c ctxwatch -F -n '_shtab_ctxwatch_using && string match -qr / -- (commandline -t)'",
}


def run(options: Options) -> int:
    shell = str(options.completion)
    print(shtab.complete(_all_commands(), shell, preamble=_BEFORE.get(shell, "")))
    print(_AFTER.get(shell, ""))
    return 0


def _all_commands() -> ArgumentParser:
    """Join the commands' separate parsers into the one tree that shtab reads."""
    monitor = _with_hints(parser_of("monitor"))
    monitor._actions[:] = [action for action in monitor._actions if action.option_strings]  # all but PATH
    commands = monitor.add_subparsers(parser_class=ArgumentParser, prog="ctxwatch")
    for command, summary in SUMMARIES.items():
        commands.add_parser(command, help=summary, parents=[_with_hints(parser_of(command))], add_help=False)
    return monitor


def _with_hints(parser: ArgumentParser) -> ArgumentParser:
    for action in parser._actions:
        action.choices = _USUAL_VALUES.get(action.dest, action.choices)
        if action.dest in _FILES:
            action.complete = shtab.FILE  # type: ignore[attr-defined]
    return parser
