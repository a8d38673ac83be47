"""The `plan` rule, which keeps the last part of a subscription's window for the person."""

import json
import time

import pytest

from tests.guard.client import NOTIFICATION


@pytest.fixture(autouse=True)
def reserve(configure):
    configure("[guard]\nplan = 90")


@pytest.fixture
def read(run):
    """Run the status line with the plan's use, which dates from the session's last reply."""
    began_at = time.time()

    def give(writer, five_hour, week=10, resets_in=3_600):
        limits = {
            "five_hour": {"used_percentage": five_hour, "resets_at": began_at + resets_in},
            "seven_day": {"used_percentage": week, "resets_at": began_at + 200_000},
        }
        given = {"transcript_path": str(writer.path), "rate_limits": limits}
        return run("statusline", stdin=json.dumps(given).encode()).out

    return give


def type_now(writer):
    return writer.prompt(after=time.time() - writer.at + 1)


def test_it_is_off_by_default(session, hook, read, configure):
    configure("")
    read(writer := session().spend(1), 99)
    assert hook(writer) is None


@pytest.mark.parametrize(
    ("five_hour", "week", "named"), [(90, 10, "5h window is 90%"), (5, 93, "7d window is 93%")]
)
def test_a_run_stops_at_the_limit_in_any_window(session, hook, read, five_hour, week, named):
    read(writer := session().spend(1), min(five_hour, 89), min(week, 89))
    assert hook(writer) is None
    read(writer.spend(1), five_hour, week)
    told = hook(writer)
    assert named in told
    assert "Type anything" in told
    assert hook(writer, NOTIFICATION)


def test_a_reading_in_one_session_stops_the_others_of_that_login_alone(session, hook, read, home):
    other = session("other").spend(1)
    read(session().spend(1), 95)
    assert hook(other)
    elsewhere = home / "work" / "projects" / "app" / other.path.name
    elsewhere.parent.mkdir(parents=True)
    other.path = other.path.rename(elsewhere)
    assert hook(other) is None


def test_a_stale_reading_stops_nothing(session, hook, read):
    read(session("old", ago=2_000).spend(1), 95)
    assert hook(session().spend(1)) is None


def test_nor_does_one_whose_window_has_reset(session, hook, read):
    read(writer := session().spend(1), 95, resets_in=-5)
    assert hook(writer) is None


def test_typing_lets_that_session_go_on_in_that_window_only(session, hook, read):
    writer, other = session(ago=100).spend(1), session("other", ago=50).spend(1)
    read(other, 91)
    assert hook(writer)
    assert hook(writer, "Go on.") is None
    assert hook(type_now(writer).spend(1)) is None
    assert hook(other)
    read(writer, 97, week=90)
    assert "7d window" in hook(writer)


def test_and_until_the_window_resets(session, hook, read, set_clock):
    read(writer := session().spend(1), 91, resets_in=60)
    assert hook(writer)
    assert hook(type_now(writer).spend(1)) is None
    set_clock(time.time() + 9_000)
    read(writer.call(after=8_900), 92, resets_in=18_060)
    assert hook(writer)


def test_headless_prompts_are_refused_with_one_alert(session, hook, read, alerts, monkeypatch, run):
    sent = alerts("plan = 90")
    read(session().spend(1), 92)
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    for name in ("first", "second"):
        assert "Raise `plan`" in hook(session(name), "Work.")
    (alert,) = sent()
    assert "is refusing headless prompts. Your plan's 5h window is 92% used" in alert
    (receipt,) = json.loads(run("guard", "--json").out)["receipts"]
    assert (receipt["limit"], receipt["plan_windows"][0]["used"]) == (90, 0.92)


def test_an_agent_that_cannot_be_stopped_is_flagged(codex, run):
    use = {"primary": {"used_percent": 94, "window_minutes": 300, "resets_at": time.time() + 999}}
    writer = codex(at=time.time() - 30).event("task_started").event("user_message", message="Port it.")
    writer.call(rate_limits=use)
    (shown,) = json.loads(run("--once", "--json").out)["sessions"]
    assert shown["runaway_rule"] == "plan"
    assert shown["advice"].startswith("It is using your plan's reserve. To keep the rest for yourself, Esc")
    assert "5h 94%" in run("--once").out
    assert json.loads(run("guard", "--json").out)["runs_alerted_only"]["count"] == 1


def test_the_trial_stops_a_session_once_in_a_window_and_says_what_had_readings(session, read, run):
    session("unread", ago=9_000).spend(1)
    read(writer := session().spend(1), 80)
    read(writer.spend(1), 90)
    read(writer.spend(3).prompt().spend(1), 96)
    (stop,) = json.loads(run("guard", "--json").out)["stops"]
    assert (stop["rule"], round(stop["past_usd"])) == ("plan", 3)
    assert "2 of 3 runs had one" in " ".join(run("guard").out.split())


@pytest.mark.parametrize("value", ["0", "0.9", "101", "true", '"most"'])
def test_a_limit_that_is_no_percentage_is_refused(run, configure, value):
    configure(f"[guard]\nplan = {value}")
    outcome = run("guard")
    assert outcome.status == 2
    assert "percentage" in outcome.err


def test_typing_lets_it_go_on_after_the_clock_has_stepped_back(session, hook, read, set_clock):
    read(writer := session(ago=20).spend(1), 91)
    assert hook(writer)
    writer.at -= 600
    set_clock(writer.prompt().spend(1).at + 1)
    read(writer, 92)
    assert hook(writer) is None
