"""What a run is, and when it is a runaway."""

import json
import math

import pytest
from pytest import approx

from ctxwatch.agents.claude.decoder import ClaudeDecoder
from ctxwatch.agents.cursor import Stamp
from ctxwatch.rules.registry import RULE_NAMED
from tests.agents.writers import Gemini, OpenCode, OpenCode1, Pi
from tests.builders import iso, look
from tests.guard.client import NOTIFICATION

TEAMMATE = '<teammate-message teammate_id="b">Done.</teammate-message>'
PEER = '<cross-session-message from="api">Done.</cross-session-message>'
BANNER = "Another Claude session sent a message:\n"
HEARTBEAT = "<heartbeat>\n<instructions>Check the queue.</instructions>\n</heartbeat>"


class TestARun:
    def test_holds_all_that_followed_the_last_prompt_with_its_subagents(self, claude):
        writer = claude().prompt().spend(3)
        earlier = writer.subagent("early").spend(1)
        began_at = writer.prompt(after=60).at
        earlier.at = writer.spend(2).at
        earlier.spend(4)
        writer.subagent("late").spend(1)
        run = writer.seen(60).run
        assert (run.began_at, run.calls, run.cost_usd) == (began_at, 3, approx(7.17, abs=0.01))

    @pytest.mark.parametrize(
        "arrives",
        [
            lambda writer: writer.prompt(NOTIFICATION),
            lambda writer: writer.prompt('<teammate-message teammate_id="b">Done.</teammate-message>'),
            lambda writer: writer.prompt("Stop hook feedback:\nRun the tests.", isMeta=True),
            lambda writer: writer.prompt("[Request interrupted by user]"),
            lambda writer: writer.wake(60),
            lambda writer: writer.compact(),
        ],
        ids=["notification", "teammate", "stop hook", "interruption", "wake-up", "compaction"],
    )
    def test_goes_on_past_what_no_person_typed(self, claude, arrives):
        assert arrives(claude().prompt().calls(2)).call().seen().run.calls == 3

    @pytest.mark.parametrize(
        ("mode", "text", "calls"),
        [("prompt", "Use pnpm.", 1), ("task-notification", NOTIFICATION, 3), ("prompt", PEER, 3)],
    )
    def test_ends_at_a_prompt_typed_while_the_agent_works(self, claude, mode, text, calls):
        queued = {"type": "queued_command", "commandMode": mode, "prompt": text}
        assert (
            claude().prompt().calls(2).line("attachment", 1, attachment=queued).call().seen().run.calls
            == calls
        )

    @pytest.mark.parametrize(
        ("after", "fields", "calls"),
        [(3, {}, 3), (60, {"scheduledFireId": "a"}, 3), (3, {"origin": {"kind": "human"}}, 1), (60, {}, 1)],
    )
    def test_goes_on_past_a_scheduled_command_that_slow_hooks_delayed(self, claude, after, fields, calls):
        writer = claude().prompt().calls(2).line("system", 60, subtype="scheduled_task_fire")
        assert (
            writer.prompt("<command-name>/tick</command-name>", after, **fields).call().seen().run.calls
            == calls
        )

    @pytest.mark.parametrize(("text", "calls"), [("Check the build.", 3), ("Go on.", 1)])
    def test_ends_at_other_text_typed_just_after_a_firing(self, claude, text, calls):
        writer = claude().prompt().calls(2)
        writer.line("system", 60, subtype="scheduled_task_fire", prompt="Check the build.")
        assert writer.prompt(text, after=5).call().seen().run.calls == calls

    def test_goes_on_past_its_own_prompt_written_again(self, claude):
        lines = (writer := claude().prompt().calls(2)).path.read_bytes()
        assert writer.compact().raw(lines).call().seen().run.calls == 3

    @pytest.mark.parametrize(("typed", "calls"), [("", 3), ("Go on.", 1)])
    def test_ends_at_text_typed_behind_an_editors_note(self, claude, typed, calls):
        text = f"<ide_opened_file>a.py</ide_opened_file>\n<system-reminder>b</system-reminder>\n{typed}"
        assert claude().prompt().calls(2).prompt(text).call().seen().run.calls == calls

    def test_leaves_out_the_calls_that_a_fork_copied(self, claude):
        fork = claude().prompt().spend(30).fork().call()
        shown = {session.id: session.run for session in look(fork.home).sessions}
        assert (shown[fork.id].calls, shown[fork.id].breach) == (1, None)

    def test_has_no_cost_if_its_model_has_no_price(self, claude):
        run = claude(model="mystery-1").prompt().spend(30).seen().run
        assert (run.calls, run.cost_usd, run.breach) == (1, None, None)

    def test_is_in_the_json_as_it_stood_at_any_time(self, claude, run):
        writer = claude().prompt()
        began_at, then = writer.at, writer.fails(3).at
        writer.fails(200).prompt().call()
        (session,) = json.loads(run("--json", "--all", "--at", iso(then)).out)["sessions"]
        assert session["run"].items() >= {"calls": 3, "repeats": 3, "cost_usd": session["cost_usd"]}.items()
        assert session["run"]["began_at"][:19] == iso(began_at)[:19]


class TestTheSender:
    @pytest.mark.parametrize(
        ("text", "fields"),
        [
            (BANNER + TEAMMATE + "\n\nHow to treat it.", {}),
            (BANNER + PEER, {"isMeta": True, "origin": {"kind": "peer"}}),
            (PEER, {}),
        ],
    )
    def test_can_be_another_agent(self, session, hook, configure, text, fields):
        configure("[guard]\nrun = 1")
        writer = session().spend(2)
        assert hook(writer, text)
        assert writer.prompt(text, **fields).call().seen().run.calls == 2
        last = list(decoded(writer, with_items=True).calls)[-1]
        assert (last.opens, last.words) == ("agent", "Done.")

    @pytest.mark.parametrize("text", [f"Why this?\n{BANNER}{TEAMMATE}", f"See {PEER}", f"{BANNER}Why?"])
    def test_is_a_person_who_quotes_an_envelope(self, session, hook, configure, text):
        configure("[guard]\nrun = 1")
        writer = session().spend(2)
        assert hook(writer, text) is None
        assert writer.prompt(text).call().seen().run.calls == 1

    @pytest.mark.parametrize(
        ("first", "title"),
        [
            (BANNER + TEAMMATE, "Go on."),
            ("<command-name>/clear</command-name>", "Go on."),
            ("<ide_opened_file>a.py</ide_opened_file> Tidy up", "Tidy up"),
            (
                "<command-message>fix</command-message><command-name>/fix</command-name>"
                "<command-args>47</command-args>",
                "/fix 47",
            ),
        ],
    )
    def test_gives_the_title_only_if_a_person(self, claude, first, title):
        assert claude().prompt(first).prompt().call().seen().title == title

    @pytest.mark.parametrize(
        ("text", "calls"),
        [
            (HEARTBEAT, 3),
            ("<codex_delegation><input>Go on.</input></codex_delegation>", 3),
            (f"What is {HEARTBEAT}?", 1),
            (f"# Open files\n## My request:\n{HEARTBEAT}", 1),
        ],
    )
    def test_in_codex(self, codex, text, calls):
        writer = codex().event("user_message", 1, message="Watch it.").calls(2)
        assert writer.event("user_message", 1, message=text).call().seen().run.calls == calls

    def test_in_gemini(self, home):
        assert Gemini(home).prompt().calls(2).prompt("System: Please continue.").call().seen().run.calls == 3


def decoded(writer, with_items):
    cursor = ClaudeDecoder.start(str(writer.path))
    cursor.with_items = with_items
    cursor.read(str(writer.path), Stamp(), math.inf)
    return cursor.ledger


def runs(command, result="done", **options):
    """Make a step of a loop, in which `{}` stands for the number of the round."""
    return lambda writer, n: writer.use("Bash", result.format(n), command=command.format(n), **options)


class TestRepeats:
    @pytest.mark.parametrize(
        ("between", "repeats"),
        [
            (runs("sed -i s/bug{}/fix/ a.py"), 1),
            (lambda writer, n: writer.use("mcp__ide__edit", [{"type": "text", "text": "ok"}], line=n), 1),
            (runs("git checkout HEAD~1", "HEAD is now at {}"), 1),
            (runs("sleep 60"), 1),
            (runs("bash -c 'sleep 60; false'", failed=True), 1),
            (runs("docker compose exec web sh -l -c 'sleep 30; curl web'", failed=True), 1),
            (runs("ssh ci 'sleep 30; make'", failed=True), 1),
            (lambda writer, _: writer.wake(60), 1),
            (lambda writer, _: writer.says("Still pending.").prompt(NOTIFICATION, after=120), 1),
            (lambda writer, _: writer.call(), 12),
            (runs("make {}", failed=True), 12),
            (runs("cat test.log"), 12),
            (runs("grep sleep test.log"), 12),
            (runs("cat big.log", "<persisted-output>\nFull output saved to: /tmp/{}.txt\n\nFAIL"), 12),
            (lambda writer, _: writer.use("Read", file_path="a.py").use("Read", file_path="b.py"), 12),
        ],
    )
    def test_go_on_only_in_a_loop_that_goes_nowhere(self, claude, between, repeats):
        writer = claude().prompt().fails(1)
        for number in range(12):
            between(writer, number).fails(1)
        assert min(writer.seen().run.repeats, 12) == repeats
        bare, full = (decoded(writer, with_items).streaks.lasting() for with_items in (False, True))
        assert bare == full

    def test_are_not_a_wait_for_checks(self, claude):
        assert claude().prompt().fails(12, "sleep 60 && gh pr checks").seen().run.repeats == 1

    @pytest.mark.parametrize(("calls_ago", "repeats"), [(50, 2), (51, 1)])
    def test_remember_fifty_calls(self, claude, calls_ago, repeats):
        writer = claude().prompt().fails(1).use("Read", file_path="a.py")
        for number in range(calls_ago - 2):
            writer.use("Read", file_path=f"{number}.py")
        assert writer.fails(1).use("Read", file_path="a.py").fails(1).seen().run.repeats == repeats

    def test_the_hook_remembers_calls_from_one_check_to_the_next(self, session, hook):
        writer = session(ago=600)
        told = [hook(writer.use("Bash", command="cat test.log").fails(1)) for _ in range(11)]
        assert (any(told[:10]), "`npm test` failed 10 times" in told[10]) == (False, True)

    def test_name_the_call_that_failed_most(self, claude):
        writer = claude().prompt().fails(4).fails(3, "make").fails(2)
        assert (writer.seen().run.repeats, writer.seen().run.failing) == (6, "npm test")

    @pytest.mark.parametrize(
        "ends",
        [
            lambda writer: writer.use("Edit", file_path="a.py"),
            lambda writer: writer.use("Agent", prompt="Mend it."),
            lambda writer: writer.use("Bash", command="npm test"),
            lambda writer: writer.prompt(),
        ],
        ids=["an edit", "a subagent", "a success", "a prompt"],
    )
    def test_start_again_after(self, claude, ends):
        assert ends(claude().prompt().fails(9)).fails(2).seen().run.repeats == 2

    def test_an_edit_that_fails_is_one_too(self, claude):
        writer = claude().prompt()
        for _ in range(3):
            writer.use("Edit", failed=True, file_path="a.py", old_string="x")
        assert writer.seen().run.repeats == 3

    def test_a_new_description_does_not_make_a_new_command(self, claude):
        writer = claude().prompt()
        for number in range(3):
            writer.use("Bash", failed=True, command="npm test", description=f"Try {number}")
        assert writer.seen().run.repeats == 3

    def test_count_for_each_thread_alone(self, claude):
        writer = claude().prompt().call()
        for number in range(4):
            writer.subagent(str(number)).fails(3)
        run = writer.seen(60).run
        assert (run.repeats, run.failures, run.failing_subagents, run.breach) == (3, 12, 4, None)


@pytest.mark.parametrize("kind", [Pi, Gemini, OpenCode1, OpenCode])
def test_every_agent_has_runs_and_repeats(kind, home):
    writer = kind(home).prompt().calls(3).prompt()
    for _ in range(10):
        writer.use("bash", failed=True, command="npm test")
    session = writer.seen()
    assert (session.run.calls, session.run.repeats, session.advice.kind) == (10, 10, "runaway")
    assert writer.use("edit", path="a.py", filePath="a.py", file_path="a.py").seen().run.repeats == 0


@pytest.mark.parametrize("kind", [Pi, Gemini, OpenCode1, OpenCode])
@pytest.mark.parametrize(
    ("tool", "command", "repeats"),
    [("bash", "cat log", 11), ("bash", "sed -i {}d a.py", 1), ("bash", "sleep 9", 1), ("task", "", 1)],
)
def test_every_agent_tells_progress_from_a_loop(kind, home, tool, command, repeats):
    writer = kind(home).prompt()
    for number in range(12):
        writer.use(tool, command=command.format(number)).use("bash", failed=True, command="npm test")
    assert writer.seen().run.repeats == repeats


@pytest.mark.parametrize(
    ("between", "repeats"),
    [("cat log", 11), ("sed -i {}d a.py", 1), ("zsh -lc 'sleep 9'", 1), (HEARTBEAT, 1)],
)
def test_so_does_codex_whose_results_all_differ_in_their_headers(codex, between, repeats):
    def use(command, code):
        key, arguments = f"call-{writer.total}", json.dumps({"cmd": command})
        output = (
            f"Chunk ID: {key}\nWall time: {writer.total} seconds\nProcess exited with code {code}\nOutput:\n"
        )
        writer.line(
            "response_item", type="function_call", name="exec_command", call_id=key, arguments=arguments
        )
        writer.call().line("response_item", 1, type="function_call_output", call_id=key, output=output)

    writer = codex().event("user_message", 1, message="Mend it.")
    for number in range(12):
        if between == HEARTBEAT:
            writer.event("user_message", 1, message=between)
        else:
            use(between.format(number), 0)
        use("npm test", 1)
    assert writer.seen().run.repeats == repeats


def test_so_has_codex_where_a_slow_commands_result_comes_later(codex):
    def use(name, output, **given):
        key = f"call-{writer.total}"
        writer.line(
            "response_item", type="function_call", name=name, call_id=key, arguments=json.dumps(given)
        )
        writer.call().line("response_item", 1, type="function_call_output", call_id=key, output=output)

    writer = codex().calls(2).event("task_started", 1).event("user_message", message="Mend it.")
    for number in range(5):
        use("exec_command", "Process exited with code 1\nOutput:\nFAIL", cmd="npm test")
        use("exec_command", f"Process running with session ID {number}\nOutput:\n", cmd="npm test")
        use("write_stdin", "Process exited with code 1\nOutput:\nFAIL", session_id=number)
    session = writer.seen()
    assert (session.run.calls, session.run.repeats, session.advice.kind) == (15, 10, "runaway")


class TestARunaway:
    @pytest.mark.parametrize(
        ("work", "rule"),
        [
            (lambda writer: writer.spend(24), None),
            (lambda writer: writer.spend(12).use("Bash", took=3_000).spend(13), "run"),
            (lambda writer: writer.fails(9), None),
            (lambda writer: writer.fails(10), "repeats"),
            (lambda writer: writer.spend(20).prompt().spend(20), "pace"),
        ],
    )
    def test_breaks_a_rule(self, claude, work, rule):
        writer = work(claude().prompt())
        advice = writer.seen().advice
        assert (advice and advice.breach and advice.breach.rule) == rule
        assert not writer.seen(guard=dict.fromkeys(RULE_NAMED)).is_runaway

    def test_ends_with_the_work(self, claude):
        writer = claude().prompt().fails(10)
        assert writer.run_by("busy").seen(60).is_runaway
        assert not writer.call().run_by("idle").seen(60).is_runaway

    def test_lasts_while_a_subagent_works_behind_an_idle_prompt(self, claude):
        writer = claude().prompt().call()
        writer.run_by("idle", statusUpdatedAt=writer.at * 1e3)
        writer.subagent("a").fails(10)
        assert writer.seen(120).is_runaway

    def test_has_its_projects_budget(self, claude, configure, run):
        configure('[guard]\nrun = "$2"\n[projects.api]\nrun = false\n[projects.web]\nrun = 5')
        for name in ("api", "web", "docs"):
            writer = claude(name, cwd=f"/src/{name}").prompt().spend(3)
        sessions = json.loads(run("--json", "--at", iso(writer.at)).out)["sessions"]
        shown = {
            session["project"]: (session["run"]["budget_usd"], session["advice_kind"]) for session in sessions
        }
        assert shown == {"api": (None, None), "web": (5, None), "docs": (2, "runaway")}


class TestFifteenSubagentsThatRetryOneCommand:
    @pytest.fixture
    def shown(self, claude, run):
        writer = claude().title("Upgrade").prompt().call()
        for number in range(15):
            last = writer.subagent(str(number)).spend(17.5).fails(12)
        claude("other", at=last.at - 2_000).calls(200)

        def output(*arguments):
            given = json.dumps({"transcript_path": str(writer.path)}).encode()
            status, out, _ = run(*arguments, "--at", iso(last.at), stdin=given)
            return status, " ".join(out.split())

        return output

    def test_lead_the_page_with_what_was_seen(self, shown):
        _, page = shown("--once")
        assert "Upgrade has spent $267 since you last typed, 2m ago" in page
        assert "`npm test` failed 180 times in 15 subagents" in page
        assert "/tasks stops its subagents" in page
        assert "cheap to carry" not in page.partition("Upgrade")[2].partition("costs")[0]

    @pytest.mark.parametrize("command", ["--line", "statusline"])
    def test_lead_a_line(self, shown, command):
        assert "runaway" in shown(command)[1].partition("·")[0]


def test_check_keeps_its_meaning(claude, run):
    writer = claude().prompt().fails(10)
    assert writer.seen().is_runaway
    assert run("--check", "--at", iso(writer.at)).status == 0


def test_the_day_counts_every_agent_from_local_midnight(claude, codex, configure, run):
    configure("[guard]\nday = 50")
    writer = claude().prompt().spend(9).use("Bash", took=13 * 3_600).spend(3)
    other = codex(at=writer.at + 5 * 3_600).call()
    at = "--at", iso(other.at)
    day = json.loads(run("--json", *at).out)["day"]
    assert (day["budget_usd"], day["cost_usd"]) == (50, approx(3.014 + other.seen().cost_usd, abs=0.001))
    assert "of $50 today" in run("--once", *at).out
    in_one_folder = json.loads(run("--json", other.path.parent, *at).out)["day"]
    assert (day["is_lower_bound"], in_one_folder["is_lower_bound"]) == (False, True)


@pytest.mark.parametrize(
    "setting",
    ["run = 0", "run = true", "run = -1", "repeats = 1", "repeats = 2.5", 'day = "lots"', "runs = 5"],
)
def test_a_bad_rule_is_named(configure, run, setting):
    configure(f"[guard]\n{setting}")
    status, _, err = run("--once")
    assert (status, f"guard.{setting.split()[0]}" in err) == (2, True)


def test_the_history_keeps_no_command_and_no_scheduled_text(claude, report, home):
    claude().prompt().fails(12, "deploy s3cret").use("CronCreate", prompt="check s3cret")
    report()
    assert not any(b"s3cret" in path.read_bytes() for path in home.glob("data/ctxwatch/*"))
