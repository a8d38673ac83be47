import json
from math import ceil

import pytest
from pytest import approx

from ctxwatch.agents.catalog import Catalog
from ctxwatch.economics.selection import Selection
from ctxwatch.engine.query import Query
from ctxwatch.settings.settings import Settings
from ctxwatch.store.store import Store
from tests.builders import OUTPUT, READ, START, WRITE, look

BEFORE, AFTER = 120_000, 40_000
ENTRY = AFTER * WRITE - BEFORE * READ
SAVES = (BEFORE - AFTER - 15_000) * READ
COMPACTION = BEFORE * READ + 6_500 * OUTPUT + ENTRY + 15_000 * WRITE


@pytest.fixture
def writer(claude):
    return claude().call(BEFORE)


def only_restart():
    """Return the one restart as the monitor has it, after checking that the report agrees."""
    query = Query(Catalog.of([]), Store(), Settings())
    query.sync()
    (reported,) = (restart for session in query.past(Selection()).sessions for restart in session.restarts)
    (shown,) = (restart for session in look().sessions for restart in session.restarts)
    assert shown == reported
    return shown


@pytest.mark.parametrize(("pause", "reading"), [(10, READ), (400, WRITE)])
def test_a_compaction(writer, pause, reading):
    at = writer.compact(after=pause).at
    writer.call(AFTER).calls(90, 100)
    restart, cost = only_restart(), BEFORE * reading + 6_500 * OUTPUT + ENTRY + 15_000 * WRITE
    assert (restart.call, restart.at, restart.kind, restart.before_tokens, restart.after_tokens) == (
        2,
        at,
        "compact",
        BEFORE,
        AFTER,
    )
    assert (restart.cost_usd, restart.saved_usd) == approx((cost, 90 * SAVES))
    assert restart.paid_back_after_calls == ceil(cost / SAVES)


def test_the_recorded_call_replaces_the_estimate(writer, claude):
    record = claude(
        path=writer.path.with_suffix("") / "subagents/model-calls/calls.jsonl.record", at=writer.at + 5
    )
    record.line("attachment", attachment={"type": "model_call", "sent": {"model": writer.model}})
    record.line("attachment", attachment={"type": "model_call", "came": {"usage": {"output_tokens": 2_000}}})
    writer.compact().call(AFTER)
    assert only_restart().cost_usd == approx(2_000 * OUTPUT + ENTRY + 15_000 * WRITE)


def test_one_that_lost_money(writer):
    writer.compact().call(118_000).calls(3, 0)
    restart = only_restart()
    assert (restart.saved_usd, restart.paid_back_after_calls) == (approx(3 * -13_000 * READ), None)


def test_where_the_client_would_have_compacted_the_saving_stops_and_that_cost_is_credited(writer):
    writer.compact().call(AFTER).calls(20, 10_000).call(-100_000)
    assert only_restart().saved_usd == approx(4 * SAVES + COMPACTION)


@pytest.mark.parametrize(
    ("trigger", "before", "forced"),
    [("auto", 155_000, True), ("auto", 168_000, True), ("auto", 100_000, False), ("manual", 166_000, False)],
)
def test_a_compaction_at_the_default_limit_is_neither_a_win_nor_a_loss(
    claude, report, run, trigger, before, forced
):
    writer = claude().call(90_000).call(before - 90_000)
    writer.line("system", 5, subtype="compact_boundary", compactMetadata={"trigger": trigger}).context = 0
    writer.call(AFTER).calls(40, 2_000)
    restart, (row,) = only_restart(), report()["receipts"]
    assert (restart.forced, restart.saved_usd is None, restart.cost_usd > 0) == (forced, forced, True)
    assert (row["count"], row["forced"], row["losses"]) == (1, forced, 0)
    assert ("neither a win nor a loss" in " ".join(run("report", "--all", "--full").out.split())) == forced


@pytest.mark.parametrize("variable", ["DISABLE_AUTO_COMPACT", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"])
def test_todays_environment_does_not_change_it(writer, report, monkeypatch, variable):
    writer.compact().call(AFTER).calls(20, 10_000)
    monkeypatch.setenv(variable, "1")
    assert report()["receipts"][0]["net_usd"] == approx(4 * SAVES)


def test_and_at_the_next_restart(writer):
    first, second = writer.compact().call(AFTER).calls(3, 0).compact().calls(9).seen().restarts
    assert (first.saved_usd, second.call) == (approx(3 * SAVES), 6)


def test_a_fork_has_no_payback_for_its_parents_compaction(writer):
    writer.compact().call(AFTER).fork().call()
    assert only_restart().saved_usd == 0


def test_without_a_price_it_gives_no_dollars(claude):
    claude(model="mystery-1").call(BEFORE).compact().call(AFTER).call()
    assert (only_restart().net_usd, only_restart().before_tokens) == (None, BEFORE)


class TestClear:
    @staticmethod
    def close(writer, at):
        totals = {"type": "cost-state", "startTime": int(at - 500) * 1_000, "totalDuration": 500_000}
        writer.raw(json.dumps(totals).encode() + b"\n")

    @pytest.fixture
    def successor(self, writer, claude):
        self.close(writer, writer.at + 900)
        new = claude("new", at=writer.at + 900).prompt("<command-name>/clear</command-name>", after=0.1)
        return new.call(AFTER).calls(30, 0)

    def test_it_is_joined_to_the_session_that_closed_at_that_moment(self, writer, successor):
        restart = only_restart()
        assert (restart.kind, restart.call, look().sessions[0].follows) == ("clear", 1, f"claude:{writer.id}")
        assert (restart.cost_usd, restart.saved_usd) == approx((ENTRY, 30 * (BEFORE - AFTER) * READ))

    def test_resuming_the_old_session_does_not_change_it(self, writer, successor):
        restart = only_restart()
        self.close(writer.call(after=5_000), writer.at)
        assert only_restart() == restart

    def test_even_once_that_is_only_in_the_history(self, writer, successor, run):
        run("report")
        writer.path.unlink()
        (session,) = json.loads(run("--json", "--all").out)["sessions"]
        assert (session["follows"], session["restarts"][0]["before_tokens"]) == (writer.id, BEFORE)

    @pytest.mark.parametrize(("cwd", "is_certain"), [("/src/api", False), ("/src/web", True)])
    def test_but_not_if_another_closed_there_too(self, writer, successor, claude, cwd, is_certain):
        self.close(claude("other", cwd=cwd).call(), writer.at + 901)
        assert bool(look().sessions[0].restarts) == is_certain

    def test_after_a_resume_it_is_joined_by_the_clients_process(self, claude):
        earlier, resumed = (
            claude(name, session_id="run", at=at).call(BEFORE) for name, at in (("a", 9e8), ("b", START))
        )
        for other in (earlier, resumed, claude("another client", at=START + 60).call()):
            self.close(other, other.at)
        claude("new", at=START + 900, session_id="run").prompt("<command-name>/clear</command-name>").call(
            AFTER
        )
        assert look().sessions[0].follows == f"claude:{resumed.id}"


def test_codex_would_have_compacted_within_the_window_that_it_states(codex):
    codex().call(235_000).line("compacted").call(AFTER - 235_000).calls(100, 1_000)
    restart = only_restart()
    assert restart.net_usd == approx(9 * (235_000 - AFTER - 15_000) * 0.25e-6)
