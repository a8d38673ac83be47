"""Picks the one process that runs the alert command for an event, however many processes see the event."""

import os
from collections.abc import Callable
from typing import TypeVar

from ctxwatch.store.records import Records, name_for

T = TypeVar("T")
_KEEP_SECONDS = 30 * 86_400


class Claims:
    """Lets processes claim alert events without a lock.

    Alerts of one kind about one session, plan or day are numbered files. The process that creates the next
    file has the claim.
    """

    def __init__(self, state_folder: str) -> None:
        self._records = Records(os.path.join(state_folder, "alerts"))

    def claim(self, subject: object, event: T, is_news: Callable[[T], bool]) -> T | None:
        """Claim an event and return None, or return the earlier event that it only repeats.

        `is_news` is given the subject's last event, and says whether this one is new. Raises `OSError`.
        """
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
