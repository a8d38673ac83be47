import pytest
from msgspec.structs import replace

from ctxwatch.economics.alerts import AlertGate
from ctxwatch.snapshot import AlertLevels, Plan, Snapshot
from tests.builders import engine_on, snapshot_of


class Listener:
    def __init__(self, writer, **alert_levels):
        self.writer, levels = writer, AlertLevels(**alert_levels)
        self.engine, self.gate = engine_on(writer.home, alert_levels=levels), AlertGate(levels)
        self.at_start_up = self.hear()

    def hear(self, after=0, muted=False):
        snapshot = snapshot_of(self.engine, self.writer.at + after)
        muted_keys = [f"claude:{self.writer.id}"] if muted else []
        return [alert.kind for alert in self.gate.due(snapshot, muted_keys)]


@pytest.fixture
def large(claude):
    return claude().calls(5).call(400_000)


def test_the_tail_alerts_at_a_dollar_of_excess_and_once_a_cycle(claude):
    writer = claude().calls(100)
    listener = Listener(writer)
    assert (writer.calls(35).seen().cycle.zone, listener.hear()) == ("tail", [])
    writer.calls(30)
    assert listener.hear() == ["tail"]
    writer.calls(30)
    assert listener.hear() == []
    writer.compact().calls(165)
    assert listener.hear() == ["tail"]


def test_an_expiring_cache_alerts_once_for_each_idle_spell(large):
    listener = Listener(large.run_by("idle"))
    assert [listener.hear(after) for after in (200, 245, 250, 400)] == [[], ["expiring"], [], []]
    large.prompt(after=500).call(read=0, after=0)
    assert [listener.hear(after) for after in (0, 245)] == [[], ["expiring"]]


def test_it_alerts_only_while_the_session_waits_for_its_user(large):
    listener = Listener(large.use("Bash"))
    assert listener.hear(250) == []
    large.run_by("waiting")
    assert listener.hear(251) == ["expiring"]


def test_the_rate_alerts_only_past_a_limit_that_is_set(claude):
    writer = claude().call()
    without, limited = Listener(writer), Listener(writer, rate_usd_per_hour=5)
    writer.subagent("runaway").call(400_000, after=0)
    assert (without.hear(), limited.hear(), limited.hear(1)) == ([], ["rate"], [])


@pytest.mark.parametrize(
    ("alert_levels", "after", "heard"),
    [({"stake_usd": 2}, 250, []), ({"warning_seconds": 120}, 185, ["expiring"])],
)
def test_thresholds_are_settings(large, alert_levels, after, heard):
    assert Listener(large, **alert_levels).hear(after) == heard


def heard(gate, at, **contents):
    return [alert.kind for alert in gate.due(Snapshot(at=at, pain=0.25, **contents), ())]


@pytest.mark.parametrize("is_timed", [True, False])
def test_a_blocked_session_alerts_after_a_minute_and_once_for_each_wait(claude, is_timed):
    free, gate = claude().call().seen(), AlertGate(AlertLevels())
    for since in (100, 1_000):
        assert heard(gate, since - 1, sessions=(free,)) == []
        blocked = replace(free, waiting_for="permission prompt", status_since=since if is_timed else None)
        waits = [heard(gate, since + waited, sessions=(blocked,)) for waited in (0, 59, 60, 500)]
        assert waits == [[], [], ["blocked"], []]


def test_a_plan_alerts_once_a_window_when_it_will_run_out_and_again_when_full():
    gate = AlertGate(AlertLevels())

    def hear(at, forecast, resets_at=1_000):
        return heard(gate, at, limits=(Plan("codex", 300, 0.7, resets_at, at, forecast=forecast),))

    forecasts = ["lasts", "stale", "runs out", "lasts", "runs out", "full", "full"]
    assert [at for at, forecast in enumerate(forecasts) if hear(at, forecast)] == [2, 5]
    assert hear(5_000, "runs out", resets_at=19_000) == ["plan"]


def test_history_read_at_start_up_is_silent(claude):
    writer = claude().calls(200)
    listener = Listener(writer)
    writer.call()
    assert (listener.at_start_up, listener.hear()) == ([], [])


def test_a_closed_session_is_silent(claude):
    writer = claude().call()
    listener = Listener(writer, rate_usd_per_hour=0.6)
    writer.calls(400).close()
    assert listener.hear(250) == []


def test_a_muted_session_is_silent_even_once_unmuted(claude):
    writer = claude().call()
    listener = Listener(writer)
    writer.calls(200)
    assert (listener.hear(muted=True), listener.hear()) == ([], [])
