"""A session is shown as unguarded when the evidence says that the guard would not stop it, and only then."""

import json
import os
import time

import pytest

from ctxwatch.economics.alerts import AlertGate
from ctxwatch.monitor.text.alerts import alert_line
from ctxwatch.snapshot import AlertLevels
from ctxwatch.store.guard_log import GuardLog
from ctxwatch.store.store import Store
from ctxwatch.system.folders import cache_file_for, state_folder
from tests.builders import engine_on, snapshot_of


@pytest.fixture
def clock(set_clock, run, kernel_clock):
    """Turn the guard on, and return a function that moves the time on to just after a session's last line."""
    assert run("guard", "--on", "--yes").status == 0

    def after(writer):
        os.utime(writer.path, (writer.at, writer.at))
        set_clock(writer.at + 1, os.environ["TZ"])
        return writer

    return after


@pytest.fixture
def started(claude, clock):
    """Make a session that begins after the guard went on."""
    return lambda name="one", **options: claude(name, at=time.time() + 60, **options).title(name).prompt()


@pytest.fixture
def unguarded(run):
    def reasons():
        shown = [each["unguarded"] for each in json.loads(run("--once", "--json").out)["sessions"]]
        listed = [each["why"] for each in json.loads(run("guard", "--json").out)["unguarded"]]
        assert list(filter(None, shown)) == listed
        return listed

    return reasons


def works(writer, calls=2):
    for number in range(calls):
        writer.use("Bash", command=f"step {number}")
    return writer.call()


def test_tool_calls_with_no_hook_show_everywhere(started, clock, run, unguarded):
    writer = clock(works(started()))
    given = json.dumps({"transcript_path": str(writer.path)}).encode()
    assert unguarded() == ["no hook"]
    assert "1 unguarded" in run("--once").out
    assert "unguarded: no hook runs" in run("--once").out
    assert "unguarded: no hook runs" in run("statusline", stdin=given).out
    assert "unguarded" in run("--line").out
    for command in ("guard", "doctor"):
        assert "On, but 1 session went unguarded" in run(command).out
        assert f"one ({writer.id[:8]})" in run(command).out


def test_a_long_guarded_run_never_shows(started, clock, hook, unguarded):
    writer = started()
    for number in range(40):  # most of these hooks skip the full check
        hook(clock(writer.use("Bash", took=400 if number == 20 else 1, command=f"step {number}")))
        assert unguarded() == []


def test_hooks_that_stop_running_show_and_clear_when_they_run_again(started, clock, hook, unguarded):
    hook(clock(writer := works(started())))
    clock(works(writer.prompt(after=200)))
    assert unguarded() == ["no hook"]
    hook(writer)
    assert unguarded() == []


def test_work_from_before_the_guard_went_on_is_no_evidence(session, clock, unguarded):
    works(session(ago=200))
    assert unguarded() == []


def test_nor_is_a_session_that_used_no_tool(started, clock, unguarded):
    clock(started().says("Hello.").prompt().says("Bye."))
    assert unguarded() == []


def test_nor_are_the_calls_that_a_fork_copied(started, clock, hook, unguarded):
    hook(clock(writer := works(started())))
    writer.fork()
    assert unguarded() == []


def test_nor_one_that_was_exempted(started, clock, hook, unguarded, monkeypatch):
    monkeypatch.setenv("CTXWATCH_GUARD", "off")
    hook(clock(works(started())))
    assert unguarded() == []


def test_nor_one_whose_hooks_leave_only_their_headroom(started, clock, run, unguarded):
    writer = clock(works(started()))
    run("report")
    with open(path := cache_file_for(str(writer.path), "headroom"), "w"):
        os.utime(path, (writer.at, writer.at))
    assert unguarded() == []


def test_nor_any_with_the_guard_off(started, clock, run, unguarded):
    run("guard", "--off", "--yes")
    clock(works(started()))
    assert unguarded() == []


@pytest.mark.parametrize(("rules", "expected"), [("", ["no price"]), ("run = false", [])])
def test_a_model_with_no_price_shows_while_there_is_a_budget(
    started, clock, hook, configure, unguarded, rules, expected
):
    configure(f"[guard]\n{rules}")
    hook(clock(works(started(model="mystery-1"))), may_fault=True)
    assert unguarded() == expected


def test_it_still_shows_after_the_settings_are_saved_again(started, clock, unguarded, home):
    writer = clock(works(started()))
    os.utime(home / "claude" / "settings.json", (writer.at + 1, writer.at + 1))
    assert unguarded() == ["no hook"]


def test_a_step_of_the_clock_is_no_evidence(started, clock, hook, unguarded):
    writer = started().prompt(after=3_000)
    hook(clock(works(writer, calls=4)))
    writer.at -= 600
    hook(clock(works(writer.prompt())))
    assert unguarded() == []


def test_nor_is_a_fork_of_a_forgotten_session(started, clock, hook, run, unguarded):
    hook(clock(writer := works(started())))
    writer.close().fork().says("Hello.")
    run("report")
    assert run("forget", writer.id, "--yes").status == 0
    assert unguarded() == []


def test_it_is_still_told_in_the_morning(started, clock, set_clock, run):
    writer = clock(works(started()).says("It works now.").close())
    set_clock(writer.at + 8 * 3_600, os.environ["TZ"])
    assert "While you were away: 1 finished · 1 unguarded" in run("--once").out


@pytest.mark.parametrize(
    ("case", "told"),
    [
        ("guarded", "The guard stops it there."),
        ("unguarded", "It is unguarded, so"),
        ("off", "The guard is off, so"),
    ],
)
def test_the_alert_for_a_runaway_says_whether_it_will_stop(started, clock, hook, run, case, told):
    writer = clock(works(started()))
    if case == "guarded":
        hook(writer)
    if case == "off":
        run("guard", "--off", "--yes")
    engine, gate = engine_on(store=Store(guard=GuardLog(state_folder()))), AlertGate(AlertLevels())
    gate.due(snapshot_of(engine, time.time()), ())
    clock(writer.spend(26))
    snapshot = snapshot_of(engine, time.time())
    (alert,) = (each for each in gate.due(snapshot, ()) if each.kind == "runaway")
    assert told in alert_line(alert, snapshot)


def test_the_alert_for_a_loop_on_a_model_with_no_price_says_that_it_will_stop(started, clock, hook):
    hook(clock(writer := works(started(model="mystery-1"))), may_fault=True)
    engine, gate = engine_on(store=Store(guard=GuardLog(state_folder()))), AlertGate(AlertLevels())
    gate.due(snapshot_of(engine, time.time()), ())
    clock(writer.fails(10))
    snapshot = snapshot_of(engine, time.time())
    (alert,) = (each for each in gate.due(snapshot, ()) if each.kind == "runaway")
    assert alert.about.unguarded == "no price"
    assert "The guard stops it there." in alert_line(alert, snapshot)
