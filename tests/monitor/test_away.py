"""What the monitor and `--once` say of the sessions that ended while their user was away."""

import json
import os
from datetime import datetime

import pytest

from ctxwatch.engine.feed import Feed
from ctxwatch.monitor.text import away
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Intervention
from ctxwatch.store.cache import Cache
from ctxwatch.store.guard_log import GuardLog
from ctxwatch.store.store import Store
from ctxwatch.system.folders import cache_folder, history_path, state_folder
from ctxwatch.widgets.app import MonitorApp
from tests.builders import PRESENT, engine_on, snapshot_of
from tests.monitor.test_attention import plain, screen_of
from tests.monitor.test_monitor import Monitor, _quick_ticks, asynchronous  # noqa: F401

HOUR = 3_600
NIGHT = PRESENT - 14 * HOUR  # before midnight


def typed_at(writer):
    return datetime.fromisoformat(
        json.loads(writer.path.read_text().splitlines()[0])["timestamp"]
    ).timestamp()


def stop(writer):
    made = Intervention(
        "stopped", "run", writer.at, f"claude:{writer.id}", typed_at(writer), 1.0, 1.0, limit=1
    )
    GuardLog(state_folder()).add_stop(made)
    return writer


def fail(writer):
    error = {"model": "<synthetic>", "content": [{"type": "text", "text": "API Error: 529"}]}
    return writer.line("assistant", 1, isApiErrorMessage=True, message=error)


def morning_engine():
    engine = engine_on(store=Store(Cache(cache_folder()), guard=GuardLog(state_folder())), since=2 * HOUR)
    engine.recall_outcomes()
    return engine


def news(engine=None, now=PRESENT):
    outcomes = snapshot_of(engine or morning_engine(), now).outcomes
    return {outcome.title: outcome.kind for outcome in outcomes if outcome.is_news}


class Morning(Monitor):
    def __init__(self):
        self.now, self.bells, self.toasts = PRESENT, 0, []
        MonitorApp.__init__(self, Feed(morning_engine(), clock=lambda: self.now), Settings())


@pytest.fixture
def job(claude):
    return lambda name, at=NIGHT, **fields: claude(name, at=at, **fields).prompt(name)


@pytest.fixture
def night(job):
    job("fine").says("All forty tests pass.").close()
    job("curious").says("Shall I drop the column?").close()
    job("killed").use("Bash", command="make").close()
    fail(job("refused")).close()
    return stop(job("costly").spend(1)).close()


def test_once_tells_what_happened_and_how_to_resume(night, run):
    out = run("--once").out
    assert "While you were away: 1 stopped · 1 failed · 1 asked · 1 unfinished · 1 finished" in out
    assert f"claude --resume {night.id}" in " ".join(out.replace("\\\n", " ").split())
    assert "No live sessions" not in out
    shown = json.loads(run("--json").out)
    wanted = {session["title"]: session["wants"]["kind"] for session in shown["sessions"]}
    assert wanted == {"costly": "stopped", "curious": "asks"}
    jobs = {each["title"]: each for each in shown["away"]}
    assert (jobs["refused"]["words"], jobs["costly"]["stopped_by"]) == ("API Error: 529", "run")
    assert jobs["costly"]["cost_usd"] == pytest.approx(1.14, abs=0.001)


def test_a_stopped_job_does_not_read_like_the_one_that_succeeded(job):
    job("fine", PRESENT - 600).says("It works now.").close()
    stop(job("costly", PRESENT - 600).spend(1)).close()
    shown = screen_of(snapshot_of(morning_engine(), PRESENT), 60, 40)
    assert [line.split()[-3] for line in shown.splitlines() if " · api" in line] == ["STOPPED", "closed"]


def test_it_is_kept_for_a_day(night):
    engine = morning_engine()
    assert len(snapshot_of(engine, NIGHT + 23 * HOUR).sessions) == 2
    later = snapshot_of(engine, NIGHT + 25 * HOUR)
    assert (later.sessions, later.outcomes) == ((), ())


def test_last_words_never_reach_the_history(night, run, home):
    assert "drop the column" in run("--once").out
    stored = [path.read_bytes() for path in (home / history_path()).parent.iterdir()]
    assert stored
    assert not any(b"drop the column" in data for data in stored)


def test_only_what_needs_a_visit_stays_open_and_nothing_is_read_twice(night, lines_decoded):
    snapshot_of(engine := morning_engine(), PRESENT)
    assert len(engine.sources.readers) == 3
    engine.save()
    lines_decoded.clear()
    assert len(news()) == 5
    assert lines_decoded == []


def test_the_tmux_line_reads_none_of_it(night, run):
    assert run("--line").out == "no live sessions\n"


def test_transcripts_that_a_report_read_without_their_words_still_tell(night, run):
    run("report")
    assert news()["curious"] == "asked"


def test_a_question_that_was_typed_over_is_answered(job):
    job("quit").says("Shall I commit?").prompt("<command-name>/exit</command-name>").close()
    current = snapshot_of(morning_engine(), PRESENT)
    assert (current.sessions, current.outcomes) == ((), ())


def test_a_question_that_was_cleared_is_answered(job, claude):
    asking = job("asking").says("Shall I commit?").close()
    claude("next", at=asking.at).prompt("<command-name>/clear</command-name>", after=0)
    current = snapshot_of(morning_engine(), NIGHT + HOUR)
    assert ([session.want for session in current.sessions], current.outcomes) == ([None], ())


def test_a_forks_cost_leaves_out_what_it_copied(job):
    parent = job("parent", PRESENT - 30 * HOUR).spend(5).says("That is done.")
    fork = parent.fork()
    fork.at = NIGHT
    fork.says("And so is this.").close()
    (outcome,) = snapshot_of(morning_engine(), PRESENT).outcomes
    assert outcome.cost_usd < 0.1


class TestAbsence:
    def test_what_ends_while_you_type_elsewhere_is_no_news(self, job):
        job("early", NIGHT + 60).says("It works now.").close()
        job("late", NIGHT + 2 * HOUR).says("It works now.").close()
        chat = job("chat", NIGHT - 60).says("Here it is.").prompt().says("Here it is.").prompt(after=900)
        chat.says("Here it is.").prompt(after=PRESENT - 60 - chat.at).call().run_by("idle")
        assert news() == {"late": "finished"}

    def test_a_loop_that_resumes_one_session_is_no_person(self, job):
        loop = job("loop", PRESENT - 3 * HOUR).says("It works now.").close()
        for _ in range(17):
            loop.prompt(after=600).says("It works now.").close()
        assert news() == {"loop": "finished"}

    def test_keys_in_any_monitor_count(self, job):
        job("watched", PRESENT - 900).says("It works now.").close()
        other = morning_engine()
        other.visits.note_key(PRESENT - 1_000)
        other.save()
        assert news() == {}


@asynchronous
async def test_the_list_takes_the_line_away_and_opening_a_job_visits_it(night):
    app = Morning()
    async with app.run_test(size=(80, 40)) as pilot:
        await app.shows("While away (press a): 3 to check")
        await pilot.press("j", "a")
        await app.shows("API Error: 529")
        await pilot.press("enter", "r")
        await app.shows("the budget for a run is $1")
        await app.until(lambda: app.clipboard.endswith(night.id))
        await pilot.press("escape", "escape")
        await app.shows("2 to check (a)")
        assert "press a" not in app.text
        assert [entry.session.title for entry in app.session_list.entries] == ["curious"]
        await pilot.press("a", "d", "escape")
        await app.shows("No live sessions")
    current = snapshot_of(morning_engine(), PRESENT)
    assert (current.sessions, away.to_report(current.outcomes)) == ((), [])


@asynchronous
async def test_details_stay_open_though_opening_them_is_the_visit(job):
    stop(job("costly").spend(1)).close()
    app = Morning()
    async with app.run_test(size=(80, 40)) as pilot:
        await app.shows("STOPPED")
        await pilot.press("enter")
        await app.shows("STOPPED", present=False)
        await app.shows("Resume to go on")
        await pilot.press("escape")
        await app.shows("No live sessions")


def test_two_hundred_stopped_jobs_fit_one_screen_and_hide_no_live_session(job, run):
    for number in range(200):
        stop(job(f"job {number}", NIGHT + number, cwd=f"/src/p{number % 7}").spend(0.1)).close()
    assert len(run("--once").out.splitlines()) <= 35
    for count in range(1, 11):
        job(f"live {count}", PRESENT - 60).call().run_by("idle")
        if count >= 8:
            shown = screen_of(current := snapshot_of(morning_engine(), PRESENT), 44, 20)
            assert "200 stopped" in shown
            assert all(f"live {number}" in shown for number in range(1, count + 1))
    for width, height in (44, 17), (60, 37), (160, 48):
        rows = away.list_rows(current.outcomes, width, height)
        assert sum(row.height for row in rows) <= height
        assert plain(line for row in rows for line in away.draw_row(row, width)).count("p6  28 stopped") == 1


def outcomes():
    found = snapshot_of(morning_engine(), PRESENT).outcomes
    return {each.title: (each.kind, round(each.cost_usd), each.is_news) for each in found}


def test_a_script_that_retries_all_night_is_no_person(job):
    loop = job("loop", PRESENT - 8 * HOUR, entrypoint="sdk-cli").spend(20).says("It works now.").close()
    for _ in range(46):
        fail(loop.prompt(after=600)).close()
    job("other", PRESENT - 4 * HOUR).spend(3).says("It works now.").close()
    assert outcomes() == {"loop": ("failed", 20, True), "other": ("finished", 3, True)}


def test_a_first_prompt_in_the_terminal_is_a_person(job):
    for number in range(6):
        job(f"quick {number}", PRESENT - HOUR + number * 590, entrypoint="cli").says("It works now.").close()
    assert news() == {}


def test_a_session_that_was_resumed_by_hand_costs_what_it_spent_since(job):
    writer = job("old", PRESENT - 20 * HOUR, entrypoint="cli").spend(20).says("It works now.").close()
    writer.prompt(after=12 * HOUR).spend(1).says("It works now.").close()
    assert outcomes()["old"][:2] == ("finished", 1)


def test_a_job_whose_retry_dies_is_still_reported(job):
    fail(job("retried", entrypoint="sdk-cli").spend(1)).close().prompt(after=60).close()
    assert outcomes() == {"retried": ("unfinished", 1, True)}


def test_a_stop_that_was_recorded_without_its_limit_names_the_right_one(job):
    writer = job("looping").fails(10).close()
    made = Intervention(
        "stopped", "repeats", writer.at, f"claude:{writer.id}", typed_at(writer), 1, 25, 10, 10
    )
    GuardLog(state_folder()).add_stop(made)
    (outcome,) = snapshot_of(morning_engine(), PRESENT).outcomes
    assert outcome.stop.limit == 10


def test_a_transcript_that_can_no_longer_be_read_holds_nothing_up(night, run, monkeypatch):
    run("report")
    open_file = os.open

    def refuse(path, *rest, **options):
        if str(path) == str(night.path):
            raise PermissionError(13, "Permission denied")
        return open_file(path, *rest, **options)

    monkeypatch.setattr(os, "open", refuse)
    engine = morning_engine()
    snapshots = [engine.poll(PRESENT) for _ in range(20)]
    assert not snapshots[-1].loading
    assert "fine" in [outcome.title for outcome in snapshots[-1].outcomes]


def test_a_job_whose_prompt_was_refused_has_failed_and_says_why(claude):
    blocked = {"ending": {"kind": "blocked_by_hook", "reason": "ctxwatch refused this prompt."}}
    for name, entrypoint in (("job", "sdk-cli"), ("held", "cli")):
        said = f"Blocked by hook.\n\nOriginal prompt: Run the {name}"
        writer = claude(name, at=NIGHT, entrypoint=entrypoint)
        writer.line("system", subtype="informational", content=said, promptSubmitEnding=blocked).close()
    (outcome,) = snapshot_of(morning_engine(), PRESENT).outcomes
    assert (outcome.title, outcome.kind, outcome.resume) == ("Run the job", "failed", ())
    assert away.words(outcome) == "ctxwatch refused this prompt."


def test_a_stop_that_follows_a_step_back_of_the_clock_is_still_reported(job):
    writer = job("costly").spend(1)
    writer.at -= 600
    stop(writer.spend(1)).close()
    assert outcomes()["costly"][0] == "stopped"
