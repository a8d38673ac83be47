"""Warns on stderr of sources that could not be read, and of trouble with the history."""

import sys

from ctxwatch.safe_text import clean
from ctxwatch.store.store import Store


def warn_of(problems: tuple[str, ...]) -> None:
    for problem in problems:
        print(f"ctxwatch: cannot read {problem}", file=sys.stderr)


def warn_if_unsaved(store: Store) -> None:
    if mended := ", ".join(sorted(store.history.mended)):
        print(clean(f"ctxwatch: damaged in the history, and stored again: {mended}"), file=sys.stderr)
    if why := store.history.unsaved:
        print(clean(f"ctxwatch: {store.history.path} was not updated: {why}"), file=sys.stderr)
