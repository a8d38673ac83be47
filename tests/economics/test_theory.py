from math import sqrt
from random import Random

import pytest
from pytest import approx

from ctxwatch.economics import theory


def random_sessions(count):
    """Generate random values of floor, growth and R."""
    dice = Random(2026)
    return [
        (10 ** dice.uniform(3, 5.5), 10 ** dice.uniform(1.5, 4), dice.uniform(5, 150)) for _ in range(count)
    ]


def movable_share(floor, growth, ratio):
    """Return the part of a well-timed bill that timing can move: `s` in docs/reference/model.md."""
    movable = sqrt(2 * ratio * floor * growth)
    return movable / (movable + floor + ratio * growth)


def bill_per_call(length, floor, growth, ratio):
    """Return the cost of a call in cache reads, for cycles of `length` calls, added up call by call."""
    calls = sum(floor + growth * call + ratio * growth for call in range(length))
    return (ratio * floor + calls) / length


@pytest.mark.parametrize(("ratio", "calls"), [(12.5, 39.2), (120, 121.5)])
def test_best_length(ratio, calls):
    assert theory.best_length(40_000, 650, ratio) == approx(calls, abs=0.05)


def test_the_valley_is_flat_and_its_right_wall_has_no_top():
    assert [theory.timing_factor(u) for u in (0.5, 1, 2)] == [0.25, 0, 0.25]
    assert theory.timing_factor(1_000) > 499


def test_the_movable_share_never_passes_41_percent():
    largest = max(movable_share(*session) for session in random_sessions(20_000))
    assert 0.414 < largest <= sqrt(2) - 1


def test_a_search_over_restart_points_finds_the_closed_form():
    for session in random_sessions(150):
        best = theory.best_length(*session)
        lengths = range(1, 3 * round(best) + 3, 1 + round(best) // 100)
        found = min(lengths, key=lambda length, session=session: bill_per_call(length, *session))
        assert found == approx(best, abs=lengths.step)


def test_the_premium_is_what_a_late_restart_adds_to_the_bill():
    session, best = (40_000, 100, 80), 253
    for u in (2, 4, 8):
        added = bill_per_call(u * best, *session) / bill_per_call(best, *session) - 1
        assert theory.premium(movable_share(*session), u) == approx(added, rel=0.01)


def test_a_young_session_pays_no_premium():
    assert (theory.premium(0.4, 0.1), theory.excess(5, 0.1)) == (0, 0)


@pytest.mark.parametrize(
    ("u", "premium", "zone"),
    [(0.49, 0, "warming"), (0.5, 0, "valley"), (2, 0.099, "valley"), (2, 0.1, "climbing"), (3, 0.25, "tail")],
)
def test_zones(u, premium, zone):
    assert theory.zone(u, premium, pain=0.25) == zone
