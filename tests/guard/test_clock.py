"""When the clock steps back, a run is still what was written after its prompt."""

import shutil

import pytest
from pytest import approx

from ctxwatch.system.folders import cache_folder
from tests.builders import PRESENT


@pytest.fixture(params=[600, 3_600])
def step(request):
    return request.param


@pytest.fixture(params=["cached", "afresh"])
def check(request, hook, set_clock, run):
    """Run the tool hook just after a line, with all that came before in the history."""

    def check(writer, at=None):
        set_clock((at or writer.at) + 1)
        if request.param == "afresh":
            shutil.rmtree(cache_folder(), ignore_errors=True)
        told = hook(writer)
        run("report")
        return told

    return check


@pytest.fixture
def writer(claude):
    return claude(at=PRESENT + 86_400).prompt().calls(3, after=1_500)


def back(seconds, *writers):
    for writer in writers:
        writer.at -= seconds


def spent(told):
    return approx(float(told.partition("$")[2].split()[0]), abs=1)


def test_a_prompt_lets_a_stopped_session_go_on_and_its_run_is_guarded(writer, check, step):
    assert check(writer.prompt().spend(15).spend(15))
    back(step, writer)
    assert check(writer.prompt().spend(1)) is None
    assert check(writer, at=writer.at + 2 * step) is None
    assert spent(check(writer.spend(26))) == 27
    assert spent(check(writer, at=writer.at + 2 * step)) == 27
    assert check(writer.prompt().spend(1)) is None


def test_a_step_in_mid_run_loses_nothing_and_adds_nothing(writer, check, step):
    assert check(writer.spend(20).prompt().spend(13)) is None
    back(step, writer)
    assert spent(check(writer.spend(14))) == 27
    assert spent(check(writer, at=writer.at + 2 * step)) == 27
    assert check(writer.prompt().spend(1)) is None
    assert check(writer, at=writer.at + 2 * step) is None


def test_subagents_go_with_the_prompt_that_launched_them(writer, check, step):
    old = writer.prompt().launch("old").spend(15).spend(15)
    assert check(writer, at=old.at)
    back(step, writer)
    assert check(writer.prompt().call()) is None
    new = writer.launch("new").spend(27)
    assert spent(check(writer, at=new.at)) == 27
    assert spent(check(writer, at=new.at + 2 * step)) == 27
    assert check(writer.prompt(after=30).call(after=2 * step)) is None


def test_so_do_those_launched_after_a_step_in_mid_run(writer, check, step):
    writer.at = writer.launch("old").spend(20).at
    assert check(writer.prompt().spend(1)) is None
    back(step, writer)
    new = writer.launch("new").spend(26)
    assert spent(check(writer, at=new.at)) == 27
    assert spent(check(writer, at=new.at + 2 * step)) == 27


def test_a_step_that_only_a_subagent_sees(writer, check, step):
    subagent = writer.prompt().launch("a").spend(13)
    assert check(writer, at=subagent.at) is None
    back(step, subagent)
    assert spent(check(writer, at=subagent.spend(14).at)) == 27
    assert spent(check(writer, at=subagent.at + 2 * step)) == 27


def test_a_subagent_that_works_on_through_the_step_and_the_prompt(writer, check, step):
    subagent = writer.prompt().launch("a").spend(30)
    writer.at = subagent.at
    assert check(writer)
    back(step, writer, subagent)
    subagent.spend(5)
    assert check(writer.prompt(after=20).call()) is None
    subagent.at = writer.at
    assert spent(check(writer, at=subagent.spend(27).at)) == 27
    assert spent(check(writer, at=subagent.at + 2 * step)) == 27


def test_failures_count_across_a_step_and_not_across_a_prompt(writer, check, step):
    assert check(writer.prompt().fails(5)) is None
    back(step, writer)
    assert "failed 10 times" in check(writer.fails(5))
    assert check(writer.prompt().fails(9)) is None
    assert "failed 10 times" in check(writer.fails(1))


def test_the_monitor_drops_the_stop_at_the_prompt(writer, check, run, set_clock):
    assert check(writer.prompt().spend(30))
    assert "stopped" in run("--once").out
    back(600, writer)
    set_clock(writer.prompt().call().at)
    assert "stopped" not in run("--once").out


def test_a_long_run_is_cut_inside_a_page_of_calls(writer, check):
    assert check(writer.calls(100, 0).spend(30))
    back(600, writer)
    assert check(writer.prompt().spend(10).calls(150, 0, after=1)) is None
    assert spent(check(writer.spend(15))) == 27


def test_a_step_that_shows_in_no_call_hides_no_subagent(claude, check, step):
    writer = claude(at=PRESENT + 86_400).prompt().spend(1).line("system", step, subtype="away_summary")
    back(step, writer)
    background = writer.prompt(after=30).call().launch("a").spend(1)
    writer.at = background.at
    background.at = writer.prompt(after=30).call().at
    assert spent(check(writer, background.spend(30).at)) == 30
