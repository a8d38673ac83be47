"""How Codex CLI's transcripts become calls and sessions."""

import json

import pytest
from pytest import approx

from ctxwatch.render.advice import advice_line
from ctxwatch.snapshot import Tokens
from tests.builders import START, iso, look


def test_cached_tokens_are_inside_input_and_reasoning_inside_output(codex):
    session = codex().call(100_000, read=80_000, output=1_000, reasoning_output_tokens=600).seen()
    assert (session.tokens, session.window_tokens) == (Tokens(20_000, 0, 80_000, 1_000), 258_400)
    assert session.cost_usd == approx(0.05 + 0.02 + 0.015)
    assert (session.dialect.name, session.project, session.model) == ("codex", "tools", "gpt-5.4")


def test_repeated_and_empty_events_are_not_calls(codex):
    writer = codex().call()
    session = writer.event("token_count", info=writer.info).event("token_count", info=None).seen()
    assert (session.calls, session.skipped_lines) == (1, 0)


def test_a_compaction_and_the_empty_count_after_it(codex):
    writer = codex().calls(10).line("compacted")
    info = {
        "total_token_usage": {"input_tokens": 1},
        "last_token_usage": {"input_tokens": 0, "output_tokens": 9},
    }
    assert writer.event("token_count", info=info).seen().just_compacted
    assert (writer.call().seen().calls, writer.seen().cycles) == (11, 2)


@pytest.mark.parametrize(("model", "factor"), [("gpt-5.4", 2), ("gpt-5.5", 2.5)])
def test_the_priority_tier(codex, model, factor):
    priority = codex("a", model).event(
        "thread_settings_applied", thread_settings={"service_tier": "priority"}
    )
    assert priority.call().seen().cost_usd == approx(factor * codex("b", model).call().seen().cost_usd)


def test_cache_writes_and_a_countdown_only_on_models_that_have_them(codex):
    new = codex("new", "gpt-5.6-sol").call(100_000, cache_write_input_tokens=80_000).seen()
    assert (new.cost_usd, new.cache.ttl_seconds) == (approx(0.1 + 0.5), 1_800)
    assert codex("old").calls(2).seen().cache.expires_at is None


@pytest.mark.parametrize(
    "link",
    [
        lambda parent: {"parent_thread_id": parent, "source": {"subagent": "review"}},
        lambda parent: {"source": {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}},
    ],
)
def test_a_subagent_costs_its_parent_or_stands_alone(codex, link):
    parent = codex("parent").call(10_000)
    codex("child", **link(parent.id)).call(20_000)
    (session,) = look().sessions
    assert (session.id, session.cost_usd, session.subagent_cost_usd) == (
        parent.id,
        approx(0.075),
        approx(0.05),
    )
    parent.path.unlink()
    assert [session.cost_usd for session in look().sessions] == approx([0.05])


def test_a_named_rollout_finds_its_archived_subagent(codex, home):
    parent, archive = codex("parent").call(), home / "codex" / "archived_sessions"
    child = codex("child", parent_thread_id=parent.id).call().path
    archive.mkdir()
    child.rename(archive / child.name)
    assert len(parent.seen().subagents) == 1


def test_a_fork_pays_only_for_its_own_calls(codex):
    fork = codex(forked_from_id="gone").line("session_meta", id="gone", cwd="/elsewhere")
    session = fork.calls(50, after=0.01).call(1_000, after=5).seen()
    assert (session.id, session.calls, session.tokens.input) == (fork.id, 51, 1_000)


def test_advice_names_codexs_own_commands(codex):
    writer = codex().calls(220)
    assert "New task: /new " in advice_line(writer.seen(), writer.at)


def test_heavy_items_come_from_tool_outputs(codex):
    writer = codex().calls(5)
    writer.line(
        "response_item", type="function_call", name="shell", call_id="1", arguments='{"cmd": "cat log"}'
    )
    writer.line("response_item", type="function_call_output", call_id="1", output="x" * 40_000)
    (item,) = writer.call(10).call(10_000).seen().heavy
    assert (item.kind, item.label, item.tokens) == ("command", "cat log", 10_000)


def test_the_plans_limits_are_in_the_header(codex, run):
    writer = codex()
    week = {"used_percent": 61.0, "window_minutes": 10_080, "resets_at": writer.at + 9_000}
    writer.call(rate_limits={"primary": {"used_percent": 12, "window_minutes": 300}, "secondary": week})
    header = " ".join(run("--at", "2026-12-01T12:10Z").out.splitlines()[:2])
    assert [text for text in ("codex 5h 12%", "7d 61%", "(9m ago)") if text not in header] == []


def test_a_folder_that_mixes_agents_under_any_names(claude, codex, tmp_path, run):
    mixed = tmp_path / "mixed"
    mixed.mkdir()
    claude().call().path.rename(mixed / "a.jsonl")
    codex().call().path.rename(mixed / "b.jsonl")
    assert {session["agent"] for session in json.loads(run("--json", "--all", mixed).out)["sessions"]} == {
        "claude",
        "codex",
    }
    assert len(json.loads(run("report", "--all", "--json", mixed).out)["by_agent"]) == 2


def test_a_renamed_rollout_with_sorted_keys(codex, tmp_path):
    lines = codex(instructions="x" * 999).call().path.read_text().splitlines()
    copy = tmp_path / "copy.jsonl"
    copy.write_text("\n".join(json.dumps(json.loads(line), sort_keys=True) for line in lines))
    assert look(copy).sessions[0].calls == 1


def test_a_damaged_count_is_skipped_and_counted(codex):
    session = codex().call().call(output="many").raw(b"{oops\n").call().seen()
    assert (session.calls, session.skipped_lines) == (2, 2)


@pytest.mark.parametrize(
    ("written", "resets_at"),
    [
        (START + 9_000, START + 9_000),
        (iso(START + 9_000), START + 9_000),
        (1_000 * START, None),
        (-1e18, None),
        ("soon", None),
    ],
)
def test_an_odd_reset_time_loses_no_reading(codex, run, written, resets_at):
    limits = {"primary": {"used_percent": 61, "window_minutes": 10_080, "resets_at": written}}
    writer = codex().call(rate_limits=limits)
    assert [(plan.used, plan.resets_at) for plan in look(now=writer.at).limits] == [(0.61, resets_at)]
    assert "7d 61%" in run("--at", iso(writer.at)).out


@pytest.mark.parametrize("written", [100_000, 100_000.0])
def test_a_window_may_be_written_with_a_point(codex, written):
    writer = codex().call()
    writer.path.write_text(writer.path.read_text().replace("258400", str(written)))
    assert writer.seen().window_tokens == 100_000
