"""`ctxwatch guard` reports what the guard would have done in past sessions, and what it did."""

import json
import shutil
import time

import pytest
from pytest import approx

from tests.agents.writers import Pi


@pytest.fixture
def guard(run):
    return lambda: json.loads(run("guard", "--all", "--json").out)


@pytest.fixture
def past(claude, home):
    writer = claude().title("Upgrade").prompt().spend(1).prompt().spend(20)
    writer.subagent("a").spend(6).spend(4)
    writer.prompt(after=100).fails(13)
    claude("idle").prompt().calls(5).call(400_000).prompt(after=4_000).call(read=0).wake(4_000).call(read=0)
    other = Pi(home).prompt()
    for _ in range(10):
        other.use("bash", failed=True, command="make")


def test_it_counts_the_stops_and_holds_and_what_came_after(past, guard):
    found = guard()
    assert (found["on"], found["runs"], found["prompts"], found["receipts"]) == (False, 5, 5, [])
    assert [(stop["rule"], stop["past_usd"]) for stop in found["stops"]] == [
        ("run", approx(4.014, abs=0.001)),
        ("repeats", approx(0.048, abs=0.001)),
    ]
    assert found["prompts_held"] == {"count": 1, "at_most_usd": approx(1.5)}
    assert found["runs_alerted_only"]["count"] == 1
    assert {row["run_usd"]: row["count"] for row in found["budgets"]} == {
        2: 2,
        5: 1,
        10: 1,
        25: 1,
        50: 0,
        100: 0,
    }


def test_it_says_the_same_once_the_transcripts_are_gone(past, guard, home):
    before = guard()
    for folder in ("claude", ".pi", "cache"):
        shutil.rmtree(home / folder)
    assert guard() | {"at": None} == before | {"at": None}


def test_what_it_cached_gives_way_to_a_new_call(claude, guard):
    writer = claude().prompt().spend(1)
    assert guard()["runs_stopped"]["count"] == 0
    writer.spend(30).spend(1)
    assert guard()["runs_stopped"]["count"] == 1


def test_a_session_that_nobody_typed_in_is_one_run_here_as_in_the_hook(claude, hook, guard):
    writer = claude(at=time.time() - 2_000)
    for _ in range(10):
        writer.prompt('<teammate-message teammate_id="a">Next.</teammate-message>').spend(4)
    assert hook(writer)
    assert (guard()["runs"], guard()["runs_stopped"]["count"]) == (1, 1)


def test_it_follows_the_settings(past, guard, configure):
    configure("[guard]\nrepeats = false\ncold = false\nday = 10\n[projects.api]\nrun = 50")
    found = guard()
    assert [found[name]["count"] for name in ("runs_stopped", "prompts_held", "days_stopped")] == [0, 0, 1]


@pytest.mark.parametrize("columns", [44, 80])
def test_the_page_fits_and_says_at_most(past, run, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    page = run("guard", "--all").out
    assert max(map(len, page.splitlines())) <= columns
    assert "Stopped 2 of 5 runs. At most $4.06 was spent past the stops." in " ".join(page.split())


def test_follow_ups_say_what_the_person_did_next(session, hook, guard, run):
    def now(writer):
        writer.at = time.time()
        return writer

    held = {
        name: session(name, ago=4_000).title(name).calls(5).call(400_000)
        for name in ("sent", "compacted", "left")
    }
    assert all(hook(writer, "Go on.") for writer in held.values())
    stopped = session("stopped").title("stopped").fails(10)
    assert hook(stopped)
    now(held["sent"]).prompt(after=0).call(read=0, after=0.001)
    now(held["compacted"]).compact(after=0)
    now(stopped).prompt(after=0).call(after=0.001)
    time.sleep(0.002)
    assert {each["title"]: (each["kind"], each["next"]) for each in guard()["receipts"]} == {
        "sent": ("held", "sent it"),
        "compacted": ("held", "compacted"),
        "left": ("held", "nothing"),
        "stopped": ("stopped", "went on"),
    }
    run("forget", "--yes", stopped.id)
    assert len(guard()["receipts"]) == 3
