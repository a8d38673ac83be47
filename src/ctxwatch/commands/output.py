"""Prints styled lines to a terminal or a pipe, and finds the width to draw them at."""

import shutil
import sys

from ctxwatch.render.lines import Lines

_NARROWEST = 24


def terminal_width(most: int = 250) -> int:
    return max(_NARROWEST, min(shutil.get_terminal_size().columns, most))


def print_lines(lines: Lines) -> None:
    """Print lines in colour on a terminal, and plain anywhere else."""
    if not sys.stdout.isatty():
        print("\n".join(line.plain.rstrip() for line in lines))
        return
    from rich.console import Console  # slow to import

    console = Console()
    for line in lines:
        console.print(line, soft_wrap=True)
