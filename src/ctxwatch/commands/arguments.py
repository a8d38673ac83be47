"""Parses the command line into the name of a command and its `Options`."""

import os
import time
from datetime import datetime

from ctxwatch.commands.flags import COMMANDS, parser_of
from ctxwatch.commands.options import Options
from ctxwatch.errors import UserError
from ctxwatch.settings.settings import suggestion


def parse(words: list[str]) -> tuple[str, Options]:
    """Return the name of the command, and its options."""
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    command, *rest = words if words and words[0] in COMMANDS else ["monitor", *words]
    if any(word.partition("=")[0] == "--by" for word in rest):
        from ctxwatch.commands.by import rejoined

        rest = rejoined(rest)
    values = vars(parser_of(command).parse_intermixed_args(rest))
    if isinstance(since := values.get("since"), datetime):
        values["since"] = (values.get("at") or time.time()) - since.timestamp()
        values["start"] = since.timestamp()
        if values["since"] <= 0:
            raise UserError(f"--since: {since:%Y-%m-%d} has not come yet")
    words = values.pop("paths", [])
    if command == "monitor" and words:
        _refuse_misspelt_command(words[0])
    ids = [*values.pop("ids", ()), *(word for word in words if _is_id(word))]
    paths = [word for word in words if word not in ids]
    if ids and paths:
        raise UserError(f"{ids[0]}: No such file or directory (session ids and paths cannot be mixed)")
    options = Options(tuple(paths), tuple(ids), **values)
    return "completion" if options.completion else command, options


def _is_id(word: str) -> bool:
    return word.replace("-", "").replace("_", "").isalnum() and not os.path.lexists(word)


def _refuse_misspelt_command(word: str) -> None:
    if word.isalpha() and not os.path.lexists(word):
        if word in COMMANDS:
            raise UserError(f"the command comes first, as in: ctxwatch {word} [options]")
        if word.strip("abcdef") and (hint := suggestion(word, list(COMMANDS))):  # or it could start an id
            raise UserError(f"{word}: no such command, file or folder{hint}")
