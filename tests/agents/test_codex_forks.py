"""Rollouts that point to a parent's history, or number the lines that they copied from it."""

import pytest
from pytest import approx

from ctxwatch.handoff.source import handoff_of
from tests.agents.test_recent_codex import compress
from tests.builders import agreed_costs, look


def shown(writer):
    return next(session for session in look().sessions if session.id == writer.id)


def test_a_quick_subagents_calls_are_its_own(codex):
    parent = codex(ordinal=0).call()
    parent.quick_subagent()
    assert parent.seen().subagent_cost_usd == approx(codex("alone").calls(2).seen().cost_usd)


def test_a_usage_record_in_its_own_name_ends_a_replay(codex):
    fork = codex(forked_from_id="parent").call(after=0)
    fork.line("token_usage_record", usage={"input_tokens": 1}, thread_id=fork.id).call(after=0.1)
    assert fork.seen().tokens.input == 650


@pytest.mark.parametrize("change", [None, "archived", "compressed"])
def test_a_fork_goes_on_in_its_parents_cycle_and_pays_only_for_its_own_calls(codex, home, run, change):
    straight = codex("straight").calls(130).seen()
    parent = codex(ordinal=0).calls(100)
    before, fork = parent.seen().cost_usd, parent.fork().call(after=0.1).calls(19)
    grandchild = fork.fork("again").calls(10)
    parent.calls(7), fork.calls(3)  # after the forks, so not in their past
    if change == "archived":
        (home / "codex/archived_sessions").mkdir()
        parent.path.rename(home / "codex/archived_sessions" / parent.path.name)
    elif change == "compressed":
        compress(parent)
    session = shown(grandchild)
    assert (session.cycle.u, session.cycle.floor_tokens) == (approx(straight.cycle.u), 40_000)
    assert agreed_costs(run)[fork.id] == approx(codex("as long").calls(123).seen().cost_usd - before)
    assert session.cost_usd == approx(straight.cost_usd - codex("most").calls(120).seen().cost_usd)


def test_a_fork_whose_parent_is_gone_keeps_its_own_calls(codex):
    parent = codex(ordinal=0).calls(3)
    fork = parent.fork().call(after=0.1)
    parent.path.unlink()
    assert fork.seen().calls == 1


def test_a_forks_hand_off_has_the_task_that_its_parent_was_given(codex):
    parent = codex(ordinal=0).event("user_message", message="Port it").call()
    fork = parent.fork().event("user_message", message="Go on").call()
    parent.event("user_message", message="Something else")
    note = handoff_of("codex", str(fork.path), fork.id)
    assert note.first_prompt == "Port it"
    assert "Something else" not in repr(note)
