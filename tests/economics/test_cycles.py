from random import Random

import pytest
from pytest import approx

from ctxwatch.economics import theory
from ctxwatch.snapshot import AlertLevels
from tests.builders import FLOOR, GROWTH, READ, WRITE, engine_on, snapshot_of


@pytest.mark.parametrize(
    ("calls", "u", "length", "share", "premium", "rent", "excess", "zone"),
    [
        (45, 1.007, 39.7, 0.343, 0.0, 0.152, 0.0, "valley"),
        (85, 2.027, 39.5, 0.345, 0.09, 0.616, 0.158, "valley"),
        (165, 4.066, 39.3, 0.346, 0.4, 2.48, 1.4105, "tail"),
        (405, 10.185, 39.3, 0.346, 1.433, 15.561, 12.655, "tail"),
    ],
)
def test_the_worked_example(claude, calls, u, length, share, premium, rent, excess, zone):
    cycle = claude().calls(calls).seen().cycle
    found = cycle.u, cycle.share, cycle.premium, cycle.rent_usd, cycle.excess_usd
    assert found == approx((u, share, premium, rent, excess), abs=5e-4)
    assert cycle.best_restart_call == approx(5 + length, abs=0.05)
    assert (cycle.zone, cycle.floor_tokens, cycle.growth_tokens) == (zone, FLOOR, GROWTH)
    assert (cycle.ratio, cycle.ratio_effective, cycle.wall_tokens) == approx((12.5, 12.5, 540_000))


@pytest.mark.parametrize("seed", range(5))
def test_under_steady_growth_the_measured_u_is_the_theorys(claude, seed):
    dice = Random(seed)
    first, growth = dice.randrange(10_000, 60_000), dice.randrange(200, 900)
    cycle = claude().call(first).calls(204, growth).seen().cycle
    assert cycle.u == approx(200 / theory.best_length(first + 4 * growth, growth, 12.5), rel=0.005)


def test_u_never_falls_within_a_cycle(claude):
    dice, writer = Random(1), claude().call()
    engine, us = engine_on(writer.path), []
    for _ in range(120):
        writer.call(dice.choice([0, 50, 9_000, -2_000]), read=dice.choice([None] * 9 + [0]))
        (session,) = snapshot_of(engine, writer.at).sessions
        us.append(session.cycle.u)
    assert (session.cycles, us) == (1, sorted(us))


def test_nothing_is_forecast_during_the_warm_up(claude):
    cycle = claude().calls(3).seen().cycle
    assert (cycle.u, cycle.zone, cycle.floor_tokens) == (0, "warming", 38_700)
    assert [cycle.share, cycle.best_restart_call, cycle.ratio_effective, cycle.calls_to_tail] == [None] * 4


def test_the_tail_comes_when_forecast(claude):
    writer = claude().calls(60)
    writer.calls(writer.seen().cycle.calls_to_tail - 1)
    assert writer.seen().cycle.zone == "climbing"
    assert writer.call().seen().cycle.zone == "tail"


def test_the_window_is_the_long_one_once_the_usual_one_is_passed(claude):
    writer = claude().calls(105)
    assert (writer.seen().window_tokens, writer.seen().cycle.calls_to_window) == (200_000, 87)
    assert writer.call(100_000).seen().window_tokens == 1_000_000


def test_a_compaction_starts_a_cycle_with_its_own_floor(claude):
    writer = claude().calls(165)
    excess = writer.seen().cycle.excess_usd
    session = writer.compact().call(90_000).calls(4).seen()
    assert (session.cycles, session.cycle.calls, session.cycle.floor_tokens) == (2, 5, 92_600)
    assert (session.total_excess_usd, session.curve.restarts) == (excess, (166,))


def test_until_the_call_after_a_compaction_the_context_is_an_estimate(claude):
    session = claude().calls(165).compact().seen()
    assert (session.just_compacted, session.context_tokens, session.advice) == (True, FLOOR + 4_000, None)


@pytest.mark.parametrize(("context", "cycles"), [(72_000, 1), (71_999, 2)])
def test_falling_under_half_starts_a_cycle_that_keeps_the_lower_floor(claude, context, cycles):
    session = claude().calls(165).call(context - 144_000).calls(5).seen()
    assert (session.cycles, session.cycle.floor_tokens) == (cycles, FLOOR)


def test_a_floor_or_pain_line_that_the_user_sets(claude):
    writer = claude().calls(165)
    assert writer.seen(floor=100_000).cycle.zone == "valley"
    assert writer.seen(alert_levels=AlertLevels(pain=0.5)).cycle.zone == "climbing"


def test_a_miss_pays_rent_at_the_write_price_and_lowers_effective_r(claude):
    writer = claude().calls(45)
    before, carried = writer.seen().cycle, writer.context - FLOOR
    after = writer.call(read=0).seen().cycle
    assert after.rent_usd - before.rent_usd == approx(carried * WRITE)
    assert after.ratio_effective == approx((before.rent_usd / READ + carried) / (after.rent_usd / WRITE))
    assert after.ratio_effective < after.ratio


def test_the_rate_is_the_last_quarter_hours_with_subagents(claude):
    writer = claude().call(100_000).call(1_000, after=1_000)
    writer.subagent("a").call(20_000, after=0)
    assert writer.seen(60).usd_per_hour == approx(4 * (100_000 * READ + 21_000 * WRITE))
    assert writer.seen(902).usd_per_hour == 0


def test_one_call_stamped_far_ahead_does_not_wipe_the_rate(claude):
    writer = claude().calls(2)
    rate = writer.seen().usd_per_hour
    assert writer.call(after=7_200).seen(-7_200).usd_per_hour == rate


@pytest.mark.parametrize(("context", "window"), [(100_000, None), (300_000, 1_000_000)])
def test_the_window_of_a_model_that_is_not_listed(claude, context, window):
    assert claude(model="mystery-1").call(context).seen().window_tokens == window


def test_a_long_curve_is_thinned_and_still_ends_at_the_total(claude):
    session = claude().calls(2_000, 20).seen()
    assert len(session.curve.points) <= 512
    assert (session.curve.points[-1].call, session.curve.points[-1].usd) == (2_000, approx(session.cost_usd))
