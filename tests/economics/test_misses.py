import pytest
from pytest import approx

from ctxwatch.render.phrases import miss_cause, miss_remedy
from tests.builders import READ, WRITE


def blaming(reason):
    return {"diagnostics": {"cache_miss_reason": {"type": reason}}}


@pytest.fixture
def writer(claude):
    return claude(effort="high", version="2.1.1").call(100_000)


def test_a_partial_miss_costs_what_was_lost(writer):
    (miss,) = writer.call(read=30_000).seen().misses
    assert (miss.call, miss.at, miss.tokens, miss.usd) == (
        2,
        writer.at,
        70_000,
        approx(70_000 * (WRITE - READ)),
    )
    assert writer.seen().curve.misses == (2,)


@pytest.mark.parametrize(
    ("context", "lost", "misses"),
    [(100_000, 5_000, 0), (100_000, 5_001, 1), (10_000, 1_999, 0), (10_000, 2_000, 1)],
)
def test_small_losses_are_not_misses(claude, context, lost, misses):
    assert len(claude().call(context).call(read=context - lost).seen().misses) == misses


def test_the_first_call_of_a_cycle_is_not_a_miss(writer):
    assert writer.compact().call(80_000).seen().misses == ()


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("idle", {"after": 301}),
        ("idle", {"after": 301, "message": {"model": "claude-opus-5-6"}}),
        ("model", {"message": {"model": "claude-opus-5-6"}, "effort": "low"}),
        ("fast", {"usage": {"speed": "fast"}, "effort": "low"}),
        ("effort", {"effort": "low", "message": blaming("tools_changed")}),
        ("tools", {"message": blaming("tools_changed"), "version": "2.1.2"}),
        ("prefix", {"message": blaming("system_changed")}),
        ("prefix", {"message": blaming("messages_changed")}),
        ("prefix", {"version": "2.1.2"}),
        ("prefix", {"grow": -100}),
        ("unknown", {"after": 300}),
        ("unknown", {"effort": None}),
    ],
)
def test_the_cause_is_the_first_that_fits(writer, cause, change):
    session = writer.call(read=0, **change).seen()
    assert [miss.cause for miss in session.misses] == [cause]
    assert miss_remedy(session.misses[0], session).endswith(".")


def test_loading_tools_is_blamed_for_the_next_calls_miss(writer):
    assert writer.use("ToolSearch").call(read=0).seen().misses[0].cause == "tools"


def test_a_change_that_kept_the_cache_is_not_a_miss(writer):
    assert writer.call(effort="low", after=4_000).seen().misses == ()


@pytest.mark.parametrize(
    ("wait", "said"),
    [
        (lambda writer: writer.prompt(after=600), "you were away"),
        (lambda writer: writer.use("Bash", took=600), "a tool ran"),
        (lambda writer: writer.use("Agent", took=600), "a subagent ran"),
        (lambda writer: writer.wake(after=600), "a wake-up was due"),
    ],
)
def test_an_idle_miss_says_what_filled_the_gap(writer, wait, said):
    assert miss_cause(wait(writer).call(read=0).seen().misses[0]).startswith(f"idle 10m, {said}")


def test_without_a_promised_lifetime_a_pause_is_mentioned_but_not_blamed(codex):
    session = codex().calls(2).call(read=0, after=7_200).seen()
    assert miss_cause(session.misses[0]) == "unknown, after 2h"
    assert "may have lapsed" in miss_remedy(session.misses[0], session)


def test_a_subagents_misses_are_listed_under_it(writer):
    writer.subagent("a").call().call(read=0, after=400)
    session = writer.seen(410)
    assert (session.misses, [miss.cause for miss in session.subagents[0].misses]) == ((), ["idle"])


def test_input_that_was_never_cached_cannot_be_lost(claude):
    writer = claude().reply("a", input_tokens=9_000, cache_creation_input_tokens=20_000)
    writer.reply("b", cache_read_input_tokens=20_000, cache_creation_input_tokens=9_500)
    assert writer.seen().misses == ()
