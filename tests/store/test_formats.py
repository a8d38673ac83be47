"""A history written in each released format. Never make these files again: they stand for users' data."""

import shutil
from pathlib import Path

import pytest
from pytest import approx

from ctxwatch.store.history import History
from ctxwatch.store.history_file import VERSION
from ctxwatch.system.folders import history_path


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_it_opens_whole_and_takes_new_sessions(claude, report, version):
    Path(history_path()).parent.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name(f"history-{version}.db"), history_path())
    found = report()
    assert (found["totals"]["cost_usd"], found["totals"]["excess_usd"]) == approx((6.5727225, 1.2757127))
    assert [(row["title"] == "Fixed", row["calls"]) for row in found["sessions"]] == [
        (True, 183),
        (False, 15),
        (True, 1),
    ]
    assert [reading.used for reading in History(history_path()).readings(0)] == [0.05]
    claude("forgotten").calls(9)
    claude("new").call()
    assert (report()["totals"]["calls"], report()["problems"]) == (200, [])
