import json

import pytest
from pytest import approx

from tests.builders import READ, WRITE

REMAINS = 37_400 + 26_000


@pytest.fixture
def resumed(claude):
    """It is at 437,400 tokens when a prompt meets an expired cache, and ten calls follow."""
    return claude().prompt().calls(5).call(397_400).prompt(after=4_000).call(0, read=0).calls(10, 0)


def test_a_held_prompt_becomes_a_clear(resumed, lever, run):
    found, dropped = lever("guard"), 437_400 - REMAINS
    assert found["saves_usd"] == approx(dropped * (WRITE + 10 * READ))
    cautious = 37_400 + 40_000
    assert found["saves_cautious_usd"] == approx(
        (437_400 - cautious) * (WRITE + 10 * READ) - 3 * cautious * READ
    )
    assert (found["at_most"], found["changes"], found["command"]) == (True, [], "ctxwatch guard --on")
    assert json.loads(run("guard", "--all", "--json").out)["prompts_held"]["count"] == 1


def test_a_prompt_soon_after_a_clear_has_too_little_at_stake(resumed, say):
    resumed.prompt(after=4_000).call(0, read=0)
    assert "held 1 prompt sent" in say("tune", "--lever", "guard")


def test_a_firing_is_never_held(claude, lever):
    claude().prompt().calls(5).call(400_000).wake(4_000).call(read=0).calls(10)
    assert lever("guard") is None


@pytest.mark.parametrize(("cold", "is_held"), [("false", False), ("2", False), ("1.4", True)])
def test_it_follows_the_rule_in_the_settings(resumed, lever, configure, cold, is_held):
    assert lever("guard")
    configure(f"[guard]\ncold = {cold}")
    assert bool(lever("guard")) == is_held


def test_it_is_not_proposed_once_it_is_on_and_undo_leaves_it_on(resumed, run, lever):
    assert "nothing to apply" in run("tune", "--all", "--apply", "--yes", "--lever", "guard").out
    run("guard", "--on", "--yes")
    assert "nothing to undo" in run("tune", "--undo", "--yes").out
    assert lever("guard") is None


def test_a_threshold_that_is_set_already_leaves_it_nothing_to_claim(claude, lever, settings):
    claude(model="claude-opus-5-6").call().calls(390, 1_500).prompt(after=4_000).call(0, read=0).calls(10, 0)
    assert lever("guard")["saves_usd"] > 3
    settings({"autoCompactWindow": 200_000})
    assert lever("guard") is None
