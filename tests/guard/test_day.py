"""Which spending counts toward the day: this machine's, whatever has been imported or forgotten since."""

import json
import shutil

import pytest
from pytest import approx


@pytest.fixture
def today(run, configure):
    configure("[guard]\nday = 10")
    return lambda: json.loads(run("--once", "--json").out)["day"]["cost_usd"]


def test_imported_sessions_do_not_count(session, hook, run, home, today):
    elsewhere = session("elsewhere").spend(27)
    assert run("history", "--export", str(home / "laptop.gz")).status == 0
    elsewhere.path.unlink()
    for folder in ("data", "cache"):
        shutil.rmtree(home / folder)
    assert run("history", "--import", str(home / "laptop.gz")).status == 0
    assert hook(session().spend(0.15)) is None
    assert 0.15 < today() < 0.5
    assert json.loads(run("guard", "--json").out)["days_stopped"]["count"] == 0


def test_a_session_that_is_here_counts_though_it_was_imported_too(session, run, home, today):
    session().spend(3)
    run("history", "--export", str(home / "own.gz"))
    assert run("history", "--import", str(home / "own.gz"), "--label", "copy").status == 0
    assert today() == approx(3, abs=0.2)


def test_forgetting_a_session_lifts_no_stop(session, hook, run, today):
    earlier, writer = session("earlier").spend(5), session().spend(2)
    earlier.subagent("a").spend(4)
    before = today()
    assert run("forget", earlier.id, "--yes").status == 0
    assert today() == approx(before)
    assert "the budget for a day" in hook(writer)


def test_a_forgotten_session_that_is_used_again_counts_once(session, run, today):
    writer = session("earlier").spend(5)
    assert run("forget", writer.id, "--yes").status == 0
    writer.prompt(after=400).spend(1)
    assert today() == approx(6, abs=0.3)
