"""What each client writes of compactions, rewinds and commands."""

import json

import pytest

from ctxwatch.agents.claude.handoff import read_handoff as claude_handoff
from ctxwatch.agents.codex.handoff import read_handoff as codex_handoff
from ctxwatch.handoff.source import handoff_of
from ctxwatch.handoff.text.note import handoff_note
from ctxwatch.ledger.handoff import Failure, Handoff, Request
from tests.agents.notes.test_hops import note_of
from tests.agents.test_handoff import tool
from tests.agents.writers import Gemini, OpenCode, OpenCode1, Pi

FILLER = "\n   - More was said about this than fits in a note." * 40
SUMMARY = f"""This session is being continued from a previous conversation that ran out of context.

<system-reminder>
<tools-used-before-summary>Bash</tools-used-before-summary>
</system-reminder>
Summary:
1. Primary Request and Intent:
   The user wants a faster parser.{FILLER}
   - **Standing rules:**
     - Never push to main.

2. Key Technical Concepts:
   - Pratt parsing{FILLER}

3. **Files and Code Sections:**
   - lex.py
   ```python
# Current Work
import re
   ```{FILLER}

7. Pending Tasks:
   - Port the error messages{FILLER}

9. Optional Next Step: Run the benchmark.

If you need specific details from before compaction, read the full transcript at: /a.jsonl"""


def test_the_last_summary_keeps_the_start_of_each_part_that_tells(claude):
    session = claude().prompt("Summary:\nStale", isCompactSummary=True).prompt(SUMMARY, isCompactSummary=True)
    note = note_of(session)
    assert all(
        words in note
        for words in ("a faster parser", "Never push", "Port the error messages", "Run the benchmark")
    )
    assert not any(
        words in note for words in ("Stale", "Pratt", "import re", "a.jsonl", "reminder", "ran out")
    )
    assert len(note) < 2_300


@pytest.mark.parametrize(
    "summary",
    [
        f"## Goal\nA faster parser{FILLER}\n## Next Steps\n1. Benchmark\n<read-files>\nlex.py\n</read-files>",
        f"<state_snapshot>\n<overall_goal>A faster parser{FILLER}</overall_goal>\n"
        "<file_system_state>lex.py</file_system_state>\n<task_state>Benchmark</task_state>\n</state_snapshot>",
    ],
)
def test_other_agents_summaries_are_shortened_by_their_own_parts(summary):
    note = handoff_note(Handoff(summary=summary))
    assert ("A faster parser" in note, "Benchmark" in note, "lex.py" in note, "<" in note) == (1, 1, 0, 0)


def test_every_agents_summary_is_read(home, codex):
    old, new = OpenCode1(home, "old"), OpenCode(home, "new")
    old.row("compaction", {"time": old.times(1), "finish": "stop"}, [{"type": "text", "text": "So far"}])
    new.row("compaction", {"time": new.times(1), "status": "completed", "summary": "So far"})
    preface = "Another language model started to solve this problem. Use its summary:"
    rollout = codex().line("compacted", message=f"{preface}\nSo far").line("compacted", message="")
    pi = Pi(home).line("compaction", summary="So far")
    for agent, session in (("opencode", old), ("opencode", new), ("codex", rollout), ("pi", pi)):
        assert handoff_of(agent, str(session.path), session.id).summary == "So far"
    gemini = Gemini(home).compact()
    assert "All is well." in handoff_of("gemini", str(gemini.path), gemini.id).summary


def test_an_answer_that_gemini_keeps_through_a_compaction_is_not_given_again(home):
    session = Gemini(home).prompt("Mend it").call(text="Push?").prompt("yes").call(text="Delete the branch?")
    session.compact().prompt("yes")
    assert handoff_of("gemini", str(session.path), session.id).requests == [Request("yes", "Push?")]


def test_the_writing_of_a_summary_is_not_the_last_message(codex):
    session = codex().event("agent_message", message="Shall I push?").compact_by_a_call()
    assert codex_handoff(str(session.path)).last_message == "Shall I push?"


def test_a_request_that_was_rewound_is_left_out(home, claude, codex):
    first = claude().prompt("Mend it", parentUuid="a").says("Push?").prompt("no", parentUuid="b")
    first.says("Fine.").prompt("yes", parentUuid="b")
    second = codex().event("user_message", message="Mend it").event("agent_message", message="Push?")
    second.event("user_message", message="no").event("thread_rolled_back", num_turns=1)
    second.event("user_message", message="yes")
    third = Gemini(home).prompt("Mend it").call(text="Push?").prompt("no")
    third.record({"$rewindTo": third.last["id"]}).prompt("yes")
    fourth = Pi(home).prompt("Mend it").call(text="Push?")
    for answer in ("no", "yes"):
        fourth.line("message", parentId="b", message={"role": "user", "content": answer})
    for agent, session in (("claude", first), ("codex", second), ("gemini", third), ("pi", fourth)):
        assert handoff_of(agent, str(session.path), session.id).requests == [Request("yes", "Push?")]


@pytest.mark.parametrize(
    ("ending", "stands"), [("failed with exit code 2", 1), ("completed (exit code 0)", 0)]
)
def test_a_command_in_the_background_ends_with_its_notification(claude, ending, stands):
    session = claude().fails(1, "make lint")
    session.use("Bash", "Command running in background with ID: b1.", command="make lint")
    assert len(claude_handoff(str(session.path)).failures) == 1
    notification = (
        "<task-notification>\n<task-id>b1</task-id>\n<tool-use-id>use-1</tool-use-id>\n"
        f'<summary>Background command "make lint" {ending}</summary>\n</task-notification>'
    )
    session.line("attachment", attachment={"type": "queued_command", "prompt": notification})
    work = claude_handoff(str(session.path))
    assert (len(work.failures), work.first_prompt) == (stands, "")


def test_a_commit_that_the_person_made_with_a_bang_counts(claude):
    session = claude().fails(1).prompt("<bash-input>git commit -am Mend</bash-input>")
    session.prompt("<bash-stdout>[main 1a2b3c4] Mend</bash-stdout><bash-stderr></bash-stderr>")
    work = claude_handoff(str(session.path))
    assert (work.commits, work.failures, work.first_prompt) == (["1a2b3c4 Mend"], [], "")


def test_a_line_written_again_does_not_bring_a_failure_back(claude):
    session = claude().fails(1)
    lines = [json.loads(line) | {"uuid": line} for line in session.path.read_text().splitlines()]
    session.path.write_text("")
    session.write(lines[0]).write(lines[1]).use("Bash", command="npm test").write(lines[0]).write(lines[1])
    assert claude_handoff(str(session.path)).failures == []


def test_codex_logs_a_command_twice_and_it_counts_once(codex):
    session = codex()
    for command, output in (("git commit -qm A", ""), ("git commit -qm B", ""), ("git reset HEAD~1", "")):
        session.line(
            "response_item", call_id="c", name="exec_command", arguments=json.dumps({"cmd": command})
        )
        session.event(
            "exec_command_end", command=["bash", "-lc", command], exit_code=0, aggregated_output=output
        )
        session.line("response_item", call_id="c", output="Process exited with code 0\nOutput:\n")
    session.event("exec_command_end", command=["rm", "-r", "a"], exit_code=-1, status="declined")
    tool(session, "shell", "exec command rejected by user", arguments={"command": ["make"]})
    work = codex_handoff(str(session.path))
    assert (work.commits, work.failures) == (["A"], [])


def test_a_command_that_the_person_ran_in_codex(codex):
    def ran(command, code):
        """As Codex 0.177 logs `!command`."""
        item = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command], "exit_code": code}
        session.event("item_completed", item=item | {"cwd": "file:///src/my%20app", "source": "user_shell"})
        return codex_handoff(str(session.path)).failures

    session = codex(cwd="/src/my app")
    assert ran("python3 gen.py", 2) == ran("grep zzz /dev/null", 1) == [Failure("python3 gen.py", "")]
    assert ran("echo pass > gen.py; python3 gen.py", 0) == []


def test_a_codex_script_that_waits_for_its_command(codex):
    session = tool(codex(), "exec", '{"session_id":7,"output":""}', input='tools.exec_command({cmd: "make"})')
    tool(session, "exec", '{"exit_code":2,"output":"no rule"}', input="tools.write_stdin({session_id: 7})")
    assert codex_handoff(str(session.path)).failures == [Failure("make", "no rule")]
