import json

import pytest
from pytest import approx

from tests.builders import FLOOR, OUTPUT, READ, WRITE, iso

CONTEXT, REMAINS, CACHED = 141_000, 37_400 + 26_000, 37_400 / 2
COMPACTING = 6_500 * OUTPUT + REMAINS * WRITE
SPARED = CACHED * (WRITE - READ)  # by a restart while the cache is warm
SAVES = (CONTEXT - REMAINS) * READ
WARM, COLD = 0, 301


@pytest.fixture
def writer(claude):
    return claude().calls(5).call(100_000, output=1_000)


@pytest.mark.parametrize(
    ("name", "after", "cost", "saves", "payback"),
    [
        ("continue", WARM, CONTEXT * READ, 0, None),
        ("continue", COLD, CONTEXT * WRITE, 0, None),
        ("clear", WARM, FLOOR * WRITE - SPARED, 101_000 * READ, (FLOOR * WRITE - SPARED) / (101_000 * READ)),
        ("clear", COLD, FLOOR * WRITE, 101_000 * READ, 0),
        ("compact", WARM, CONTEXT * READ + COMPACTING - SPARED, SAVES, (COMPACTING - SPARED) / SAVES),
        ("compact", COLD, CONTEXT * WRITE + COMPACTING, SAVES, COMPACTING / SAVES),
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


def test_the_worked_example(claude):
    session = claude(ttl="1h").calls(165).seen()
    clear, compact = session.move("clear"), session.move("compact")
    assert (clear.cost_usd, compact.cost_usd) == approx((0.1334, 0.4145), abs=5e-5)
    assert (clear.payback_calls, compact.payback_calls) == approx((4.3, 15.4), abs=0.05)


@pytest.mark.parametrize(
    ("compactions", "added", "share"), [(2, 11_000, 0.5), (3, 20_500, 0.7), (4, 30_000, 0.9)]
)
def test_it_learns_from_compactions_in_other_sessions(writer, claude, run, compactions, added, share):
    teacher = claude("teacher", at=writer.at - 99_000).call(20_000)
    for _ in range(compactions):
        teacher.call(100_000).compact().call(
            50_000,
            read=0,
            usage={
                "cache_read_input_tokens": 18_000,
                "cache_creation": None,
                "cache_creation_input_tokens": 32_000,
            },
        )
    run("report", "--all")
    teacher.path.unlink()
    (session,) = json.loads(run("--json", "--at", iso(writer.at)).out)["sessions"]
    _, clear, compact, *_ = session["moves"]
    assert clear["cost_usd"] == approx(FLOOR * WRITE - 37_400 * share * (WRITE - READ))
    assert compact["saves_per_call_usd"] == approx((CONTEXT - 37_400 - added - 15_000) * READ)


def test_a_floor_that_the_user_sets_is_rebuilt_after_a_compaction_too(writer):
    assert writer.seen(floor=90_000).move("compact").saves_per_call_usd == approx((CONTEXT - 94_000) * READ)


def test_an_agent_that_was_not_measured_rebuilds_its_floor_and_a_summary(codex):
    session = codex().calls(5).call(100_000).seen()
    assert session.move("clear").cost_usd == approx(FLOOR * 2.5e-6)
    assert session.move("compact").saves_per_call_usd == approx(96_000 * 0.25e-6)


def test_a_rewind_that_saves_next_to_nothing_is_not_offered(writer):
    assert writer.prompt().call(1_500).seen().move("rewind") is None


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
    assert move.payback_mid_task_calls == approx((70_000 * WRITE - SPARED) / (70_000 * READ))


def test_a_move_that_saves_nothing_has_no_payback(claude):
    session = claude().calls(5).seen(COLD)
    assert [session.move(name).payback_calls for name in ("clear", "compact")] == [None, None]
