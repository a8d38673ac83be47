"""Spells the words of a command for Claude Code's settings.

On Windows the client gives a command to Git Bash, or to PowerShell if that is missing. So the command of a
program that ends in `.exe` is spelt to mean the same in both.
"""

import re
import shlex

_APOSTROPHES = "'‘-‛"  # PowerShell takes the curly ones for quotes too
# Windows PowerShell drops double quotes on the way to a program. Git Bash rewrites what looks like a path.
_ALTERED = rf"""["%{_APOSTROPHES}\x00-\x1f]|\\\Z|(?<![^=])/"""


def is_for_windows(program: str) -> bool:
    return program.lower().endswith(".exe")


def program_word(program: str) -> str:
    """Quote a program's absolute path. PowerShell would only print a word that begins with a quote."""
    if not is_for_windows(program):
        return shlex.quote(program)
    special = rf"([{_APOSTROPHES}]+)|[^\w:/.{_APOSTROPHES}-]+"
    return re.sub(special, lambda found: f'"{found[0]}"' if found[1] else f"'{found[0]}'", program)


def beside_words(program: str, command: str) -> str:
    """Spell the option that hands the user's own status line to `program`."""
    if not is_for_windows(program):
        return f"--beside {shlex.quote(command)}"
    from urllib.parse import quote  # slow to import, and only Windows needs it

    escaped = re.sub(_ALTERED, lambda found: quote(found[0], safe=""), command)
    return f"--beside{'' if escaped == command else '-escaped'} '{escaped}'"
