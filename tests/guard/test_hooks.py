"""What the hooks hold, stop and let through."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from random import Random

import pytest

from ctxwatch.engine.session_engine import SessionEngine
from ctxwatch.guard import decision as guard
from ctxwatch.guard import hook as full_check
from ctxwatch.guard.headroom import has_headroom
from ctxwatch.system.folders import history_path
from tests.builders import PROGRAM, Claude
from tests.guard.client import NOTIFICATION, given_by


@pytest.fixture
def later(monkeypatch):
    def by(seconds):
        for name in ("time", "monotonic"):
            clock = getattr(time, name)
            monkeypatch.setattr(time, name, lambda clock=clock: clock() + seconds)

    return by


@pytest.fixture
def headless(monkeypatch):
    return lambda: monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")


class TestARun:
    def test_stops_at_its_budget_in_every_thread_with_one_alert(self, session, hook, alerts):
        sent, writer = alerts("run = 5"), session().title("Upgrade").spend(2)
        subagent = writer.subagent("a").spend(2)
        assert hook(writer) is None
        subagent.spend(1)
        for told in (hook(writer), hook(writer)):
            assert "$5.29 in the 4m since you last typed" in told
            assert "the budget for a run is $5. Its subagents may be unfinished" in told
            assert told.endswith("Type anything to go on.")
        (alert,) = sent()
        assert alert.startswith(f"ctxwatch: The guard stopped session {writer.id} (api): $5.29")

    def test_stops_at_the_tenth_failure(self, session, hook):
        writer = session()
        assert [hook(writer.fails(1)) for _ in range(9)] == [None] * 9
        assert "`npm test` failed 10 times" in hook(writer.fails(1))

    def test_waits_for_a_tenth_failure_that_is_not_written_yet(self, session, hook, monkeypatch):
        writer = session().fails(8)
        assert hook(writer) is None
        monkeypatch.setattr(time, "sleep", lambda _: writer.fails(1))
        assert "failed 10 times" in hook(writer.fails(1))

    @pytest.mark.parametrize(("rule", "act"), [("run", Claude.spend), ("repeats", Claude.fails)])
    def test_alerts_again_at_a_raised_limit(self, session, hook, alerts, run, rule, act):
        sent, writer = alerts(f"{rule} = 5"), session().spend(1)
        assert hook(act(writer, 6))
        alerts(f"{rule} = 8")
        assert hook(act(writer, 3))
        assert len(sent(2)) == len(json.loads(run("guard", "--json").out)["receipts"]) == 2

    def test_leads_the_tmux_line_though_another_session_has_advice(self, claude, session, hook, run):
        claude("long", at=time.time() - 1_700).calls(165).title("long")
        assert hook(session().spend(26).run_by("idle"))
        stopped, other = run("--line").out.split(" · ")
        assert ("stopped by the guard" in stopped, "long in the tail" in other) == (True, True)

    def test_shows_as_stopped_until_a_person_types(self, session, hook, run):
        def shown():
            return [
                run(command, stdin=given_by(writer)).out for command in ("--once", "--line", "statusline")
            ]

        writer = session().spend(26).run_by("idle")
        shown()
        assert hook(writer)
        assert all("stopped" in text.lower() for text in shown())
        assert json.loads(run("--json").out)["sessions"][0]["run"]["stopped_by"] == "run"
        writer.at = time.time()
        writer.prompt(after=0)
        assert not any("stopped" in text.lower() for text in shown())

    def test_shows_as_stopped_when_its_last_thread_stops_much_later(self, session, hook, run, later):
        (writer := session()).subagent("a").spend(26)
        assert hook(writer)
        later(300)
        writer.at = time.time() - 20
        assert hook(writer.spend(1))
        assert json.loads(run("--json").out)["sessions"][0]["run"]["stopped_by"] == "run"

    def test_once_stopped_is_no_runaway_even_if_its_client_is_unknown(self, session, hook, run):
        assert hook(session(ago=15).spend(26))
        shown = run("--once").out
        assert "STOPPED" in shown
        assert "runaway" not in shown.lower()

    def test_is_not_stopped_for_its_pace(self, session, hook):
        writer = session().spend(20).prompt().spend(20)
        assert (writer.seen().advice.breach.rule, hook(writer)) == ("pace", None)

    def test_goes_on_once_a_person_types(self, session, hook):
        writer = session().spend(26)
        assert hook(writer)
        assert hook(writer, "Carry on.") is None
        assert hook(writer.prompt("Carry on.").spend(1)) is None

    def test_goes_on_once_the_budget_is_raised(self, session, hook, configure):
        assert hook(writer := session().spend(26))
        configure("[projects.api]\nrun = 30")
        assert hook(writer) is None

    @pytest.mark.parametrize("prompt", [NOTIFICATION, "Check the build."])
    def test_once_stopped_is_woken_only_by_a_prompt_sent_twice(self, session, hook, later, prompt):
        writer = session().use("CronCreate", prompt="Check the build.")
        assert hook(writer, prompt) is None
        assert "kept it from starting again by itself" in hook(writer.spend(26), prompt)
        later(21)
        assert hook(writer, prompt)
        assert hook(writer, prompt) is None

    def test_is_exempt_in_a_job_that_says_so(self, session, hook, monkeypatch):
        monkeypatch.setenv("CTXWATCH_GUARD", "off")
        assert hook(session().spend(26)) is None

    def test_is_stopped_by_twenty_hooks_alike_with_one_alert(self, session, alerts, home, last_fault):
        sent, given = alerts(), home / "given.json"
        given.write_bytes(given_by(session().spend(26)))
        command = f"{PROGRAM} guard --hook <{given}"
        hooks = [subprocess.Popen(command, shell=True, stdout=subprocess.PIPE) for _ in range(20)]
        answers = [json.loads(process.communicate()[0] or "{}").get("continue") for process in hooks]
        assert (answers, len(sent()), last_fault()) == ([False] * 20, 1, None)


class TestAColdPrompt:
    @pytest.fixture
    def cold(self, session):
        return session(ago=4_000).calls(5).call(400_000)

    def test_is_held_with_both_prices_once_for_each_idle_spell(self, cold, hook):
        told, (carry_on, clear) = hook(cold, "Go on."), map(cold.seen(4_000).move, ("continue", "clear"))
        assert f"costs ~${carry_on.cost_usd:.2f}, and /clear ~${clear.cost_usd:.2f}" in told
        assert "Press Enter" in told
        assert f"ctxwatch handoff {cold.id[:8]}" in told
        assert [hook(cold, "Go on."), hook(cold, "Something else.")] == [None, None]
        assert hook(cold.prompt(after=1_000).call(read=0), "Go on.")

    @pytest.mark.parametrize("entry", ["sdk-cli", "sdk-ts", "claude-vscode", ""])
    def test_is_not_held_where_enter_may_not_send_it_again(self, cold, hook, monkeypatch, entry):
        monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", entry)
        assert hook(cold, "Go on.") is None

    @pytest.mark.parametrize("prompt", [NOTIFICATION, "Check the build."])
    def test_nor_if_no_person_sent_it(self, cold, hook, prompt):
        assert hook(cold.use("ScheduleWakeup", prompt="Check the build.").call(), prompt) is None

    @pytest.mark.parametrize("setting", ["cold = 5", "cold = false"])
    def test_nor_below_the_setting(self, cold, hook, configure, setting):
        configure(f"[guard]\n{setting}")
        assert hook(cold, "Go on.") is None

    def test_nor_on_a_warm_cache_or_after_a_compaction(self, session, cold, hook):
        assert hook(session("warm", ago=1_000, ttl="1h").calls(5).call(400_000), "Go on.") is None
        assert hook(cold.compact(), "Go on.") is None

    def test_nor_while_the_agent_is_working(self, cold, hook):
        assert hook(cold.run_by("busy", statusUpdatedAt=cold.at * 1e3), "Go on.") is None
        assert hook(cold.run_by("busy"), "Go on.")

    def test_but_is_if_it_made_the_client_busy_and_the_hook_was_slow(self, cold, hook, later, monkeypatch):
        load = full_check.load_settings
        monkeypatch.setattr(full_check, "load_settings", lambda: later(4) or load())
        assert hook(cold.run_by("busy"), "Go on.")

    def test_nor_in_a_session_with_no_transcript_yet(self, cold, hook):
        cold.path.unlink()
        assert hook(cold, "Go on.") is None


class TestPastTheDay:
    @pytest.fixture
    def sent(self, session, alerts):
        session("earlier", ago=7_200).spend(9)
        return alerts("day = 10\nrun = 8")

    def test_a_session_stops_is_held_once_and_then_has_only_its_run(self, session, hook, sent):
        writer = session().spend(0.5)
        assert hook(writer) is None
        assert "the budget for a day is $10" in hook(writer.spend(0.5))
        assert "Press Enter" in hook(writer, "Go on.")
        assert hook(writer, "Go on.") is None
        assert hook(writer.prompt().spend(7)) is None
        assert "the budget for a run is $8" in hook(writer.spend(1))
        assert "Press Enter" in hook(session("other"), "Begin.")
        assert len(sent(2)) == 2

    def test_a_notification_that_comes_twice_lifts_nothing(self, session, hook, sent):
        writer = session().spend(2)
        assert [bool(hook(writer, NOTIFICATION)) for _ in range(2)] == [True, False]
        assert hook(writer)

    def test_a_prompt_to_a_busy_client_lifts_it_only_after_a_stop(self, session, hook, sent):
        writer = session().spend(2)
        writer.run_by("busy", statusUpdatedAt=writer.at * 1e3)
        assert [bool(hook(writer, prompt)) for prompt in ("Also.", None, "Go on.", None)] == [
            False,
            True,
            False,
            False,
        ]

    def test_a_full_disk_traps_nobody(self, session, hook, sent):
        resource = pytest.importorskip("resource", reason="needs a limit on the size of files")

        def fill():
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

        writer = session().spend(2)
        assert hook(writer)
        for given in (given_by(writer, "Go on."), given_by(writer)):
            assert not subprocess.check_output([PROGRAM, "guard", "--hook"], input=given, preexec_fn=fill)

    def test_headless_prompts_are_turned_away_with_one_alert(self, session, hook, sent, headless, alerts):
        headless()
        session().spend(2)
        for name in ("first", "first", "second"):
            assert "CTXWATCH_GUARD=off" in hook(job := session(name), "Work.")
        (alert,) = sent()
        assert "Raise `day`" in alert
        assert "CTXWATCH_GUARD=off" in alert
        alerts("day = 20")
        assert hook(job, "Work.") is None


class TestAFault:
    @pytest.mark.parametrize(
        "given", [b"", b"\xff{", b"[]", b'{"hook_event_name": "PostToolBatch", "transcript_path": 3}']
    )
    def test_in_the_input_prints_nothing_and_shows_in_doctor(self, run, given):
        assert run("guard", "--hook", stdin=given) == (0, "", "")
        assert "Its last fault" in run("doctor").out

    def test_in_the_settings_lets_the_work_go_on(self, session, hook, configure, last_fault):
        configure("[guard\n")
        assert hook(session().spend(26), may_fault=True) is None
        assert "config.toml" in last_fault()

    def test_so_does_an_unknown_price(self, session, hook, last_fault):
        assert hook(session(model="mystery-1").spend(26), may_fault=True) is None
        assert "mystery-1" in last_fault()

    def test_and_a_job_with_no_transcript(self, session, hook, last_fault):
        (writer := session()).path.unlink()
        assert hook(writer, may_fault=True) is None
        assert "--no-session-persistence" in last_fault()

    def test_in_the_history_leaves_the_rules_that_need_only_the_transcript(
        self, session, hook, report, last_fault
    ):
        dear, looping, modest = session().spend(26), session("two").fails(10), session("three").spend(1)
        report()
        with open(history_path(), "r+b") as file:
            file.write(b"not a database")
        assert "the budget for a run" in hook(dear, may_fault=True)
        assert "failed 10 times" in hook(looping, may_fault=True)
        assert hook(modest, may_fault=True) is None
        assert "history.db" in last_fault()

    def test_a_prompt_is_not_held_if_that_cannot_be_remembered(self, session, hook, home):
        (home / "state").write_text("a file where the folder should be")
        assert hook(session(ago=4_000).calls(5).call(400_000), "Go on.") is None

    def test_a_locked_store_is_not_waited_for(self, session, hook, report, monkeypatch):
        writer, waits, connect = session().spend(1), [], sqlite3.connect
        report()
        with closing(connect(history_path(), isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            monkeypatch.setattr(
                sqlite3, "connect", lambda *a, **k: waits.append(k.get("timeout")) or connect(*a, **k)
            )
            assert hook(writer.spend(26))
        assert set(waits) == {0}


class TestOnACrowdedMachine:
    @pytest.fixture(autouse=True)
    def no_time_to_read(self, monkeypatch):
        monkeypatch.setattr(guard, "_READING_SECONDS", 0)
        monkeypatch.setattr("ctxwatch.engine.session_engine.SLICE_SECONDS", 0)

    @pytest.fixture
    def long(self, session):
        writer = session()
        for _ in range(10):
            writer.prompt("long " * 20_000)
        return writer.spend(26)

    def test_a_hook_still_reads_a_little_and_stops_a_run(self, session, hook):
        assert hook(session().spend(26))

    def test_a_long_first_read_goes_on_in_later_hooks(self, long, hook, last_fault):
        assert hook(long, may_fault=True) is None
        assert "too long to read in time" in last_fault()
        assert any(hook(long, may_fault=True) for _ in range(5))

    def test_an_overtaken_hook_takes_up_the_others_progress_and_agrees(self, long, hook, monkeypatch):
        save = SessionEngine.save

        def overtaken(slow):
            monkeypatch.setattr(SessionEngine, "save", save)
            assert subprocess.check_output([PROGRAM, "--json", long.path])
            save(slow)

        monkeypatch.setattr(SessionEngine, "save", overtaken)
        assert hook(long)

    @pytest.mark.parametrize(("seconds", "is_fault"), [(0, False), (5, True)], ids=["by Esc", "timed out"])
    def test_a_hook_that_is_ended_is_a_fault_if_it_timed_out(
        self, session, run, later, monkeypatch, last_fault, seconds, is_fault
    ):
        monkeypatch.setattr(full_check, "check", lambda *_: later(seconds) or sys.exit(128 + signal.SIGTERM))
        with pytest.raises(SystemExit):
            run("guard", "--hook", stdin=given_by(session()))
        assert ("too long" in (last_fault() or "")) == is_fault


@pytest.mark.usefixtures("kernel_clock")
class TestHeadroom:
    def test_spares_the_full_check_in_a_cheap_run(self, session, hook, lines_decoded):
        hook(writer := session().spend(1))
        lines_decoded.clear()
        writer.subagent("new").spend(1)
        assert (hook(writer.spend(1)), lines_decoded) == (None, [])

    @pytest.mark.parametrize("seed", range(4))
    def test_never_lets_a_run_pass_its_budget(self, session, hook, seed):
        dice, writer = Random(seed), session(ago=3_000, ttl="1h").call()
        threads = [writer]
        while not hook(writer):
            assert writer.seen(3_000).run.cost_usd < 25
            if dice.random() < 0.2:
                threads.append(writer.subagent(str(len(threads))))
            thread = dice.choice(threads)
            thread.model = dice.choice([thread.model] * 5 + ["claude-opus-4-1"])
            speed = {"speed": "fast"} if dice.random() < 0.2 else {}
            thread.call(dice.randrange(90_000), output=dice.randrange(20_000), usage=speed)
        assert writer.seen(3_000).run.cost_usd >= 25

    def test_ends_when_the_settings_change_or_time_passes(self, session, hook, configure, later):
        hook(writer := session().spend(2))
        assert has_headroom(str(writer.path))
        later(121)
        assert not has_headroom(str(writer.path))
        hook(writer)
        configure("[guard]\nrun = 1")
        assert hook(writer)
