"""Where the client will compact."""

import json
import os
import time

import pytest

from tests.builders import engine_on, iso


def set_window(writer, tokens):
    (writer.home / "settings.json").write_text(json.dumps({"autoCompactWindow": tokens}))
    return writer


def compacts_itself(writer, trigger="auto"):
    metadata = {"trigger": trigger, "preTokens": writer.context + 500}
    writer.context = 0
    return writer.line("system", 5, subtype="compact_boundary", compactMetadata=metadata)


@pytest.mark.parametrize(
    ("model", "window", "limit"),
    [
        ("claude-opus-5-6", 1_000_000, 367_000),
        ("claude-sonnet-4-6", 200_000, 167_000),
        ("mystery-1", None, None),
    ],
)
def test_the_defaults(claude, model, window, limit):
    session = claude(model=model).call().seen()
    assert (session.window_tokens, session.limit_tokens) == (window, limit)


def test_a_context_above_a_limit_disproves_it_once_another_call_follows(claude):
    writer, limits = set_window(claude(model="claude-opus-5-6"), 150_000), []
    for grow in (117_000, 1, 0, 250_000, 0, 600_001, 0):
        limits.append(writer.call(grow).seen().limit_tokens)
    assert limits == [117_000, 117_000, 367_000, 367_000, 967_000, 967_000, 1_000_000]


@pytest.mark.parametrize(("trigger", "limit"), [("auto", 120_500), ("manual", 167_000)])
def test_an_automatic_compaction_sets_it_until_that_is_disproved(claude, trigger, limit):
    writer = compacts_itself(claude().call(120_000), trigger).call()
    assert writer.seen().limit_tokens == limit
    assert writer.call(100_000).call().seen().limit_tokens == 167_000


@pytest.mark.parametrize("trigger", ["auto", "manual"])
@pytest.mark.parametrize("is_set_first", [True, False])
def test_a_setting_made_in_mid_session_beats_what_came_before(claude, trigger, is_set_first):
    writer = set_window(claude(model="claude-opus-5-6").call(301_000), 183_000)
    changed_at = writer.at + (1 if is_set_first else 20)
    os.utime(writer.home / "settings.json", (changed_at, changed_at))
    session = compacts_itself(writer, trigger).call(50_000).call(95_000).seen()
    assert (session.limit_tokens, session.advice.near_window) == (150_000, True)


def test_a_setting_that_was_there_all_along_does_not(claude):
    writer = set_window(claude(model="claude-opus-5-6"), 183_000)
    os.utime(writer.home / "settings.json", (writer.at, writer.at))
    assert compacts_itself(writer.call(301_000)).call().seen().limit_tokens == 301_500


def test_an_automatic_compaction_says_nothing_of_another_model(claude):
    writer = compacts_itself(claude().call(120_000)).call()
    assert writer.call(message={"model": "claude-opus-5-6"}).seen().limit_tokens == 367_000


@pytest.mark.parametrize(
    ("first", "growth", "warned"), [(149_000, 0, False), (150_300, 0, True), (60_000, 4_000, True)]
)
def test_the_warning_comes_at_nine_tenths_or_twenty_calls_before(claude, first, growth, warned):
    session = claude().call(first).calls(20, growth).seen()
    assert (session.advice is not None and session.advice.near_window) == warned


def test_one_large_file_early_on_does_not_shorten_the_forecast_much(claude):
    session = claude().calls(5).call(40_000).seen()
    assert (session.cycle.calls_to_window, session.advice) == (int(87_000 / (88_000 / 61)), None)


def test_a_session_in_the_tail_is_warned_too(claude):
    advice = claude().calls(190).seen().advice
    assert (advice.kind, advice.near_window) == ("tail", True)


def test_the_call_before_a_compaction_disproves_nothing(claude):
    writer = claude(model="claude-opus-5-6").call(360_000).call(9_000).compact().calls(3)
    assert writer.seen().limit_tokens == 367_000


@pytest.mark.parametrize(("version", "limit"), [("2.1.237", 967_000), ("2.1.238", 367_000)])
def test_older_clients_have_no_default_short_of_the_window(claude, version, limit):
    assert claude(model="claude-opus-5-6", version=version).call().seen().limit_tokens == limit


def test_a_running_monitor_notices_a_new_setting_with_no_new_call(claude):
    writer = claude(at=time.time() - 100).call()
    engine = engine_on(writer.path)
    assert engine.poll(time.time()).sessions[0].limit_tokens == 167_000
    set_window(writer, 130_000)
    engine.rescan()
    assert engine.poll(time.time()).sessions[0].limit_tokens == 97_000


class TestWhatTheLatestSessionShowed:
    @pytest.fixture
    def earlier(self, claude):
        return lambda name="earlier", days=2, **options: claude(
            name, at=time.time() - days * 86_400, **options
        )

    @pytest.fixture
    def limits(self, claude, run, home):
        """Return a new session's window and limit, once the earlier ones are in the history alone."""

        def seen(**options):
            run("report", "--all")
            for path in home.glob("claude/projects/*/*.jsonl"):
                path.unlink()
            claude(at=time.time() - 100, **options).call()
            (session,) = json.loads(run("--json").out)["sessions"]
            (tuned,) = json.loads(run("tune", "--json", "--since", "1h").out)["by_agent"]
            assert tuned["limit"]["tokens"] == session["limit_tokens"]
            return session["window_tokens"], session["limit_tokens"]

        return seen

    def test_a_long_context_shows_the_long_window(self, earlier, limits):
        earlier().call(210_000)
        assert limits() == (1_000_000, 967_000)

    def test_the_latest_automatic_compaction_shows_the_limit(self, earlier, limits):
        earlier("oldest", days=3).call(210_000)
        compacts_itself(earlier().call(155_000)).call()
        assert limits() == (200_000, 155_500)

    def test_but_not_on_another_model(self, earlier, limits):
        compacts_itself(earlier(model="claude-opus-4-6").call(155_000)).call()
        assert limits() == (200_000, 167_000)

    def test_nor_for_the_same_model_with_its_long_window(self, earlier, limits):
        compacts_itself(earlier().call(155_000)).call()
        assert limits(model="claude-sonnet-4-6[1m]") == (1_000_000, 967_000)

    def test_nor_once_a_later_session_has_gone_well_past_it(self, earlier, limits):
        compacts_itself(earlier().call(96_000)).call()
        earlier("later", days=1).call(140_000)
        assert limits() == (200_000, 167_000)

    def test_nor_against_a_setting(self, earlier, limits):
        set_window(compacts_itself(earlier().call(120_000)).call(), 190_000)
        assert limits() == (200_000, 157_000)

    def test_nor_if_another_projects_setting_caused_it(self, earlier, limits, tmp_path):
        (tmp_path / ".claude").mkdir()
        (tmp_path / ".claude/settings.json").write_text('{"autoCompactWindow": 130000}')
        compacts_itself(earlier(cwd=str(tmp_path)).call(96_000)).call()
        assert limits() == (200_000, 167_000)

    def test_nor_if_the_client_has_since_gained_a_lower_default(self, earlier, limits):
        compacts_itself(earlier(model="claude-opus-5-6", version="2.1.200").call(960_000)).call()
        assert limits(model="claude-opus-5-6", version="2.1.358") == (1_000_000, 367_000)


class TestWhatTheStatusLineIsTold:
    @pytest.fixture
    def tell(self, run):
        def seen_after(writer, window, percent=None, **fields):
            context = {"context_window_size": window, "used_percentage": percent}
            context["current_usage"] = {"cache_read_input_tokens": writer.context}
            given = {
                "transcript_path": str(writer.path),
                "model": {"id": writer.model},
                "context_window": context,
            }
            run("statusline", stdin=json.dumps(given | fields).encode())
            return json.loads(run("--json").out)["sessions"][0]

        return seen_after

    @pytest.fixture
    def writer(self, claude):
        return claude(model="claude-opus-5-6", at=time.time() - 100).call(80_000)

    def test_the_window_reaches_the_monitor(self, claude, tell):
        session = tell(claude(at=time.time() - 100).call(160_000), 1_000_000, 16)
        assert (session["window_tokens"], session["limit_tokens"], session["advice"]) == (
            1_000_000,
            967_000,
            None,
        )

    @pytest.mark.parametrize(
        ("percent", "limit"), [(40, 167_000), (20, 367_000), (8, 967_000), (30, None), (64, 92_000)]
    )
    def test_the_percentage_rules_out_a_setting_that_is_not_in_force(self, writer, tell, percent, limit):
        assert tell(set_window(writer, 200_000), 1_000_000, percent)["limit_tokens"] == limit

    def test_its_environment_counts_where_the_monitors_lacks_it(self, writer, tell, run, monkeypatch):
        with monkeypatch.context() as patch:
            patch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "125000")
            tell(writer, 1_000_000, 64)
        assert json.loads(run("--json").out)["sessions"][0]["limit_tokens"] == 92_000

    def test_its_cache_clock_holds_until_the_next_call(self, writer, tell, run):
        expires_at = int(writer.at) + 3_000
        cache = tell(writer, 1_000_000, prompt_cache={"warm": True, "ttl": "1h", "expires_at": expires_at})[
            "cache"
        ]
        assert (cache["ttl_seconds"], cache["expires_at"]) == (3_600, iso(expires_at).replace("+00:00", "Z"))
        assert tell(writer, 1_000_000, prompt_cache={"warm": False})["cache"]["state"] == "cold"
        writer.call(after=150)
        assert json.loads(run("--json").out)["sessions"][0]["cache"]["state"] == "warm"


def test_the_monitor_follows_an_administrators_limit_and_tune_names_it(claude, managed, run):
    writer = set_window(claude(model="claude-opus-5-6").calls(300, 2_000), 150_000)
    managed.mkdir()
    (managed / "managed-settings.json").write_text(json.dumps({"autoCompactWindow": 900_000}))
    assert writer.seen().limit_tokens == 867_000
    (hiding,) = json.loads(run("tune", "--all", "--json").out)["by_agent"][0]["hidden_by"]
    assert hiding["source"].endswith("managed-settings.json")
