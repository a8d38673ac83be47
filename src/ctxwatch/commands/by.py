"""Parses the value of `--by`: one grouping, such as `project`, or a pair, such as `project,branch`."""

import os

from ctxwatch.past.grouping import GROUPINGS
from ctxwatch.settings.settings import suggestion

HELP = (
    f"split the cost by {', '.join(GROUPINGS)}; or by a pair, such as project,branch. "
    "A pr is a pull request, and a source is the machine that a session came from"
)


def groupings(typed: object) -> tuple[str, ...]:
    names = _names_in(str(typed))
    for name in names or [""]:
        if name not in GROUPINGS:
            hint = suggestion(name, list(GROUPINGS))
            raise ValueError(f"no grouping is called {name!r}{hint}. There are: {', '.join(GROUPINGS)}")
    if len(set(names)) < len(names):
        raise ValueError(
            f"{max(names, key=names.count)} is given twice. A pair is two groupings, as in project,branch"
        )
    if len(names) > 2:
        raise ValueError(
            f"it takes one grouping or two, not {len(names)}. A filter such as --project narrows a pair"
        )
    return tuple(names)


def rejoined(words: list[str]) -> list[str]:
    """Put `--by project, branch` back together, which the shell has split as if `branch` were a PATH."""
    joined: list[str] = []
    for word in words:
        is_after_value = joined[-2:-1] == ["--by"] or (joined and joined[-1].startswith("--by="))
        if is_after_value and _continues(joined[-1], word):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


def _continues(value: str, word: str) -> bool:
    names_groupings, is_path = set(_names_in(word)) <= set(GROUPINGS), os.path.lexists(word)
    if value.endswith(",") or word.startswith(","):
        return names_groupings or not (is_path or word.startswith("-"))
    return names_groupings and not is_path


def _names_in(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()
