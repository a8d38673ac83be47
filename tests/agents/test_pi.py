"""How pi's transcripts become calls and sessions."""

import json

import pytest
from pytest import approx

from ctxwatch.agents.registry import AGENTS
from ctxwatch.ledger.setting import LimitInputs
from tests.agents.writers import SONNET, Pi
from tests.builders import READ, WRITE, WRITE_1H, agreed_costs, look


@pytest.fixture
def pi(home):
    return Pi(home)


def test_warming_is_billed_outside_the_context_and_keeps_the_cache_warm(pi):
    pi.call(50_000).line("usage", 280, kind="cache_warm", model=SONNET, usage=pi.usage(read=50_000))
    session = pi.seen(after=200)
    assert (session.calls, session.cost_usd) == (1, approx(50_000 * (WRITE + READ)))
    assert session.cache.state == "warm"


def test_branch_summaries_and_tools_that_call_a_model_are_billed(pi):
    pi.call(1_000).line("branch_summary", summary="Tried A", usage=pi.usage(written=200))
    pi.line("message", message={"role": "toolResult", "toolName": "ask", "usage": pi.usage(written=30)})
    assert (pi.seen().calls, pi.seen().tokens.cache_write) == (1, 1_230)


def test_hour_long_writes_are_inside_the_writes_and_the_clock_starts_with_the_request(pi):
    session = pi.call(1_000, usage={"cacheWrite1h": 600}).seen()
    assert session.cost_usd == approx(600 * WRITE_1H + 400 * WRITE)
    assert session.cache.expires_at == pi.at - 2 + 3_600


def test_empty_and_repeated_replies_are_not_calls_but_a_reused_id_is(pi):
    pi.call(0).call(1_000, responseId="same").call(0, responseId="same").call(500, responseId="same")
    assert pi.call(responseId=None).call(responseId=None).seen().calls == 4


def test_an_old_compaction_has_no_usage_and_one_between_turns_may_be_the_users(pi):
    session = pi.calls(6).line("compaction", 5, summary="s", tokensBefore=40_000).call(9_000).seen()
    assert (session.compaction_cost_usd, [restart.kind for restart in session.restarts]) == (0, ["compact"])


@pytest.mark.parametrize("by", ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "settings"])
def test_a_moved_folder(pi, home, monkeypatch, by):
    agent, moved = home / ".pi" / "agent", home / "moved"
    pi.call()
    (agent if by == "PI_CODING_AGENT_DIR" else agent / "sessions").rename(moved)
    assert not look().sessions
    if by == "settings":
        (agent / "settings.json").write_text('\ufeff{"sessionDir": "~/moved", /* mine */}')
    else:
        monkeypatch.setenv(by, str(moved))
    assert len(look().sessions) == 1


def test_a_newer_format_is_named_and_the_others_carry_on(home, claude, run):
    newer = Pi(home, version=4).call()
    claude().call()
    assert f"{newer.path}: version 4 of pi's format is unknown" in run("doctor").out
    assert [session.dialect.name for session in look().sessions] == ["claude"]


@pytest.mark.parametrize(
    ("compaction", "limit"),
    [
        ({}, 983_616),
        ({"reserveTokens": 50_000}, 950_000),
        ({"reserveTokens": 850_000}, 150_000),
        ({"reserveTokens": "lots"}, 983_616),
        ({"reserveTokens": 1, "modelOverrides": {f"anthropic/{SONNET}": {"reserveTokens": 80_000}}}, 920_000),
        ({"enabled": False}, 1_000_000),
    ],
)
def test_the_limit_follows_its_settings(pi, home, compaction, limit):
    (home / ".pi/agent/settings.json").write_text(json.dumps({"compaction": compaction}))
    assert pi.call().seen().limit_tokens == limit


def test_tune_changes_one_member_deep_in_the_file_and_shows_no_other(home, run):
    Pi(home, model="claude-opus-5-6").call().calls(390, 1_500)
    models, kept = home / ".pi/agent/models.json", '      "apiKey":   "secret"'
    models.write_text(f'{{\n  "providers": {{\n    "anthropic": {{\n{kept}\n    }}\n  }}\n}}\n')
    (home / ".pi/agent/settings.json").write_text('{"lastChangelogVersion": "0.74.2"}')
    wanted = json.loads(run("tune", "--all", "--json").out)["recommended_tokens"]
    assert "secret" not in run("tune", "--all", "--apply", "--yes").out
    assert kept in models.read_text()
    assert json.loads(models.read_text())["providers"]["anthropic"]["modelOverrides"] == {
        "claude-opus-5-6": {"contextWindow": wanted + 16_384}
    }
    models.write_text('{"providers": []}')
    assert '"providers" is not a JSON object' in run("tune", "--all", "--apply", "--yes").err


def test_there_is_no_setting_without_a_provider(home):
    assert (
        AGENTS["pi"].settings.limit_setting({}, LimitInputs(home=str(home), model="a-model"), 150_000) is None
    )


@pytest.mark.parametrize("place", ["run-0/session.jsonl", "2026-12-01T12-00-01-000Z_x.jsonl"])
def test_a_session_under_another_files_name_is_its_subagent(pi, run, place):
    pi.call(10_000).subagent("scout", place).call(30_000)
    assert agreed_costs(run) == agreed_costs(run, pi.path) == {pi.id: approx(40_000 * WRITE)}
    assert pi.seen().subagent_cost_usd == approx(30_000 * WRITE)


def test_a_result_that_sums_subagents_bills_only_those_with_no_session_to_read(pi):
    child = pi.call(10_000).subagent("scout").call(30_000)
    session = pi.sums_up((child.path, 30_000), (None, 4_000), ("/tmp/run/session.jsonl", 2_000)).seen()
    assert session.cost_usd == approx(40_000 * WRITE + 6_000 * 1.25e-6)


@pytest.mark.parametrize(
    ("folder", "written"),
    [("/tmp/subagent-1", 40_000), ("/old/home/--src-api--", 10_000), ("C:\\pi\\--C--src--", 10_000)],
)
def test_a_subagent_in_a_temporary_folder_is_billed_whatever_its_files_name(pi, folder, written):
    session = pi.call(10_000).sums_up((f"{folder}/2026-12-01T12-00-09-000Z_scout.jsonl", 30_000)).seen()
    assert session.tokens.cache_write == written


def test_a_subagent_beside_its_parent_in_a_chosen_folder_is_billed_once(home, report):
    parent, child = (
        Pi(home, name, path=home / "chosen" / f"2026-12-01T12-00-00-000Z_{name}.jsonl") for name in "ab"
    )
    parent.call(10_000).sums_up((child.call(30_000).path, 30_000))
    assert report("--all", home / "chosen")["totals"]["tokens"]["cache_write"] == 40_000


@pytest.mark.parametrize(("provider", "usd"), [("google-vertex", 0.125), ("google", 0.075)])
def test_a_model_has_the_price_of_the_provider_that_served_it(pi, run, provider, usd):
    pi.model, pi.at = "gemini-2.5-pro", pi.at + 86_400
    pi.call(100_000, provider=provider)
    assert agreed_costs(run) == {pi.id: approx(usd)}
