"""An id opens a session wherever a path does."""

import json
import shutil

import pytest
from pytest import approx

from tests.builders import iso


@pytest.fixture
def writer(claude):
    claude("other").calls(3)
    writer = claude().calls(90).title("wanted")
    writer.subagent("a").calls(2)
    return writer


@pytest.mark.parametrize("command", [[], ["replay"]])
@pytest.mark.parametrize("is_gone", [False, True])
def test_a_prefix_opens_one_session_even_without_its_transcript(writer, run, command, is_gone):
    expected = writer.seen(99)
    run("report")
    if is_gone:
        shutil.rmtree(writer.home)
    status, out, err = run(*command, writer.id[:4].upper(), "--json", "--at", iso(writer.at + 99))
    (session,) = json.loads(out)["sessions"]
    assert (status, err, session["title"], session["has_transcript"]) == (0, "", "wanted", not is_gone)
    assert (session["cost_usd"], session["cycle"]["u"]) == approx((expected.cost_usd, expected.cycle.u))


def test_a_fork_opened_by_id_does_not_pay_for_its_parent(writer, run):
    (session,) = json.loads(run(writer.fork().call().id, "--json").out)["sessions"]
    assert (session["calls"], session["copied_calls"]) == (91, 90)


def test_an_ambiguous_prefix_lists_the_candidates(claude, run, home):
    for name in ("abc1", "abc2"):
        claude(name, path=home / "claude/projects/p" / f"{name}.jsonl", sessionId=name).call().title(
            f"t{name}"
        )
    assert run("abc") == (2, "", "ctxwatch: abc could be abc1 (tabc1), abc2 (tabc2)\n")


def test_an_unknown_id_says_where_ids_are_listed(writer, run):
    status, _, err = run("0000")
    assert (status, "report --by session" in err) == (2, True)
