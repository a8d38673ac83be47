import json
import os
import time
import zlib

import pytest

from ctxwatch.ledger.readings import PlanReading
from ctxwatch.store.history import History
from ctxwatch.system.folders import history_path
from tests.agents.writers import Pi
from tests.builders import START


@pytest.fixture
def sessions(claude, run):
    secret = claude("secret", cwd="/src/hush-project").prompt("hush prompt").calls(90).title("hush title")
    secret.subagent("a").prompt("hush task").call()
    other = claude("other", at=START + 5 * 86_400).calls(3)
    run("--all", "--json")
    run("report", "--all")
    return secret, other


def ids(report):
    return [row["id"] for row in report()["sessions"]]


@pytest.mark.parametrize("how", [["{id}"], ["--project", "Hush-Project"], ["--before", "2026-12-03"]])
def test_it_removes_those_sessions_and_no_sync_brings_them_back(sessions, run, report, home, how):
    secret, other = sessions
    held_open = History(history_path())  # as by a monitor, which keeps the log from being deleted
    assert held_open.manifests(0)
    status, out, _ = run("forget", *(word.format(id=secret.id[:6]) for word in how), "--yes")
    assert (status, "hush title" in out, other.id[:8] in out) == (0, True, False)
    for _ in range(2):
        assert ids(report) == [other.id]
        assert [session["id"] for session in json.loads(run("--all", "--json").out)["sessions"]] == [other.id]
    kept = b"".join(path.read_bytes() for own in ("data", "cache") for path in home.glob(f"{own}/*/*"))
    assert b"hush" not in kept
    assert zlib.crc32(b"secret-7").to_bytes(4) not in kept
    assert secret.path.exists()


@pytest.mark.parametrize(("answer", "status", "left"), [(b"y\n", 0, 0), (b"n\n", 1, 2), (b"", 1, 2)])
def test_it_asks_first(sessions, run, report, answer, status, left):
    assert (run("forget", "--all", stdin=answer).status, len(ids(report))) == (status, left)


def test_a_session_that_was_never_synced_can_be_forgotten(claude, run, report):
    assert (run("forget", claude().call().id, "--yes").status, ids(report)) == (0, [])


def test_one_that_is_used_again_is_watched_but_not_kept(claude, run, report):
    writer = claude(at=time.time() - 60).call()
    run("forget", "--all", "--yes")
    writer.call(after=90)
    assert json.loads(run("--json").out)["sessions"][0]["calls"] == 2
    assert (ids(report), History(history_path()).manifests(0)) == ([], {})


def test_a_path_still_shows_it_and_a_new_history_takes_it_again(sessions, run, report):
    run("forget", "--all", "--yes")
    assert ids(report) == []
    assert len(report("--all", sessions[0].home)["sessions"]) == 2
    assert ids(report) == []
    os.unlink(history_path())
    assert len(ids(report)) == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "say what to forget"),
        (["--all", "--project", "api"], "say what to forget"),
        (["nope"], "or session id"),
        ([""], "or session id"),
        (["--project", "nope"], "There are: api, hush-project"),
        (["--before", "soon"], "--before: expected"),
    ],
)
def test_a_mistake_removes_nothing(sessions, run, report, arguments, said):
    status, _, err = run("forget", *arguments, "--yes")
    assert (status, said in err, len(ids(report))) == (2, True, 2)


@pytest.mark.parametrize("is_used_again", [False, True])
def test_a_subagent_that_was_forgotten_as_a_session_stays_forgotten(home, report, is_used_again):
    pi = Pi(home)
    child = pi.call(10_000).subagent("scout").call(30_000)
    assert History(history_path()).forget([f"pi:{child.id}"], 0, child.at + 1)
    if is_used_again:
        child.call(after=60)
    assert [report()["totals"]["calls"] for _ in range(2)] == [1, 1]
    assert History(history_path()).keys() == {f"pi:{pi.id}"}
    os.remove(history_path())
    assert report()["totals"]["calls"] == 2 + is_used_again


@pytest.mark.parametrize("has_others", [False, True])
@pytest.mark.parametrize("command", ["report", "report --full", "report --by day", "report --csv", "why"])
def test_one_that_is_used_again_is_said_to_be_left_out(claude, run, command, has_others):
    def is_said():
        _, out, err = run(*command.split())
        return "1 session that you forgot and then used again." in " ".join((out + err).split())

    writer = claude(at=time.time() - 60).call()
    child = writer.subagent("scout").call()
    claude("over", at=time.time() - 60).call()
    run("forget", "--all", "--yes")
    if has_others:
        claude("other", at=time.time() - 60).calls(3)
    assert not is_said()
    writer.call(after=90), child.call(after=90)
    assert is_said()


@pytest.mark.parametrize("command", ["report", "why"])
def test_json_counts_those_used_again_in_the_period(claude, run, set_clock, command):
    def count(*flags):
        return json.loads(run(command, "--json", *flags).out)["forgotten_in_use"]

    writer = claude(at=time.time() - 60).call()
    run("forget", "--all", "--yes")
    writer.call(after=90)
    other = claude("other", at=time.time() - 60).call()
    set_clock(time.time() + 3 * 86_400)
    assert [count(), count("--since", "1d"), count("--until", "2026-01-01", "--all"), count(other.id)] == [
        1,
        0,
        0,
        0,
    ]


def test_a_date_spares_a_transcript_that_is_still_empty(claude, run, report):
    writer = claude().title("not begun")
    writer.path.write_bytes(b"")
    assert "nothing to forget" in run("forget", "--before", "2020-01-01", "--yes").out
    writer.calls(3)
    assert ids(report) == [writer.id]


def test_a_date_removes_plan_readings_though_no_session_matches(run):
    readings = [PlanReading("claude", 300, 0.5, at + 3_600, at) for at in (START, START + 5 * 86_400)]
    History(history_path()).add([], readings)
    assert "Plan readings of that time go too" in run("forget", "--before", "2026-12-03", "--yes").out
    assert History(history_path()).readings(0) == readings[1:]
    assert "nothing to forget" in run("forget", "--before", "2026-12-03", "--yes").out
