"""Which process runs the alert command for an event, however many monitors, watchers and hooks see it."""

import os
from collections.abc import Callable
from typing import TypeVar

from ctxwatch.store.records import Records, name_for

T = TypeVar("T")
_KEEP_SECONDS = 30 * 86_400


class Claims:
    """Each subject has a numbered series of records. Whoever writes the next one has the claim."""

    def __init__(self, state_folder: str) -> None:
        self._records = Records(os.path.join(state_folder, "alerts"))

    def claim(self, subject: object, event: T, is_news: Callable[[T], bool]) -> T | None:
        """Claim an event, or else return the earlier one that makes it no news. Raises `OSError`."""
        series = f"{name_for(subject)}."
        taken = (name.removeprefix(series) for name in self._records.names() if name.startswith(series))
        number = max((int(number) for number in taken if number.isdecimal()), default=0)
        while True:
            last = self._records.get(f"{series}{number}", type(event))
            if last is not None and not is_news(last):
                return last
            number += 1
            if self._records.add(f"{series}{number}", event):
                self._records.remove_older(_KEEP_SECONDS)
                return None
