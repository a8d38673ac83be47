"""How `make bench` judges a row, and how its output reaches the manual. Nothing here is timed."""

import re
from importlib import metadata
from itertools import chain, repeat
from pathlib import Path

import pytest
from pytest import approx

from benchmarks import ROOT
from benchmarks.accepted import accepted_loss
from benchmarks.refresh import refreshed
from benchmarks.verdict import COUNT, TIME, TIME_TO_DRAW, Row, compared
from benchmarks.workbench import RELEASE, Build

KEY = "report", TIME


def judged(pairs, least=3):
    """Return the row for these rounds of our time and the release's, and how many rounds were taken."""
    pairs, taken = iter(pairs), []

    def take_round(number):
        taken.append(number)
        return [{KEY: seconds} if seconds else {} for seconds in next(pairs)]

    (row,) = compared(take_round, "1.2.3", least)
    return row, len(taken)


@pytest.mark.parametrize(
    ("row", "fails"),
    [
        (Row("", TIME, 1 + TIME.margin - 0.001, 1), False),
        (Row("", TIME, 1 + TIME.margin + 0.001, 1), True),
        (Row("", TIME_TO_DRAW, 0.065, 0.015), False),  # a garbage collection
        (Row("", TIME_TO_DRAW, 0.07, 0.015), True),
        (Row("", TIME, 1.2, 1, accepted=1.2), False),
        (Row("", TIME, 1.35, 1, accepted=1.2), True),
        (Row("", COUNT, 130, 130), False),
        (Row("", COUNT, 131, 130), True),
        (Row("", TIME, 100), False),
        (Row.of_growth("", 26, 2, limit=11), True),
        (Row.of_slowest("", [0.01, 0.01, 0.2], limit=0.1), True),
    ],
)
def test_a_row_fails_if_it_is_over_its_bound_by_more_than_the_margin(row, fails):
    assert row.fails is fails


def test_a_missed_goal_is_shown_and_does_not_fail():
    row = Row("report", TIME, 1.5, 1.5, "1.2.3").beside("ccusage", 0.6, goal=1.0)
    assert str(row) == "| report | 1,500 ms (2.50x ccusage, goal 1.0x) | 1.00 of 1.2.3: 1,500 ms | passes |"


def test_an_equal_build_passes_in_the_least_rounds_however_the_machine_drifts():
    row, rounds = judged([(1, 1), (3, 3), (2, 2)])
    assert (row.fails, row.figure, row.bound, rounds) == (False, 2, 2, 3)


def test_a_disturbance_is_outvoted_by_more_rounds():
    row, rounds = judged(chain([(2, 1)] * 3, repeat((1, 1))))
    assert (row.fails, rounds) == (False, 9)


def test_a_lucky_start_does_not_pass_a_loss():
    row, _ = judged(chain([(1, 1), (1.15, 1), (1, 1)], repeat((1.15, 1))))
    assert row.fails


def test_a_loss_that_lasts_fails():
    row, rounds = judged(repeat((1.15, 1)))
    assert (row.fails, row.bound) == (True, approx(1))
    assert rounds > 20


def test_what_the_release_lacks_is_only_shown():
    row, _ = judged(repeat((5, None)))
    assert str(row) == "| report | 5,000 ms | | |"


@pytest.mark.parametrize(
    ("version", "has"), [("0.3.0", False), ("0.5.0", True), ("0.10.0", True), ("", True)]
)
def test_a_new_row_is_compared_once_its_version_is_the_last_release(version, has):
    assert Build(Path(), Path(), version).has("0.5.0") is has


def test_the_release_to_beat_is_the_one_before_this_version():
    releases = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert releases[:2] == [metadata.version("ctxwatch"), RELEASE]


def test_the_manual_takes_the_figures_of_the_rows_that_it_lists():
    page = "Text.\n| What | Measured |\n|---|---|\n| `why` | 1 ms |\n| not run | 2 ms |\n"
    output = "\n".join(map(str, [Row("other", TIME, 0.5), Row("`why`", TIME, 0.25, 0.3)]))
    assert refreshed(page, output) == (page.replace("1 ms", "250 ms"), ["not run"])


def test_an_accepted_loss_covers_its_own_row_against_its_own_release():
    assert accepted_loss("large: `forget --all --yes`", "0.3.0") > 1
    assert accepted_loss("large: `forget --all --yes`", "0.5.0") == 1
    assert accepted_loss("large: `why --all`", "0.3.0") == 1
