import pytest
from pytest import approx

from tests.builders import FLOOR, OUTPUT, READ, WRITE

CONTEXT, SUMMARY = 141_000, 4_000
COMPACTING = SUMMARY * OUTPUT + (FLOOR + SUMMARY) * WRITE
WARM, COLD = 0, 301


@pytest.fixture
def writer(claude):
    return claude().calls(5).call(100_000, output=1_000)


@pytest.mark.parametrize(
    ("name", "after", "cost", "saves", "payback"),
    [
        ("continue", WARM, CONTEXT * READ, 0, None),
        ("continue", COLD, CONTEXT * WRITE, 0, None),
        ("clear", WARM, FLOOR * WRITE, 101_000 * READ, 12.5 * FLOOR / 101_000),
        ("clear", COLD, FLOOR * WRITE, 101_000 * READ, 0),
        ("compact", WARM, CONTEXT * READ + COMPACTING, 97_000 * READ, COMPACTING / (97_000 * READ)),
        ("compact", COLD, CONTEXT * WRITE + COMPACTING, 97_000 * READ, COMPACTING / (97_000 * READ)),
        ("rewind", WARM, 0, 101_000 * READ, 0),
        ("rewind", COLD, CONTEXT * WRITE, 101_000 * READ, 0),
    ],
)
def test_moves_warm_and_cold(writer, name, after, cost, saves, payback):
    move = writer.seen(after).move(name)
    assert (move.cost_usd, move.saves_per_call_usd, move.payback_calls) == approx((cost, saves, payback))


def test_compacting_before_a_break_saves_the_difference(writer):
    before, after = writer.seen(WARM).move("compact"), writer.seen(COLD).move("compact")
    assert before.saves_before_break_usd == approx(after.cost_usd - before.cost_usd)
    assert after.saves_before_break_usd is None


def test_the_sessions_own_summary_replaces_the_usual_size(claude):
    writer = claude().calls(5).line("system", subtype="compact_boundary")
    writer.prompt("word" * 9_000, isCompactSummary=True).calls(5, 0).call(100_000)
    assert writer.seen().move("compact").saves_per_call_usd == approx(91_000 * READ)


def test_rewind_is_priced_to_the_last_prompt(writer):
    assert writer.prompt().call(7_000).seen().move("rewind").cut_tokens == 6_000


def test_a_model_switch_and_fast_mode_write_the_context_again(claude):
    session = claude(model="claude-opus-5-6").calls(5).call(1_000, output=100).seen()
    switch, fast = session.move("model"), session.move("fast")
    steady = 41_100 * 0.2e-6 + 1_000 * 5e-6 + 100 * 20e-6  # Sonnet charges half of it, and fast mode double
    assert (switch.model, switch.cost_usd) == ("claude-sonnet-5-6", approx(41_100 * 2.5e-6))
    assert switch.payback_calls == approx(41_100 * (2.5e-6 - 0.2e-6) / (steady / 2))
    assert (fast.cost_usd, fast.saves_per_call_usd, fast.payback_calls) == approx(
        (41_100 * 10e-6, -steady, None)
    )


def test_clearing_mid_task_has_to_read_the_files_again(claude):
    move = claude().calls(5).use("Edit", grow=30_000).call(70_000).seen().move("clear")
    assert move.payback_mid_task_calls == approx(12.5 * 70_000 / 70_000)


def test_a_move_that_saves_nothing_has_no_payback(claude):
    session = claude().calls(5).seen(COLD)
    assert [session.move(name).payback_calls for name in ("clear", "compact")] == [None, None]
