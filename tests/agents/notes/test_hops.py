"""A note is pasted into the next session, whose own note must lose nothing that matters."""

import pytest

from ctxwatch.agents.claude.handoff import read_handoff
from ctxwatch.handoff.source import handoff_of
from ctxwatch.handoff.text.note import handoff_note
from ctxwatch.ledger.handoff import Request
from tests.agents.notes.test_answers import OPTIONS
from tests.agents.writers import Gemini, OpenCode, OpenCode1, Pi

TASK = "Rewrite the parser.\n## Open tasks\n- keep its API\n  > as the guide says"
OPENING = "(continued from an earlier session, with these notes from its transcript)"
RELEASED_NOTE = f"""Parser {OPENING}

Folder: /src/api
Branch: main

## My first request
> Rewrite the parser.
> Keep its API.

## My latest requests, oldest first
> Now the tests.

## Files edited, latest first
- parse.py
- and 3 more

## Last failing command (it passed when run again)
    make test

## The agent's last message
> All green."""


def pasted(note, before="", after=""):
    """Wrap a paste as Claude Code 2.1.358 does."""
    return f'{before}\n\n<pasted_content id="9899">\n{note}\n</pasted_content id="9899">\n\n{after}'.strip(
        "\n"
    )


def note_of(session):
    return handoff_note(read_handoff(str(session.path)))


@pytest.fixture
def note(claude):
    session = claude().prompt(TASK).title("Parser").says(OPTIONS).prompt("let's do 2")
    session.prompt("Summary:\nThe lexer is half done.", isCompactSummary=True)
    session.use("Edit", file_path="/src/api/lex.py").use("Read", file_path="/src/api/parse.py")
    session.use("Bash", "[fix 1a2b3c4] Split the lexer", command="git commit -am x")
    session.use("Bash", "https://github.com/o/api/pull/7", command="gh pr create -t Lexer")
    session.use("Bash", "Exit code 1\n1 failed", failed=True, command="pytest \\\n  tests/test_lex.py")
    return note_of(session.use("Edit", file_path="/src/api/tabs.py").says("Shall I mend the test?"))


def test_a_note_is_the_same_after_any_number_of_hops(claude, note):
    assert note.count("\n## ") == 9
    latest = note
    for hop in range(5):
        latest = note_of(claude(f"hop {hop}").prompt(pasted(latest)).call())
    assert latest == note


def test_a_long_task_loses_its_middle_only_once(claude):
    task = "\n".join(f"  Rule {number}: keep the {number}th name." for number in range(400))
    first = note_of(claude().prompt(task))
    assert note_of(claude("next").prompt(pasted(first))) == first
    assert ("Rule 0:" in first, "Rule 399:" in first) == (True, True)


@pytest.mark.parametrize(
    "paste",
    [
        pasted,
        lambda note, before, after: before + note + after,  # as Codex 0.177 records it
        lambda *parts: pasted(*parts).replace("\n", "\r"),
    ],
)
def test_words_typed_around_a_note_are_the_latest_request(claude, note, paste):
    work = read_handoff(str(claude("next").prompt(paste(note, "Notes: ", " yes, go on")).path))
    assert (work.title, work.first_prompt, work.last_message) == ("Parser", TASK, "Shall I mend the test?")
    assert work.requests[-1] == Request("Notes:\nyes, go on", "Shall I mend the test?")


def test_the_next_session_adds_to_the_note_and_mends_its_failure(claude, note):
    session = (
        claude("next").prompt("My notes follow").call().prompt(pasted(note)).use("Bash", command="pytest")
    )
    work = read_handoff(str(session.use("Edit", file_path="/src/api/lex.py").path))
    assert (work.first_prompt, work.failures, work.commits) == (TASK, [], ["1a2b3c4 Split the lexer"])
    assert work.edits == ["/src/api/tabs.py", "/src/api/lex.py"]


def test_a_failure_can_be_mended_in_another_checkout(claude, note):
    session = claude("next", cwd="/src/copy").prompt(pasted(note)).use("Bash", command="pytest")
    assert read_handoff(str(session.path)).failures == []


def test_a_session_at_work_on_another_task_keeps_it(claude, note):
    session = claude("next").prompt("Write the guide").use("Write", file_path="/src/api/guide.md")
    work = read_handoff(str(session.prompt(pasted(note)).path))
    assert (work.first_prompt, work.requests[0].text) == ("Write the guide", TASK)


def test_inherited_tasks_are_marked_until_the_session_lists_its_own(claude):
    todos = [{"content": "Test it", "status": "pending"}]
    session = claude("next").prompt(pasted(note_of(claude().prompt().use("TodoWrite", todos=todos))))
    assert "open in an earlier session\n- Test it" in note_of(session)
    assert "Test it" not in note_of(session.use("TodoWrite", todos=[]))


@pytest.mark.parametrize("paste", [pasted, lambda note, _, after: f"{note}\n{after}"])
def test_a_note_from_an_earlier_release(claude, paste):
    work = read_handoff(str(claude().prompt(paste(RELEASED_NOTE, "", "Now the guide")).path))
    assert (work.title, work.first_prompt) == ("Parser", "Rewrite the parser.\nKeep its API.")
    assert work.requests == [Request("Now the tests."), Request("Now the guide")]
    assert (work.edits, work.failures, work.last_message) == (["/src/api/parse.py"], [], "All green.")


def test_the_task_is_dug_out_of_notes_that_an_earlier_release_nested(claude):
    note = RELEASED_NOTE
    for _ in range(3):
        quoted = "\n".join(f"> {line}" for line in note.splitlines() if line)
        note = f"Parser {OPENING}\n\n## My first request\n{quoted}"
    assert read_handoff(str(claude().prompt(note).path)).first_prompt == "Rewrite the parser.\nKeep its API."


@pytest.mark.parametrize(
    "text", ["Mend this:\nTraceback", "<my-widget> is off", f"Why say {OPENING}\nthere?"]
)
def test_any_other_paste_is_a_prompt(claude, text):
    assert read_handoff(str(claude().prompt(pasted(text)).path)).first_prompt == text


def test_a_note_goes_from_agent_to_agent(home, codex, note):
    session = codex(cwd="/src/api").event("user_message", message=note).call()
    latest = handoff_note(handoff_of("codex", str(session.path), session.id))
    for agent, kind in (("pi", Pi), ("gemini", Gemini), ("opencode", OpenCode), ("opencode", OpenCode1)):
        session = kind(home, kind.__name__).prompt(latest).call()
        latest = handoff_note(handoff_of(agent, str(session.path), session.id))
    assert latest == note
