"""Whether a reply asks something, and which of its words say so."""

import pytest

from ctxwatch.economics.last_words import last_words, sentences
from ctxwatch.ledger.ending import Ending


def last_words_of(reply):
    return last_words(Ending.of_reply(reply, 0))


@pytest.mark.parametrize(
    ("reply", "question"),
    [
        ("The export works. Keep the old names, or rename them?", "Keep the old names, or rename them?"),
        ("Done.\n\n**Want me to commit?**", "Want me to commit?"),
        ("Which one?\n\n1. Cache it\n2. Drop it\n3. Ask again\n4. Wait\n\nI lean to 1.", "Which one?"),
        ("Two ways.\n\nShall I:\n1. Cache it\n2. Drop it?", "Shall I: Cache it / Drop it?"),
        ("Is `a?.b` what you meant?\n```js\nx ? y : z\n```", "Is `a?.b` what you meant?"),
        ("Both work. Tell me which you want.", "Tell me which you want."),
        ("It needs a token. Please paste one.", "Please paste one."),
        ("The plan is above. Ready on your go-ahead.", "Ready on your go-ahead."),
        ("I’ll wait for “next” before step 2.", "I'll wait for “next” before step 2."),
        ("Should I delete anything else in /tmp?", "Should I delete anything else in /tmp?"),
        ("If you want it kept, which version?", "If you want it kept, which version?"),
        ("*Shall I push?*", "*Shall I push?*"),
        ("Which?\n\n**Option A**: keep.\n\n**Option B**: move.\n\n**Option C**: drop.", "Which?"),
        ("Shall I run this?\n```sh\nmake", "Shall I run this?"),
        ("<proposed_plan>\nAssume X.\n</proposed_plan>", "Go ahead with this plan?"),
        ("测试通过了。要合并吗？", "要合并吗？"),
        ("Use SQLite, e.g. Litestream, or not?", "Use SQLite, e.g. Litestream, or not?"),
    ],
)
def test_a_question(reply, question):
    assert last_words_of(reply) == (True, question)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("All 14 pages build, and the PR is open.", "All 14 pages build, and the PR is open."),
        ("Fixed.\n\nLet me know if you need anything else!", "Fixed."),
        ("Pushed. Is there anything else?", "Pushed."),
        ("It passes. If you want, I can add more tests.", "It passes."),
        ("It matches `colou?r` now.", "It matches `colou?r` now."),
        ("It is at https://example.com/?page=2", "It is at https://example.com/?page=2"),
        ('The dialog now says "Are you sure?" first.', 'The dialog now says "Are you sure?" first.'),
        ("Added:\n```py\nok = input('Sure? ')\n# why?\n```\nTests pass.", "Tests pass."),
        ("Why did it fail?\n\nThe lock.\n\nIt was held twice.\n\nIt no longer is.", "It no longer is."),
        ("All green.\n\n## Changes\n- lexer\n- [parser](src/parser.py)", "All green."),
        ("I changed:\n- the lexer\n- [the parser](src/parser.py)", "I changed: the lexer; the parser"),
        ("Done.\n\n| Case | Works? |\n|---|---|\n| a | yes |", "Done."),
        ("It watches `web/**`.\n<oai-mem-citation>\nnotes?\n</oai-mem-citation>", "It watches `web/**`."),
        ("Your call to f() returns 2**8 or 2**9.", "Your call to f() returns 2**8 or 2**9."),
        ("## Why did it fail?\nThe lock was held.", "The lock was held."),
        ("Please note that it is slow.", "Please note that it is slow."),
        ("The race is fixed.\n\nFiles changed:\n\nmanual_commit_test.go", "The race is fixed."),
        ("The race is fixed.\n\n**manual_commit_test.go**\n- adds a case", "The race is fixed."),
        ("It is merged.\n\n**Files that were changed**\n- a.go", "It is merged."),
        ("It is pushed.\n\n**Commit:** `a1b2c3d`.", "It is pushed."),
        ("It is pushed.\n\nSee src/store/history.py.", "It is pushed."),
        ("All tests pass. Here is what changed:\n- the lexer", "All tests pass."),
        (
            "Files changed:\n\nlexer.go\n\nmanual_commit_test.go",
            "Files changed: lexer.go; manual_commit_test.go",
        ),
        ("Started.\n\nThe pull request is open", "The pull request is open"),
        ("All tests pass! 🎉\n\nlexer.go", "All tests pass!"),
        ("测试已经通过了。\n\nlexer.go", "测试已经通过了。"),
        ("Perfect! I've fixed the race.", "I've fixed the race."),
        ("You're absolutely right. Changes made:\n- a\n- b", "You're absolutely right. Changes made: a; b"),
        ("The tests still fail.\n\nSee the log above.", "The tests still fail."),
        ("The first attempt passed.\n\nCI: failed", "CI: failed"),
        ("I looked.\n\nTests still fail\n\nLet me know if you want more.", "Tests still fail"),
        ("测试通过了。\n\n提交失败", "提交失败"),
        ("Run this:\n```sh\nmake\n```", "Run this: …"),
        ("42", "42"),
        ("```sh\nmake\n```", ""),
    ],
)
def test_no_question(reply, words):
    assert last_words_of(reply) == (False, words)


def test_a_question_outlasts_a_long_block_of_code():
    reply = "Shall I apply this?\n```\n" + "is it so?\n" * 400 + "```"
    assert last_words_of(reply) == (True, "Shall I apply this?")


@pytest.mark.parametrize("items", [30, 33, 36, 40, 200])
@pytest.mark.parametrize("shift", range(0, 60, 7))
def test_a_long_list_is_summed_up_by_its_opening_wherever_it_is_cut(items, shift):
    listed = "- The index is now `len(Sessions)` for subsequent sessions.\n" * items
    reply = f"Sessions are numbered from zero.\n\n## Changes\n{listed}- {'x' * shift}"
    assert last_words_of(reply) == (False, "Sessions are numbered from zero.")


def test_one_long_paragraph_loses_no_part_of_a_sentence():
    _, words = last_words_of("The index counts the earlier sessions. " * 99)
    assert set(sentences(words)) == {"The index counts the earlier sessions."}


def test_a_sentence_does_not_end_inside_code():
    assert sentences("It prints `Done. Bye` now. It exits.") == [
        "It prints `Done. Bye` now.",
        "It exits.",
    ]
