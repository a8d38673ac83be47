import json
import os

import pytest

from ctxwatch.agents.registry import AGENTS
from ctxwatch.ledger.setting import LimitInputs
from ctxwatch.statusline import saved_line

claude, codex = AGENTS["claude"], AGENTS["codex"]
MILLION, OPUS = 1_000_000, "claude-opus-5-6"


def limits(agent, environment, home, cwd, model, window, version, **others):
    inputs = LimitInputs(home=home, cwd=cwd, model=model, window=window, version=version, **others)
    return agent.settings.limits(environment, inputs)


def setting_for(agent, home, provider):
    return agent.settings.limit_setting(
        {}, LimitInputs(home=str(home), provider=provider, model=OPUS), 200_000
    )


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def claude_limits(home):
    def find(user=(), project=(), local=(), model=OPUS, window=MILLION, environment=(), version=""):
        put(home / ".claude/settings.json", user or {})
        put(home / "app/.claude/settings.json", project or {})
        put(home / "app/.claude/settings.local.json", local or {})
        return limits(
            claude, dict(environment), str(home / ".claude"), str(home / "app"), model, window, version
        )

    return find


def window_of(size):
    return {"autoCompactWindow": size}


def for_model(size, model=OPUS):
    return {"modelSettings": {model: window_of(size)}}


@pytest.mark.parametrize(
    ("model", "window", "expected"),
    [
        (OPUS, MILLION, [367_000, 967_000]),
        ("claude-opus-4-7", MILLION, [367_000, 967_000]),
        ("claude-opus-4-6[1m]", MILLION, [967_000]),
        ("claude-sonnet-4-20250514", MILLION, [967_000]),
        ("claude-haiku-4-5-20251001", 200_000, [167_000]),
        ("deepseek-v4-pro", MILLION, [967_000]),
    ],
)
def test_the_default_depends_on_the_model(claude_limits, model, window, expected):
    assert [limit.tokens for limit in claude_limits(model=model, window=window)] == expected


def test_each_place_is_listed_strongest_first(claude_limits):
    files = window_of(160_000) | for_model(150_000), window_of(140_000), window_of(130_000)
    found = claude_limits(*files, environment={"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "120k"})
    assert [(limit.tokens + 33_000, limit.source, limit.rank) for limit in found] == [
        (120_000, "CLAUDE_CODE_AUTO_COMPACT_WINDOW", "stronger"),
        (130_000, "autoCompactWindow in ~/app/.claude/settings.local.json", "stronger"),
        (140_000, "autoCompactWindow in ~/app/.claude/settings.json", "stronger"),
        (150_000, f"modelSettings.{OPUS}.autoCompactWindow in ~/.claude/settings.json", "stronger"),
        (160_000, "autoCompactWindow in ~/.claude/settings.json", "user"),
        (400_000, "the client's default", "default"),
        (MILLION, "the model's window", "default"),
    ]


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        (window_of(150_000) | for_model("auto"), 367_000),
        (for_model(190_000, "opus"), 157_000),
        (for_model(190_000, "claude-sonnet-5-6"), 367_000),
        (window_of(600_000), 567_000),
        ({"env": {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "50000"}}, 67_000),
        ({"env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "10"}}, 98_000),
        ({"autoCompactEnabled": False} | window_of(150_000), 997_000),
        ({"env": {"DISABLE_AUTO_COMPACT": "1"}}, 997_000),
        ('\ufeff{"autoCompactWindow": 150000}', 117_000),
        *((window_of(bad), 367_000) for bad in ("150k", 99_999, True, None, [1], 1.5e5 + 0.5)),
        *(
            (bad, 367_000)
            for bad in ('{"autoCompactWindow": 150000,}', "[]", '{"env": 1, "modelSettings": []}')
        ),
    ],
)
def test_values_are_taken_or_ignored_as_the_client_does(claude_limits, user, expected):
    assert claude_limits(user)[0].tokens == expected


def test_a_setting_cannot_pass_the_models_window(claude_limits):
    assert claude_limits(window_of(600_000), window=200_000)[0].tokens == 167_000


def test_a_session_in_the_home_folder_has_no_project_settings(home):
    put(home / ".claude/settings.json", window_of(150_000))
    assert [limit.rank for limit in limits(claude, {}, str(home / ".claude"), str(home), OPUS, MILLION, "")][
        :2
    ] == [
        "user",
        "default",
    ]


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
@pytest.mark.posix("a FIFO")
def test_nothing_on_disk_makes_it_raise_or_wait(home, agent):
    for name in ("settings.json", "config.toml", "models.json", "opencode.json"):
        os.mkfifo(home / name)
    assert limits(agent, {}, str(home), "/no\0where", OPUS, MILLION, "") == limits(
        agent, {}, None, "", OPUS, MILLION, ""
    )


def test_what_is_offered_to_paste_gives_the_limit_asked_for(home):
    setting = setting_for(claude, home, "")
    assert (setting.text, setting.command) == ('"autoCompactWindow": 233000', "/autocompact 233k")
    lifetime = claude.settings.lifetime_setting(str(home), 3600, of_subagents=False)
    put(home / "settings.json", f"{{{setting.text}, {lifetime.text}}}")
    put(home / "config.toml", setting_for(codex, home, "").text)
    assert {limits(agent, {}, str(home), "", OPUS, MILLION, "")[0].tokens for agent in (claude, codex)} == {
        200_000
    }
    assert claude.settings.lifetime(str(home), of_subagents=False) == 3600


@pytest.mark.parametrize(("trust", "project"), [("trusted", [100_000]), ("untrusted", [])])
def test_codex_reads_a_trusted_project_then_the_profile_and_stops_at_nine_tenths(home, trust, project):
    key = "model_auto_compact_token_limit"
    put(home / "app/.codex/config.toml", f"{key} = 100_000")
    put(
        home / ".codex/config.toml",
        f'{key} = 900_000\nprofile = "x"\n[profiles.x]\n{key} = 150_000\n'
        f'[projects.{json.dumps(str(home / "app"))}]\ntrust_level = "{trust}"',
    )
    found = limits(codex, {}, str(home / ".codex"), str(home / "app/src"), "gpt-5.4", 258_400, "0.133.0")
    assert [limit.tokens for limit in found] == [*project, 150_000, 244_800, 244_800]
    assert [limit.rank for limit in found[-3:]] == ["stronger", "user", "default"]


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        *((old, [967_000]) for old in ("2.1.237", "2.1.99", "1.0.300", "2.1.237-beta")),
        *((new, [367_000, 967_000]) for new in ("2.1.238", "2.1.358-dev", "2.2", "", "local")),
    ],
)
def test_claude_code_has_had_its_default_since_2_1_238(claude_limits, version, expected):
    assert claude.default_limits(OPUS, MILLION, version) == expected
    assert [limit.tokens for limit in claude_limits(version=version)] == expected


@pytest.mark.parametrize(("version", "tokens"), [("1.19.5", 168_000), ("2.2.5", 170_000), ("", 170_000)])
def test_opencodes_default_follows_the_sessions_version(version, tokens):
    assert AGENTS["opencode"].default_limits("claude-sonnet-4-5", 200_000, version) == [tokens]


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_with_no_settings_the_limits_are_the_defaults_whatever_this_process_has_set(agent, home, monkeypatch):
    defaults = agent.default_limits(OPUS, MILLION, "")
    monkeypatch.setenv("DISABLE_AUTO_COMPACT", "1")
    assert agent.default_limits(OPUS, MILLION, "") == defaults
    assert [limit.tokens for limit in limits(agent, {}, str(home), "/src", OPUS, MILLION, "")] == defaults


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_the_file_that_sets_the_limit_is_among_the_settings_files(agent, home):
    setting = setting_for(agent, home, "anthropic")
    assert os.path.normpath(os.path.expanduser(setting.path)) in agent.settings_files(str(home), "/src")


@pytest.mark.parametrize(
    ("name", "is_read"), [("claude", False), ("gemini", True), ("pi", True), ("opencode", True)]
)
def test_whether_a_comment_is_allowed_depends_on_the_client(home, name, is_read):
    setting = setting_for(AGENTS[name], home, "anthropic")
    put(home / setting.path.removeprefix("~/"), f"// mine\n{{{setting.text},}}")
    assert (limits(AGENTS[name], {}, str(home), "", OPUS, MILLION, "")[0].rank == "user") == is_read


def test_the_saved_status_line_watches_every_variable_that_moves_the_limit():
    asked = set()

    class Environment(dict):
        def __contains__(self, name):
            asked.add(name)
            return False

    limits(claude, Environment(), None, "", OPUS, MILLION, "")
    assert set() < asked <= set(saved_line.ENVIRONMENT)


@pytest.mark.parametrize(
    ("variables", "user", "expected"),
    [
        ({"DISABLE_COMPACT": "1"}, window_of(150_000), 997_000),
        ({"DISABLE_COMPACT": "0"}, {}, 367_000),
        ({"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1"}, {}, 167_000),
        ({"CLAUDE_CODE_DISABLE_1M_CONTEXT": "true"}, window_of(600_000), 167_000),
        ({"CLAUDE_CODE_DISABLE_1M_CONTEXT": "1", "DISABLE_COMPACT": "1"}, {}, 197_000),
        ({"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, {}, 379_000),
        ({"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, window_of(150_000), 129_000),
        ({"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "10"}, {}, 99_200),
        *(({"CLAUDE_CODE_MAX_OUTPUT_TOKENS": other}, {}, 367_000) for other in ("64000", "0", "-5", "many")),
    ],
)
def test_a_variable_moves_the_limit_from_a_file_or_the_environment(claude_limits, variables, user, expected):
    assert claude_limits(user, environment=variables)[0].tokens == expected
    assert claude_limits(user, project={"env": variables})[0].tokens == expected


def test_the_window_to_set_allows_for_a_small_output_limit(home):
    inputs = LimitInputs(home=str(home))
    assert (
        claude.settings.limit_setting({"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, inputs, 200_000).value
        == 221_000
    )


def test_with_compaction_disabled_none_is_expected_when_idle():
    inputs = LimitInputs(version="2.1.358")
    assert (
        bool(claude.idle_compaction({}, inputs)),
        claude.idle_compaction({"DISABLE_COMPACT": "1"}, inputs),
    ) == (
        True,
        None,
    )


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ('profile = "x"\n[profiles.x]\nKEY = 50_000', [244_800]),
        ("KEY = 100_000", [100_000, 150_000, 244_800]),
        ('KEY = 100_000\nKEY_scope = "total"', [100_000, 150_000, 244_800]),
        ('KEY = 100_000\nKEY_scope = "body_after_prefix"', [112_000, 162_000, 256_800]),
        ('KEY = 900_000\nKEY_scope = "body_after_prefix"', [258_400, 162_000, 256_800]),
    ],
)
def test_a_recent_codex_has_a_scope_and_no_default_profile(home, user, expected):
    put(home / "config.toml", user.replace("KEY", "model_auto_compact_token_limit"))
    put(home / "x.config.toml", "model_auto_compact_token_limit = 150_000")
    found = limits(codex, {}, str(home), "", "gpt-5.4", 258_400, "0.177.3", startup=12_000)
    assert [limit.tokens for limit in found] == expected


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("2.2.5", ["top/app/src/.opencode", "top/app/.opencode", "top/app/src", "top/app", "top", "chosen"]),
        (
            "1.19.5",
            ["chosen", "top/app/.opencode", "top/app/src/.opencode", "top/app/src", "top/app", "usual"],
        ),
    ],
)
def test_opencode_reads_parent_folders_and_a_chosen_one(home, monkeypatch, version, expected):
    values = {"provider": {"anthropic": {"models": {OPUS: {"limit": {"context": 99_000, "output": 9_000}}}}}}
    for folder in {*expected, "top", "usual"}:
        put(home / folder / "opencode.json", values)
    (home / "top/app/.git").mkdir()
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(home / "chosen"))
    agent, usual, cwd = AGENTS["opencode"], str(home / "usual"), str(home / "top/app/src")
    *found, _ = limits(agent, {}, usual, cwd, OPUS, MILLION, version)
    paths = [f"~/{folder}/opencode.json" for folder in expected]
    assert [limit.source.partition(" in ")[2] for limit in found] == paths
    assert {str(home / path[2:]) for path in paths} <= set(agent.settings_files(usual, cwd))
    inputs = LimitInputs(home=usual, version=version, provider="anthropic", model=OPUS)
    assert agent.settings.limit_setting({}, inputs, 50_000).path == paths[-1]


def test_opencode_merges_a_models_limits_and_keeps_providers_apart(home):
    put(home / "opencode.json", {"providers": {"a": {"models": {OPUS: {"limit": {"input": 200_000}}}}}})
    put(home / "app/opencode.json", {"providers": {"a": {"models": {OPUS: {"limit": {"output": 9_000}}}}}})
    found = [
        limits(AGENTS["opencode"], {}, str(home), str(home / "app"), OPUS, MILLION, "", provider=name)[
            0
        ].tokens
        for name in "ab"
    ]
    assert found == [170_000, 850_000]


def test_a_codex_profile_has_a_scope_of_its_own(home):
    key = "model_auto_compact_token_limit"
    put(home / "config.toml", f"{key} = 100_000")
    put(home / "x.config.toml", f'{key} = 150_000\n{key}_scope = "body_after_prefix"')
    found = limits(codex, {}, str(home), "", "gpt-5.4", 258_400, "0.177.3", startup=12_000)
    assert [limit.tokens for limit in found] == [100_000, 162_000, 244_800]


def test_an_administrators_files_come_before_all_others(claude_limits, managed):
    put(managed / "managed-settings.json", window_of(250_000))
    put(managed / "managed-settings.d/10.json", window_of(240_000))
    put(managed / "managed-settings.d/20.json", window_of(230_000))
    put(managed / "managed-settings.d/30.json", "{broken")
    found = claude_limits(user=window_of(150_000), local=window_of(180_000))
    assert [(limit.tokens, limit.rank) for limit in found[:5]] == [
        *((tokens, "stronger") for tokens in (197_000, 207_000, 217_000, 147_000)),
        (117_000, "user"),
    ]
