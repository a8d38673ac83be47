import pytest
from pytest import approx

from tests.builders import READ, WRITE, WRITE_1H


@pytest.mark.parametrize(("ttl", "seconds", "price"), [("5m", 300, WRITE), ("1h", 3_600, WRITE_1H)])
def test_the_clock_runs_on_the_ttl_that_was_written(claude, ttl, seconds, price):
    writer = claude(ttl=ttl).call(100_000, output=500)
    cache = writer.seen(seconds - 1).cache
    assert (cache.state, cache.ttl_seconds, cache.expires_at) == ("warm", seconds, writer.at + seconds)
    assert (cache.warm_call_usd, cache.cold_call_usd) == approx((100_500 * READ, 100_500 * price))
    assert writer.seen(seconds).cache.state == "cold"


def test_it_starts_with_the_request_and_not_the_reply(claude):
    by_prompt = claude("a").prompt().call(after=100)
    by_request = claude("b").prompt().line("api-request", after=30, id="r").call(after=70)
    assert by_prompt.seen().cache.expires_at == by_prompt.at - 100 + 300
    assert by_request.seen().cache.expires_at == by_request.at - 70 + 300


def test_a_request_under_way_has_already_renewed_the_cache(claude):
    writer = claude().call().prompt(after=290).line("api-request", id="r")
    assert writer.seen(60).cache.expires_at == writer.at + 300


def test_a_call_that_only_reads_keeps_the_ttl(claude):
    assert claude(ttl="1h").call().call(0).seen().cache.ttl_seconds == 3_600


def test_a_drop_to_five_minutes_is_pointed_out(claude, run):
    writer = claude(ttl="1h").calls(2)
    writer.ttl = "5m"
    cache = writer.call().seen().cache
    assert (cache.ttl_seconds, cache.ttl_dropped) == (300, True)
    assert "dropped from 1h to 5m" in run(writer.path).out
    writer.ttl = "1h"
    assert not writer.call().seen().cache.ttl_dropped


def test_a_resume_restarts_the_clock_and_closing_does_not(claude):
    writer = claude().call()
    expires_at = writer.at + 300
    assert writer.line("cost-state", after=200).seen().cache.expires_at == expires_at
    assert writer.prompt(after=5_000).call(read=0, after=2).seen().cache.expires_at == writer.at + 298


def test_a_subagent_does_not_keep_the_parent_warm(claude):
    writer = claude().call()
    writer.subagent("a").calls(40)
    assert writer.seen(400).cache.state == "cold"


def test_after_a_compaction_little_is_at_stake(claude):
    writer = claude().calls(165).compact(after=200)
    cache = writer.seen(200).cache
    assert (cache.state, cache.stake_usd < 0.1, cache.cold_call_usd) == ("warm", True, approx(63_400 * WRITE))


def test_no_countdown_where_no_lifetime_is_promised(claude):
    cache = claude(model="deepseek-v4-pro").calls(3).seen().cache
    assert (cache.state, cache.expires_at, cache.ttl_seconds) == ("unknown", None, None)


def test_a_session_that_reports_no_caching_has_no_clock_and_no_misses(claude):
    session = claude().reply("a", input_tokens=50_000).reply("b", input_tokens=51_000).seen()
    assert (session.cache.state, session.misses) == ("unknown", ())


class TestIdleCompaction:
    @pytest.fixture
    def writer(self, claude):
        return claude(ttl="1h", version="2.1.358").calls(5).call(300_000)

    def test_the_warning_waits_until_it_is_overdue(self, writer):
        expected = writer.seen(55.5 * 60)
        assert (expected.cache.compacts_at, expected.advice) == (writer.at + 54 * 60, None)
        assert writer.seen(56 * 60).advice.kind == "expiring"

    def test_once_it_has_happened_there_is_no_warning(self, writer):
        session = writer.compact(after=54 * 60).seen(3 * 60)
        assert (session.cache.state, session.cache.compacts_at, session.advice) == ("warm", None, None)

    def test_the_clients_setting_turns_it_off(self, writer):
        (writer.home / "settings.json").write_text('{"idleCompaction": false}')
        assert writer.seen(55.5 * 60).advice.kind == "expiring"

    @pytest.mark.parametrize(
        ("ttl", "version", "size"), [("5m", "2.1.358", 3e5), ("1h", "2.1.99", 3e5), ("1h", "2.1.358", 1e5)]
    )
    def test_where_it_does_not_apply(self, claude, ttl, version, size):
        assert claude(ttl=ttl, version=version).call(int(size)).seen().cache.compacts_at is None
