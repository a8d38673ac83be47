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


@pytest.mark.parametrize(
    ("pause", "doubt", "cause"),
    [(299, None, "unknown"), (400, "may be cold", "unknown"), (601, "probably cold", "idle")],
)
def test_openais_cache_fades_where_no_lifetime_is_promised(codex, pause, doubt, cause):
    writer = codex().calls(2)
    assert (writer.seen(pause).cache.state, writer.seen(pause).cache.doubt) == ("unknown", doubt)
    assert writer.call(read=0, after=pause).seen().misses[0].cause == cause


def test_deepseeks_does_not(claude):
    session = claude(model="deepseek-v4-pro").calls(2).call(read=0, after=7_200).seen(7_200)
    assert (session.cache.doubt, session.misses[0].cause) == (None, "unknown")


@pytest.mark.parametrize(
    "restart",
    [
        lambda writer: writer.close(),
        lambda writer: writer.line(
            "attachment", attachment={"type": "hook_success", "hookName": "SessionStart:resume"}
        ),
    ],
)
def test_a_resume_is_blamed_for_the_next_miss_only(writer, restart):
    assert [miss.cause for miss in restart(writer).calls(2, read=0).seen().misses] == ["resume", "unknown"]


@pytest.mark.parametrize(("version", "cause"), [("2.1.42", "skill"), ("2.1.43", "unknown")])
def test_a_skill_is_blamed_on_the_versions_where_it_reset_the_cache(claude, version, cause):
    writer = claude(version=version).call().use("Skill", skill="review").call(read=0)
    assert writer.seen().misses[0].cause == cause


def test_a_subagents_misses_are_listed_under_it(writer):
    writer.subagent("a").call().call(read=0, after=400)
    session = writer.seen(410)
    assert (session.misses, [miss.cause for miss in session.subagents[0].misses]) == ((), ["idle"])


def test_input_that_was_never_cached_cannot_be_lost(claude):
    writer = claude().reply("a", input_tokens=9_000, cache_creation_input_tokens=20_000)
    writer.reply("b", cache_read_input_tokens=20_000, cache_creation_input_tokens=9_500)
    assert writer.seen().misses == ()
