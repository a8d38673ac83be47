"""Finds which of a subagent's calls followed its session's latest prompt, if the clock has stepped back.

The minutes that a step repeats have two sets of lines, so there a stamp alone cannot say which came first.
The order of the main transcript can, and a subagent is tied to that order by the call that launched it.
"""

from itertools import pairwise

from ctxwatch.ledger.call_log import PAGE_CALLS, STEP_SECONDS, Order, Prompt
from ctxwatch.ledger.ledger import Ledger

_PAGES_BEFORE = 8  # of the main thread's calls, that are searched ahead of the prompt
_LAUNCH_SECONDS = 60
_UNSEEN_SECONDS = 900  # that a subagent may have worked before the step, after the main thread's last line


class ClockSteps:
    """The stamps of a main thread's calls around its latest prompt."""

    def __init__(self, main: Ledger, order: Order, prompt: Prompt) -> None:
        self._prompt = prompt
        self._launches = order.launches
        page = max(0, prompt.place // PAGE_CALLS - _PAGES_BEFORE)
        calls = list(enumerate(_stamps_of(main, page), page * PAGE_CALLS))
        before = prompt.place - page * PAGE_CALLS
        self._marks = [*calls[:before], (prompt.place, prompt.at), *calls[before:]]
        steps = [
            self._marks[step][0] for step in _steps_in([stamp for _, stamp in self._marks[: before + 1]])
        ]
        self._calls_show_a_step = bool(steps)
        # A step that comes just after a line that is no call need not show in the calls' stamps.
        self._steps_before = [*steps[-1:], *order.step[:1]] if order.step else steps[-1:]
        since = [stamp for _, stamp in self._marks[before:]]
        self._has_step_after = bool(_steps_in(since))
        # No subagent that was last active before this has a part in the run.
        self.earliest = min(main.info.last_at, *since) - _UNSEEN_SECONDS

    def start_in(self, subagent: Ledger) -> tuple[int, float]:
        """Return the place and stamp of a subagent's first call in the run, or else its end."""
        prompt, order = self._prompt, subagent.order or Order()
        launched_from = self._launch_place(order.began or subagent.info.first_at)
        if launched_from >= prompt.place:
            return 0, 0.0
        stamps = _stamps_of(subagent, 0)
        first, since = self._cut(stamps, launched_from)
        for place, (call, stamp) in enumerate(zip(subagent.calls, stamps, strict=True)):
            is_resumed = place and call.opens and self._is_resumed_in_run(stamp)
            if is_resumed or (place >= first and stamp >= since):
                return place, stamp
        return len(stamps), float("inf")

    def _cut(self, stamps: list[float], launched_from: int) -> tuple[int, float]:
        """Return the place and the stamp that an earlier subagent's call must reach to be in the run."""
        prompt, (*_, step) = self._prompt, [0, *_steps_in(stamps)]
        if prompt.latest_before <= prompt.at + STEP_SECONDS:  # the main thread saw no step before the prompt
            is_before = step and stamps[step] <= prompt.at and not self._has_step_after
            return step if is_before else 0, prompt.at
        if step or any(launched_from >= place for place in self._steps_before):
            return step, prompt.at
        return 0, prompt.latest_before + (_UNSEEN_SECONDS if self._calls_show_a_step else 0)

    def _is_resumed_in_run(self, stamp: float) -> bool:
        return bool(near := self._launches_near(stamp)) and max(near)[1] >= self._prompt.place

    def _launch_place(self, stamp: float) -> int:
        """Return the place of the launch just before a stamp or, if none is known, of the nearest call."""
        nearest = self._launches_near(stamp) or [(at, place) for place, at in self._marks if at <= stamp]
        return max(nearest)[1] if nearest else -1

    def _launches_near(self, stamp: float) -> list[tuple[float, int]]:
        return [(at, place) for place, at in self._launches if 0 <= stamp - at <= _LAUNCH_SECONDS]


def _stamps_of(ledger: Ledger, page: int) -> list[float]:
    order, calls = ledger.order or Order(), enumerate(ledger.calls.from_page(page), page * PAGE_CALLS)
    return [order.stamp(place, call.at) for place, call in calls]


def _steps_in(stamps: list[float]) -> list[int]:
    """List the indexes of the stamps that are well before the one ahead of them."""
    return [index for index, (last, at) in enumerate(pairwise(stamps), 1) if at < last - STEP_SECONDS]
