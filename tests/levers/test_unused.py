import json
import shutil

import pytest
from pytest import approx

from tests.builders import READ, START, WRITE, iso
from tests.tune.histories import DAY, SKILL_CHARACTERS, attach, list_skills, sessions

SKILL = SKILL_CHARACTERS // 4


def two_skills(writer):
    list_skills(writer, ["deploy", "review"])


def everything(writer):
    list_skills(writer, ["deploy", "kit:ship", "nested:task", "workflow-authoring"])
    servers = ["tracker", "my_db", "claude_ai_Mail", "plugin_kit_db", "ide"]
    names = [f"mcp__{server}__find" for server in servers]
    attach(writer, "deferred_tools_delta", addedNames=["WebFetch", *names], addedLines=names)
    attach(writer, "mcp_instructions_delta", addedNames=["my.db"], addedBlocks=["d" * 400])
    attach(
        writer,
        "agent_listing_delta",
        addedTypes=["Plan", "kit:critic"],
        addedLines=["- Plan", "- kit:critic"],
    )
    tools = [
        {"name": name, "description": "t" * 900} for name in ("Workflow", "Skill", "ToolSearch", "Write")
    ]
    writer.line("api-request-shape", shape={"system": [{"text": "y" * 9_000}], "tools": tools})


@pytest.fixture
def names(lever):
    return lambda *flags: sorted(
        each["name"] for each in (lever("unused", *flags) or {"unused": []})["unused"]
    )


def test_it_saves_what_each_call_paid_to_carry_what_was_never_called(claude, lever):
    sessions(claude, two_skills, calls=3)[0].subagent("a").use("Skill", skill="review")
    found = lever("unused")
    assert found["unused"] == [{"kind": "skill", "name": "deploy", "tokens": SKILL, "sessions": 20}]
    assert (found["startup_tokens"], found["saves_usd"]) == (SKILL, approx(20 * SKILL * (WRITE + 2 * READ)))


@pytest.mark.parametrize(
    ("count", "days", "expected"), [(19, 30, []), (30, 13.9, []), (20, 14, ["deploy", "review"])]
)
def test_it_waits_for_20_sessions_over_14_days(claude, names, count, days, expected):
    sessions(claude, two_skills, count, days)
    assert names() == expected


def test_a_skill_that_is_new_or_gone_is_not_named(claude, names):
    sessions(claude, two_skills)
    list_skills(claude("latest", at=START + 15 * DAY), ["deploy", "new"]).call()
    assert names() == ["deploy"]


def test_a_call_outside_the_period_and_filters_keeps_a_skill(claude, run):
    sessions(claude, two_skills)
    claude("elsewhere", cwd="/src/web", at=START - 90 * DAY).use("Skill", skill="review")
    flags = "--since", "30d", "--at", iso(START + 15 * DAY), "--project", "api"
    (found,) = json.loads(run("tune", "--json", "--lever", "unused", *flags).out)["levers"]
    assert [each["name"] for each in found["unused"]] == ["deploy"]


def test_a_later_call_is_noticed(claude, names):
    writer = sessions(claude, two_skills)[-1]
    assert names() == ["deploy", "review"]
    writer.prompt("<command-name>/deploy</command-name>").call()
    assert names() == ["review"]


def test_each_kind_gets_its_setting_and_what_would_add_tokens_gets_none(claude, say, settings, names):
    sessions(claude, everything)
    path = settings(
        {"enabledPlugins": {"kit@shop": True, "silent@shop": True}, "permissions": {"deny": ["Mine"]}}
    )
    listed, page = names(), say("tune", "--apply", "--yes", "--lever", "unused")
    assert listed == ["Workflow", "claude_ai_Mail", "deploy", "kit@shop", "my.db", "tracker"]
    assert all(name in page.partition("In ~/claude")[0] for name in listed)
    assert json.loads(path.read_text()) == {
        "enabledPlugins": {"kit@shop": False, "silent@shop": True},
        "permissions": {"deny": ["Mine", "Workflow", "mcp__claude_ai_Mail"]},
        "deniedMcpServers": [{"serverName": "my.db"}, {"serverName": "tracker"}],
        "skillOverrides": {"deploy": "user-invocable-only"},
    }
    assert ("need a restart" in page, names()) == (True, [])


@pytest.mark.parametrize(
    ("use", "kept"),
    [
        (lambda writer: writer.use("Workflow"), "Workflow"),
        (lambda writer: writer.use("SlashCommand", command="/deploy now"), "deploy"),
        (lambda writer: writer.use("Skill", command="deploy"), "deploy"),
        (
            lambda writer: writer.subagent("a").prompt("<command-name>deploy</command-name>", isMeta=True),
            "deploy",
        ),
        (lambda writer: writer.use("mcp__my_db__find"), "my.db"),
        (lambda writer: writer.use("ReadMcpResourceTool", server="my.db"), "my.db"),
        (lambda writer: writer.prompt("<command-name>/mcp__tracker__plan</command-name>"), "tracker"),
        (lambda writer: writer.use("Agent", subagent_type="kit:critic"), "kit@shop"),
        (lambda writer: writer.use("mcp__plugin_kit_db__find"), "kit@shop"),
        (lambda writer: writer.use("Skill", skill="ship"), "kit@shop"),
        (lambda writer: writer.prompt("<command-name>/kit:unlisted</command-name>"), "kit@shop"),
    ],
)
def test_any_way_of_using_something_keeps_it(claude, settings, names, use, kept):
    writer = sessions(claude, everything)[3]
    settings({"enabledPlugins": {"kit@shop": True}})
    before = names()
    use(writer).call()
    assert set(before) - set(names()) == {kept}


@pytest.mark.parametrize(
    ("server", "tool"), [("DB (prod)", "mcp__DB__prod___find"), ("bücher", "mcp__b_cher__find")]
)
def test_a_call_keeps_a_server_however_the_client_respells_its_name(claude, names, server, tool):
    def start_up(writer):
        attach(writer, "deferred_tools_delta", addedNames=[tool], addedLines=[tool])
        attach(writer, "mcp_instructions_delta", addedNames=[server], addedBlocks=["d" * 400])

    writer = sessions(claude, start_up)[0]
    assert names() == [server]
    writer.use(tool).call()
    assert names() == []


@pytest.mark.parametrize(
    ("file", "text"), [("hooks/hooks.json", "{}"), (".claude-plugin/plugin.json", '{"hooks": {}}')]
)
def test_a_plugin_with_hooks_works_uncalled_and_stays(claude, settings, names, home, file, text):
    sessions(claude, everything)
    settings({"enabledPlugins": {"kit@shop": True}})
    folder = home / "claude" / "plugins"
    (folder / "kit" / file).parent.mkdir(parents=True)
    installed = {"version": 2, "plugins": {"kit@shop": [{"installPath": str(folder / "kit")}]}}
    (folder / "installed_plugins.json").write_text(json.dumps(installed))
    assert "kit@shop" in names()
    (folder / "kit" / file).write_text(text)
    assert "kit@shop" not in names()


def test_some_can_be_spared_by_name_and_a_slip_changes_nothing(claude, run, say, settings):
    sessions(claude, two_skills)
    path, flags = settings({}), ("--apply", "--yes", "--lever", "unused", "--keep")
    status, _, err = run("tune", "--all", *flags, "reveiw")
    assert (status, "reveiw is not among" in err, path.read_text()) == (2, True, "{}")
    assert "--lever unused --keep=review" in say("tune", *flags[2:], "review")
    say("tune", *flags, "review")
    assert json.loads(path.read_text()) == {"skillOverrides": {"deploy": "user-invocable-only"}}


@pytest.mark.parametrize("narrowing", ["path", "time"])
def test_what_is_applied_from_part_of_the_history_is_checked_against_all_of_it(
    claude, say, settings, home, narrowing
):
    folder = sessions(claude, two_skills)[0].path.parent
    claude("web", at=START + 20 * DAY, path=folder.with_name("-src-web") / "a.jsonl").use(
        "Skill", skill="review"
    )
    path, flags = settings({}), [folder] if narrowing == "path" else ["--at", iso(START + 15 * DAY)]
    say("tune", "--apply", "--yes", "--lever", "unused", *flags)
    assert list(json.loads(path.read_text())["skillOverrides"]) == ["deploy"]


def test_another_machines_skills_are_not_offered(claude, run, names, say, home, tmp_path):
    sessions(claude, two_skills)
    run("history", "--export", tmp_path / "theirs")
    for name in ("claude", "data", "cache"):
        shutil.rmtree(home / name)
    run("history", "--import", tmp_path / "theirs", "--label", "laptop")
    assert names() == []
    page = say("tune", "--lever", "unused")
    assert ("with 20 imported sessions" in page, "at least 20 sessions" in page) == (True, True)


def test_undo_shows_only_what_the_file_holds(claude, say, run, settings):
    sessions(claude, two_skills)
    settings({})
    say("tune", "--apply", "--yes", "--lever", "unused")
    shown = run("tune", "--undo", "--yes").out
    assert (shown.count('"deploy"'), shown.count('"review"'), shown.count("skillOverrides")) == (1, 1, 1)


def test_it_is_never_applied_unless_it_is_named(claude, say, tune, home):
    sessions(claude, lambda writer: list_skills(writer, [f"skill-{n}" for n in range(300)]), count=50)
    assert [each["command"] for each in tune()["levers"]] == ["ctxwatch tune --apply --lever unused --all"]
    assert "nothing to apply. Use `ctxwatch tune --apply --lever unused --all`" in say(
        "tune", "--apply", "--yes"
    )
    assert not (home / "claude" / "settings.json").exists()


def test_a_full_list_spends_the_freed_room_on_the_skills_that_stay(claude, lever):
    writers = sessions(claude, lambda writer: list_skills(writer, ["a", "b", "c"], bare=["kept"]))
    writers[0].use("Skill", skill="kept")
    assert lever("unused")["startup_tokens"] == 2 * SKILL


def test_the_history_is_enough_once_the_transcripts_are_gone(claude, lever):
    writers = sessions(claude, two_skills)
    before = lever("unused")
    for writer in writers:
        writer.path.unlink()
    assert lever("unused") == before is not None


@pytest.mark.parametrize("columns", [44, 80])
def test_a_name_from_a_transcript_stays_text(claude, run, settings, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    name = '[bold]"x"\x1b[2J'
    sessions(claude, lambda writer: list_skills(writer, [name]))
    page = run("tune", "--all", "--lever", "unused").out
    assert ('[bold]"x"' in page, max(map(len, page.splitlines())) <= columns) == (True, True)
    path = settings({})
    assert "\x1b" not in run("tune", "--all", "--lever", "unused", "--apply", "--yes").out
    assert list(json.loads(path.read_text())["skillOverrides"]) == [name]


def test_the_receipt_compares_the_sessions_begun_on_either_side(claude, run, say, monkeypatch):
    sessions(claude, two_skills)
    monkeypatch.setattr("time.time", lambda: START + 15 * DAY)
    run("tune", "--all", "--lever", "unused", "--apply", "--yes")
    monkeypatch.setattr("time.time", lambda: START + 20 * DAY)
    for number in range(3):
        assert "A session began" not in say("tune")
        claude(f"after-{number}", at=START + 16 * DAY).call(37_250)
    assert "37,400 tokens before and 37,250 since: 150 fewer. The forecast was 200 fewer." in say("tune")
