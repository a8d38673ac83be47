"""How Gemini CLI's transcripts become calls and sessions."""

import json

import pytest
from pytest import approx

from ctxwatch.agents.registry import AGENTS
from ctxwatch.handoff.source import handoff_of
from ctxwatch.snapshot import Tokens
from tests.agents.writers import Gemini
from tests.builders import engine_on, look, snapshot_of


@pytest.fixture
def gemini(home):
    return Gemini(home)


def test_cached_tokens_are_inside_input_and_thoughts_outside_output(gemini):
    session = gemini.call(100_000, read=80_000, output=100, thoughts=900, tool=50).seen()
    assert (session.tokens, session.context_tokens) == (Tokens(20_050, 0, 80_000, 1_000), 100_000)
    assert session.cost_usd == approx(0.0401 + 0.016 + 0.012)


def test_a_long_context_costs_more(gemini):
    assert gemini.call(250_000).seen().cost_usd == approx(1.0)


def test_a_resume_is_no_compaction_and_rewound_calls_were_paid_for(gemini):
    gemini.calls(3).record({"$set": {"sessionId": gemini.id}}).record({"$patch": {"updates": []}})
    session = gemini.record({"$rewindTo": gemini.last["id"]}).call().seen()
    assert (session.calls, session.cycles, session.skipped_lines) == (4, 1, 0)


def test_a_compaction_between_turns_may_be_the_users(gemini):
    assert [restart.kind for restart in gemini.prompt().calls(6).compact().call().seen().restarts] == [
        "compact"
    ]


def test_the_turns_that_a_compaction_keeps_are_no_new_prompt(gemini):
    assert gemini.prompt().call().compact().message("user", content="Go on.").seen().waits_for_user


def test_a_document_under_any_name_and_with_its_keys_sorted(gemini, tmp_path):
    (copy := tmp_path / "copy").write_text(json.dumps(gemini.calls(2).document(), indent=2, sort_keys=True))
    assert look(copy).sessions[0].calls == 2


def test_a_history_that_is_set_again_counts_once(gemini):
    before = gemini.prompt().calls(6).compact().calls(6).use("bash", "x" * 999, command="ls").call().seen()
    after = gemini.record({"$set": {"messages": gemini.document()["messages"]}}).seen()
    assert after == before


def test_an_older_clients_document_is_followed_and_counts_once_when_resumed(gemini, report):
    lines, document = gemini.prompt("Mend it").calls(2).path, gemini.path.with_suffix(".json")
    early, late = gemini.document(), gemini.call().document()
    resumed = gemini.call().path.read_bytes()
    lines.unlink()
    engine = engine_on()
    for written, calls in ((early, 2), (late, 3)):
        document.write_text(json.dumps(written, indent=2))
        assert [(session.title, session.calls) for session in snapshot_of(engine, gemini.at).sessions] == [
            ("Mend it", calls)
        ]
    assert handoff_of("gemini", str(document), gemini.id).first_prompt == "Mend it"
    lines.write_bytes(resumed)
    assert (report()["totals"]["calls"], len(look().sessions)) == (4, 1)


def test_a_damaged_document_is_named(gemini, run):
    gemini.path.with_suffix(".json").write_text('{"sessionId": "a", "messages": [')
    assert ".json: not a whole Gemini CLI session" in run("doctor").out


def test_its_home_can_be_moved(gemini, home, monkeypatch):
    gemini.call()
    (home / "elsewhere").mkdir()
    (home / ".gemini").rename(home / "elsewhere" / ".gemini")
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "elsewhere"))
    assert len(look().sessions) == 1


@pytest.mark.parametrize(("share", "limit"), [(None, 524_288), (0.25, 262_144), ("half", 524_288)])
def test_the_limit_follows_its_settings(gemini, home, share, limit):
    settings = json.dumps({"url": "http://a", "model": {"compressionThreshold": share}})
    (home / ".gemini" / "settings.json").write_text(f"// mine\n{settings}")
    assert gemini.call().seen().limit_tokens == limit


def test_a_negative_prompt_keeps_its_cached_tokens(gemini):
    assert gemini.call(9_000, read=8_000, input=-5).seen().tokens == Tokens(cache_read=8_000)


def test_sessions_under_the_macos_sandbox_are_found_and_use_the_usual_settings(home, report):
    folder = Gemini(home / ".cache").call().path.parent
    assert report()["totals"]["calls"] == 1
    assert AGENTS["gemini"].home_of(str(folder)) == str(home / ".gemini")
