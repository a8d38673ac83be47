"""A call that several sources hold is paid for once, by the same session on every screen."""

import json
import os
import shutil
import time

import pytest
from pytest import approx

from ctxwatch.ledger import overlaps
from tests.builders import GROWTH, READ, START, WRITE, Codex, agreed_costs, engine_on, look, snapshot_of


@pytest.fixture
def parent(claude):
    return claude().calls(160).call(read=0)


def next_call_usd(writer):
    return writer.context * READ + GROWTH * WRITE


@pytest.mark.parametrize("name", ["a", "b", "c"])  # so that the copy comes both before and after by path
@pytest.mark.parametrize("how", [{"forkedFrom": {"sessionId": "x"}}, {"keeps_ids": True}, {}])
def test_a_fork_pays_only_for_its_own_calls_rent_and_misses(parent, run, name, how):
    alone, own = parent.seen(), next_call_usd(parent)
    fork = parent.fork(name, **how).call()
    assert agreed_costs(run) == approx({parent.id: alone.cost_usd, fork.id: own})
    session = next(session for session in look().sessions if session.id == fork.id)
    rent = (parent.context - 40_000) * READ
    assert (session.misses, session.copied_calls, session.cycle.u > alone.cycle.u) == ((), 161, True)
    assert session.total_excess_usd == approx(rent * (1 - 1 / session.cycle.u) ** 2)


def test_the_lines_own_id_decides_even_if_the_original_goes_on(parent, run):
    fork = parent.fork(keeps_ids=True)
    whole = parent.call().seen().cost_usd
    assert agreed_costs(run) == approx({fork.id: 0, parent.id: whole})


@pytest.mark.parametrize("names", ["ab", "ba", "cd", "dc"])
def test_a_fork_of_a_fork(parent, run, names):
    expected = {parent.id: parent.seen().cost_usd}
    for name in names:
        own, parent = next_call_usd(parent), parent.fork(name).call()
        expected[parent.id] = own
    assert agreed_costs(run) == approx(expected)


def test_a_live_fork_does_not_pay_for_a_parent_that_is_too_old_to_show(parent):
    os.utime(parent.path, (parent.at, parent.at))
    own, fork = next_call_usd(parent), parent.fork().call(after=86_400)
    (session,) = look(now=fork.at, since=7_200).sessions
    assert (session.id, session.cost_usd) == (fork.id, approx(own))


def test_a_live_fork_does_not_pay_for_a_parent_that_only_the_history_has(parent, run, report):
    own, fork = next_call_usd(parent), parent.fork().call()
    report()
    parent.path.unlink()
    assert json.loads(run("--json", "--all").out)["cost_usd"] == approx(own)
    given = json.dumps({"transcript_path": str(fork.path)}).encode()
    assert f"${own:.2f}" in run("statusline", stdin=given).out


def test_a_fork_that_appears_while_the_monitor_runs(parent):
    engine = engine_on()
    before = snapshot_of(engine, START + 9_000).cost_usd
    own = next_call_usd(parent)
    parent.fork().call()
    assert snapshot_of(engine, START + 9_000).cost_usd == approx(before + own)


def test_a_flat_subagent_file_that_repeats_its_parents_calls(claude, run):
    parent = claude().calls(4)
    alone, subagent = parent.seen().cost_usd, parent.subagent("0", parent.path.parent).call(10_000)
    for line in parent.path.read_text().splitlines()[1:3]:
        subagent.write(json.loads(line) | subagent.common)
    assert agreed_costs(run) == approx({parent.id: alone + 10_000 * WRITE})
    assert parent.seen().main_cost_usd == approx(alone)


def test_a_rollout_that_is_both_live_and_archived(codex, run, home):
    writer = codex(at=time.time() - 100).calls(5)
    before = json.loads(run("--json").out)["sessions"][0]
    (home / "codex/archived_sessions").mkdir()
    shutil.copy(writer.path, home / "codex/archived_sessions")
    (session,) = json.loads(run("--json").out)["sessions"]
    assert (session["usd_per_hour"], agreed_costs(run)) == (
        before["usd_per_hour"],
        {writer.id: before["cost_usd"]},
    )


def test_a_thread_that_goes_on_in_a_second_rollout(codex, run, tmp_path):
    whole, first = Codex(tmp_path).calls(140), codex().calls(70)
    second = Codex(tmp_path / "second", at=first.at, history_base={})
    second.context, second.total = first.context, first.total
    second.calls(70).path.rename(first.path.with_stem(f"{first.path.stem}_segment"))
    assert agreed_costs(run) == approx({first.id: whole.seen().cost_usd})
    assert look().sessions[0].cycle == whole.seen().cycle


@pytest.mark.parametrize("pile", [2, 99])
def test_a_ledger_does_not_overlap_itself(monkeypatch, pile):
    monkeypatch.setattr(overlaps, "_HASHES_IN_A_PILE", pile)
    call_hashes = {"a": b"1111" + b"2222", "b": b"3333" + b"2222", "c": b"4444" * 2}
    found = overlaps.Overlaps()
    found.update(call_hashes)
    assert found.by_key == {"a": {"b"}, "b": {"a"}}


@pytest.mark.parametrize("name", ["a", "b", "c"])
def test_a_stored_decision_stands_when_the_parent_is_resumed_or_forgotten(parent, run, name):
    own, fork = next_call_usd(parent), parent.fork(name).call()
    assert agreed_costs(run)[fork.id] == approx(own)
    parent.calls(5)
    assert agreed_costs(run) == approx({fork.id: own, parent.id: parent.seen().cost_usd})
    run("forget", parent.id, "--yes")
    assert agreed_costs(run) == approx({fork.id: own})


@pytest.mark.parametrize("name", ["a", "b", "c"])
def test_a_decision_that_only_the_path_made_is_not_stored(parent, run, name):
    fork, own = parent.fork(name), next_call_usd(parent)
    assert sum(agreed_costs(run).values()) == approx(parent.seen().cost_usd)
    fork.call()
    assert agreed_costs(run)[fork.id] == approx(own)


def test_subagents_with_one_id_and_different_lost_parents_are_two_sessions(claude, report):
    for name in ("a", "b"):
        parent = claude(name)
        parent.subagent("same").reply(f"call of {name}", input_tokens=1_000)
        parent.path.unlink()
    assert len({session.key for session in look().sessions}) == len(report()["sessions"]) == 2


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_a_copied_subagent_goes_with_the_owner_of_its_parents_calls(claude, run, names):
    parent = claude(names[0]).calls(3)
    subagent = parent.subagent("explorer").calls(4)
    whole = parent.call(after=60).seen().cost_usd
    fork = parent.fork(names[1]).call()
    fork.subagent("explorer").raw(subagent.path.read_bytes().replace(parent.id.encode(), fork.id.encode()))
    assert agreed_costs(run)[parent.id] == approx(whole)
    run("forget", "--yes", parent.id)
    assert agreed_costs(run)[fork.id] == approx(fork.context * READ + GROWTH * (WRITE - READ))
