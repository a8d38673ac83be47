import pytest
from pytest import approx

from ctxwatch.economics.advice import by_urgency
from ctxwatch.render.advice import advice_line
from tests.builders import READ, WRITE


def said(writer, after=0, **settings):
    return advice_line(writer.seen(after, **settings), writer.at + after)


@pytest.fixture
def large(claude):
    """Make a session in the valley, with $1.52 riding on its cache."""
    return claude("large").calls(5).call(400_000)


@pytest.mark.parametrize("calls", [3, 45, 100])
@pytest.mark.parametrize("after", [0, 290, 4_000])
def test_quiet_while_little_is_at_stake(claude, calls, after):
    assert said(claude().calls(calls), after) is None


def test_in_the_tail(claude):
    assert said(claude().calls(165)) == (
        "It costs 40% too much: restarts would have saved at most $1.41. "
        "New task: /clear ~$0.09 · same task: /compact ~$0.31. "
        "Either pays back within 12 calls; carrying on is ~$0.04 a call."
    )


def test_close_to_the_window(claude):
    writer = claude().call(180_000).calls(9, 1_000)
    assert said(writer).startswith("It will be auto-compacted in ~13 calls, at 200k.")


def test_about_to_expire(large):
    assert said(large, 239) is None
    assert said(large, 250).startswith(
        "It goes cold in 0:50, ~$1.52 at stake. "
        "Reply to keep the cache ~$0.13 · /compact ~$0.40 if you are coming back · new task: /clear ~$0.09."
    )


def test_a_busy_session_is_not_asked_to_reply(large):
    assert said(large.run_by("busy"), 250) is None


def test_already_cold(large):
    assert "/clear ~$0.15 · same task: carry on ~$1.65 · or /compact ~$1.99" in said(large, 300)


def test_a_cold_restart_pays_back_when_the_moves_say(large):
    assert large.seen(300).move("compact").payback_calls == approx(2.97, abs=0.01)
    assert said(large, 300).endswith("/clear pays back at once; /compact pays back in 3 calls.")


def test_a_closed_session_gets_none(claude):
    assert said(claude().calls(165).close()) is None


def test_a_move_that_saves_nothing_is_not_advised(claude):
    assert "/clear" not in said(claude().call(400_000), 250)


def test_an_expiring_cache_ranks_first_and_the_rest_by_the_dollars_still_avoidable(claude, large):
    quiet, tail = claude("quiet").calls(45).seen(), claude("tail").calls(165).seen()
    expiring, deep = large.seen(250), claude("deep").calls(405).seen()
    assert by_urgency([quiet, tail, expiring, deep]) == [expiring, deep, tail, quiet]


class TestLoops:
    @staticmethod
    def loop(claude, every, read):
        writer = claude().calls(5).call(80_000)
        for _ in range(4):
            writer.wake(after=every).call(0, after=0, read=read)
        return writer

    def test_one_that_lands_cold_is_compared_with_fresh_sessions(self, claude):
        session = self.loop(claude, every=600, read=0).seen()
        loop = session.loop
        assert (loop.firings, loop.cold_firings, loop.interval_seconds) == (4, 4, 600)
        assert (loop.firing_usd, loop.fresh_firing_usd) == approx((120_000 * WRITE, 40_000 * WRITE))
        assert (loop.usd_per_day, loop.fresh_usd_per_day) == approx((64.8, 21.6))
        assert session.advice.kind == "loop"

    def test_one_that_lands_warm_is_cheaper_where_it_is(self, claude):
        session = self.loop(claude, every=240, read=None).seen()
        assert (session.loop.cold_firings, session.loop.firing_usd) == (0, approx(120_000 * READ))
        assert session.advice is None

    def test_one_that_has_stopped_is_not_advised_on(self, claude):
        assert self.loop(claude, every=600, read=0).seen(1_300).advice.kind != "loop"

    def test_a_firing_includes_the_subagents_that_it_launches(self, claude, run):
        writer = claude().call(1_000)
        writer.subagent("before").call(100_000)
        for number in range(2):
            writer.wake(after=600).call(0, after=0)
            writer.subagent(str(number)).call(100_000, after=2)
        assert writer.seen().loop.firing_usd == approx(1_000 * READ + 100_000 * WRITE)
        assert "Loops run unattended: $0.75" in run("report", "--all", "--full").out

    def test_a_firing_lasts_until_the_next_prompt(self, claude):
        loop = claude().calls(5).wake(after=60).calls(3).prompt().calls(9).seen().loop
        assert (loop.firings, loop.calls_per_firing, loop.usd_per_day) == (1, 3, None)
