"""How a hand-off note pairs a short answer with the question that it answers."""

import json

import pytest

from ctxwatch.agents.notes.notebook import Notebook
from ctxwatch.agents.notes.tools import note_call, note_use
from ctxwatch.handoff.text.note import handoff_note
from ctxwatch.ledger.handoff import Request

OPTIONS = "There are two ways:\n\n1. Patch the lexer\n2. Rewrite it\n\nWhich do you prefer?"
DETAIL = "This has several consequences for the callers, which I went through one by one. " * 6
QUESTION = {"id": "store", "question": "Which store?", "options": [{"label": "Redis", "description": "Fast"}]}


def talk(*turns):
    """Alternate the agent's messages and the person's."""
    notes = Notebook()
    notes.prompted("Mend the parser")
    for message, reply in zip(turns[::2], turns[1::2], strict=True):
        notes.dialogue.said(message)
        notes.prompted(reply)
    return notes


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        (OPTIONS, "let's do 2"),
        (OPTIONS, "rewrite"),
        (OPTIONS, "第二个"),
        (OPTIONS, "The second, " + "and keep the old names for now, " * 5),
        ("Next steps:\n1. Add tests\n2. Release", "do 1 and 2"),
        ("**Option A**: patch it.\n**Option B**: rewrite it.", "b"),
        ("We can (1) patch it or (2) rewrite it.", "go with 2"),
        ("Shall I push?", "yes please"),
        ("The tables could be merged. Let me know.", "merge"),
        ("I suggest dropping the cache.", "ok do it"),
    ],
)
def test_a_short_answer_keeps_its_question(message, reply):
    assert talk(message, reply).handoff().requests == [Request(reply.strip(), message)]


@pytest.mark.parametrize(
    ("message", "reply"),
    [
        ("The lexer is mended.", "Now the tests"),
        ("The lexer is mended.", "ok, now add a flag that turns the strict mode off"),
        ("Done:\n1. Lexer\n2. Parser", "Upgrade to Python 3.12"),
        ("Anything else?", "Write a migration that moves the sessions table to the new schema. " * 2),
        ("Anything else?", "/review"),
        ("The lexer is mended.", "Now look at issue 12"),
    ],
)
def test_a_request_that_stands_alone_has_none(message, reply):
    assert talk(message, reply).handoff().requests == [Request(reply.strip())]


def test_the_same_answer_to_two_questions_is_kept_twice():
    requests = talk("Push?", "yes", "Tag it?", "yes").handoff().requests
    assert requests == [Request("yes", "Push?"), Request("yes", "Tag it?")]


def test_a_choice_finds_its_options_after_a_digression():
    notes = talk(OPTIONS, "How long would a rewrite take?", "About a day.", "ok, let's do 2")
    assert notes.handoff().requests[-1] == Request("ok, let's do 2", OPTIONS)


def test_options_are_found_earlier_in_the_turn():
    notes = talk()
    notes.dialogue.said(OPTIONS)
    notes.dialogue.said("I have saved both to the plan.")
    notes.prompted("2")
    assert "> 2. Rewrite it" in handoff_note(notes.handoff())


@pytest.mark.parametrize(
    "shape", ["{}. **{}**", "### ✅ OPTION {}: {}\n1. Step one\n2. Step two\n", "| {} | {} |"]
)
def test_a_long_message_is_cut_down_to_its_options(shape):
    names = ["Patch the lexer", "Rewrite it", "Use a library", "Leave it"]
    options = [f"{shape.format(number, name)}\n   {DETAIL}" for number, name in enumerate(names, 1)]
    message = "\n".join(
        ["I did this:", "1. Read it", "2. Timed it", *[DETAIL] * 5, "Ways:", *options, "Which?"]
    )
    note = handoff_note(talk(message, "let's do 2", "Done.", "").handoff())
    assert all(name in note for name in names)
    assert ("> Which?\nI answered:\n> let's do 2" in note, len(note) < 1_400) == (True, True)
    unanswered = handoff_note(talk(message, "").handoff())
    assert all(name in unanswered for name in names)


@pytest.mark.parametrize(
    ("tool", "output"),
    [
        ("AskUserQuestion", 'Your questions have been answered: "Which store?"="Redis". You can now go on.'),
        ("question", 'User has answered your questions: "Which store?"="Redis", "Why?"="Speed".'),
        ("request_user_input", json.dumps({"answers": {"store": {"answers": ["Redis"]}}})),
        ("ask_user", json.dumps({"answers": {"0": "Redis"}})),
    ],
)
def test_a_question_asked_with_a_tool(tool, output):
    notes, asked = talk(), "Which store?\n1. Redis: Fast"
    note_call(notes, tool, {"questions": [QUESTION]})
    assert notes.handoff().last_message == asked
    note_use(notes, tool, {"questions": [QUESTION]}, output, False)
    assert notes.handoff().requests == [Request("Redis", asked)]


def test_a_secret_answer_is_left_out():
    notes, output = talk(), json.dumps({"answers": {"store": {"answers": ["hunter2"]}}})
    note_use(notes, "request_user_input", {"questions": [QUESTION | {"isSecret": True}]}, output, False)
    assert notes.handoff().requests == []


def test_an_approved_plan_and_the_reason_for_a_refusal_are_answers():
    notes = talk()
    note_use(notes, "ExitPlanMode", {"plan": "Split the lexer"}, "User has approved your plan.", False)
    refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nuse pnpm"
    note_use(notes, "Bash", {"command": "npm ci"}, refusal, True)
    assert notes.handoff().requests == [
        Request("(approved this plan)", "Split the lexer"),
        Request("No: use pnpm", "(asked to use Bash) npm ci"),
    ]


def test_a_greeting_is_not_the_task():
    notes = Notebook()
    notes.prompted("hi!")
    notes.prompted("Mend the parser")
    assert (notes.handoff().first_prompt, notes.handoff().requests) == ("Mend the parser", [])


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        ("question", {"question": "Which?", "options": ["Redis"]}, "User wrote: Neither"),
        (
            "questionnaire",
            {"questions": [{"prompt": "Which?", "options": [{"label": "Redis"}]}]},
            "Store: user wrote: Neither",
        ),
    ],
)
def test_a_question_asked_with_one_of_pis_tools(tool, arguments, output):
    notes = talk()
    note_call(notes, tool, arguments)
    assert notes.handoff().last_message == "Which?\n1. Redis"
    note_use(notes, tool, arguments, output, False)
    assert notes.handoff().requests == [Request("Neither", "Which?\n1. Redis")]
