"""How a row is measured and judged. The one rule: it fails if it is over its bound by more than a margin.

The bound is the last release's figure, measured in the same run. Where the release cannot give one, or the
row is about how a cost grows, the bound is a stated limit. A row with no bound is only shown.

The two builds take turns, and swap places each round, so that the machine's drift hits both alike. A figure
is the median of its rounds. Rounds go on until those that pass clearly outnumber those that fail, so that
luck cannot pass a loss. A row that never gets that lead is judged by the median of all its rounds.

A margin must be well above the method's noise, or one of a run's 150 rows fails by chance. With `--noise`,
over 15 rounds and 58 rows, the release's times differed from its own by up to 3%. A running program's
memory, as a share of the release's, moves by up to 4% between runs.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

from benchmarks.accepted import accepted_loss

_EXTRA_ROUNDS, _EXTRA_SECONDS = 40, 90  # the most that one comparison gets


class Unit(NamedTuple):
    """A kind of figure, and how far over its bound it may be."""

    name: str
    scale: float
    margin: float  # as a share of the bound
    step: float = 0  # what a figure can jump by, however small it is

    def spell(self, value: float) -> str:
        value *= self.scale
        return f"{value:,.{2 if value < 10 and value % 1 else 0}f}{self.name}"


TIME = Unit(" ms", 1e3, 0.1)
# A running screen collects garbage every few keys, mostly for 20 to 50 ms, and each build at different keys.
TIME_TO_DRAW = TIME._replace(step=0.05)
CPU = Unit("% of a core", 100, TIME.margin)
MEMORY = Unit(" MB", 1, TIME.margin)
RATIO = Unit("x", 1, TIME.margin)
COUNT = Unit("", 1, 0)


class Row(NamedTuple):
    what: str
    unit: Unit
    figure: float
    bound: float | None = None
    bound_by: str = "limit"  # or the release's version
    note: str = ""
    accepted: float = 1  # how many times its bound it is known to take

    @classmethod
    def of_growth(cls, what: str, seconds: float, on_less: float, limit: float) -> "Row":
        """A time on a large input, as a multiple of the same build's on a small one."""
        note = f"{TIME.spell(seconds)} against {TIME.spell(on_less)}"
        return cls(what, RATIO, seconds / on_less, limit, note=note)

    @classmethod
    def of_slowest(cls, what: str, seconds: list[float], limit: float) -> "Row":
        note = f"slowest of {len(seconds)}, median {TIME.spell(median(seconds))}"
        return cls(what, TIME, max(seconds), limit, note=note)

    @property
    def fails(self) -> bool:
        if self.bound is None:
            return False
        return self.figure > self.bound * self.accepted * (1 + self.unit.margin) + self.unit.step

    def beside(self, name: str, other: float, goal: float | None = None) -> "Row":
        """Also show the figure as a multiple of another. That, and its goal, never fail the row."""
        return self._replace(note=f"{self.figure / other:.2f}x {name}" + (f", goal {goal}x" if goal else ""))

    def __str__(self) -> str:
        measured = self.unit.spell(self.figure) + (f" ({self.note})" if self.note else "")
        if self.bound is None:
            return f"| {self.what} | {measured} | | |"
        against = f"{self.figure / self.bound:.2f} of {self.bound_by}: {self.unit.spell(self.bound)}"
        against += f", {self.accepted} accepted" if self.accepted != 1 else ""
        return f"| {self.what} | {measured} | {against} | {'FAILS' if self.fails else 'passes'} |"


Figures = Mapping[tuple[str, Unit], float]
"""What one trial measured, by each row's name and unit."""


def compared(take_round: Callable[[int], Sequence[Figures]], release: str, least: int) -> list[Row]:
    """Take rounds until every row has passed `least` more of them than it has failed.

    A round gives this build's figures, and then the release's.
    """
    rounds = [take_round(number) for number in range(least)]
    keys, deadline = list(rounds[0][0]), time.monotonic() + _EXTRA_SECONDS

    def lead(key: tuple[str, Unit]) -> int:
        return sum(-1 if _row(key, [each], release).fails else 1 for each in rounds)

    while any(lead(key) < least for key in keys):
        if len(rounds) >= least + _EXTRA_ROUNDS or time.monotonic() > deadline:
            break
        rounds.append(take_round(len(rounds)))
    return [_row(key, rounds, release) for key in keys]


def _row(key: tuple[str, Unit], rounds: list[Sequence[Figures]], release: str) -> Row:
    """The bound comes from the median of each round's own ratio, which drift between rounds cannot move."""
    figure = median(ours[key] for ours, *_ in rounds)
    ratios = [ours[key] / theirs[key] for ours, *others in rounds for theirs in others if key in theirs]
    accepted = accepted_loss(key[0], release)
    return Row(*key, figure, figure / median(ratios) if ratios else None, release, accepted=accepted)
