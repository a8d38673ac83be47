"""`tune --apply`, `tune --undo` and the receipts."""

import builtins
import json
import shutil
import sys
import time
from pathlib import Path

import pytest
from pytest import approx

from ctxwatch import cli
from ctxwatch.commands.editing import open_journal
from tests.builders import START
from tests.kills import killed_after
from tests.tune.histories import DAY, OPUS, attach, list_skills, long_and_unbroken, sessions

APPLY, UNDO = ("tune", "--all", "--apply", "--yes"), ("tune", "--undo", "--yes")
APPLIED = {"autoCompactWindow": 333_000, "promptCacheTtl": "5m", "subagentPromptCacheTtl": "5m"}


@pytest.fixture
def history(claude):
    return long_and_unbroken(claude)


@pytest.fixture
def unused(claude):
    def start_up(writer):
        list_skills(writer, ["deploy", "review"])
        attach(writer, "mcp_instructions_delta", addedNames=["db", "mail"], addedBlocks=["d" * 90, "m" * 80])

    sessions(claude, start_up, first=START - 15 * DAY)


@pytest.fixture
def at_a_terminal(monkeypatch):
    """Run a command with `answer` to reply, and return its status and the questions."""

    def invoke(answer, *words):
        asked = []
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        monkeypatch.setattr(builtins, "input", lambda question: asked.append(question) or answer())
        monkeypatch.setattr("signal.signal", lambda *_: None)
        return cli.main(list(words)), asked

    return invoke


@pytest.mark.parametrize(("reply", "status"), [("y", 0), ("n", 1)])
def test_apply_shows_every_change_in_every_file_and_asks_once(
    history, codex, at_a_terminal, capsys, settings, home, reply, status
):
    codex(model="gpt-5.5").call().calls(400, 500)
    path, shown = settings({}), []
    outcome = at_a_terminal(lambda: shown.append(capsys.readouterr().out) or reply, *APPLY[:-1])
    assert outcome == (status, ["Make these changes? [y/N] "])
    assert all(key in shown[0] for key in [*APPLIED, "model_auto_compact_token_limit"])
    assert json.loads(path.read_text()) == ({} if status else APPLIED)
    assert (home / "codex" / "config.toml").exists() == (not status)
    after = capsys.readouterr().out
    said = "Claude Code sessions that are open need a restart", "Codex CLI sessions that are open may need"
    assert [words in after for words in said] == [not status] * 2


def test_a_lever_can_be_applied_and_undone_alone(history, run, settings):
    path = settings({})
    run(*APPLY, "--lever", "subagent-lifetime")
    assert json.loads(path.read_text()) == {"subagentPromptCacheTtl": "5m"}
    run(*APPLY)
    run(*UNDO, "--all", "--lever", "threshold")
    assert set(json.loads(path.read_text())) == {"promptCacheTtl", "subagentPromptCacheTtl"}


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '\ufeff{\r\n\t"promptCacheTtl": "1h",\r\n\t"deniedMcpServers": []\r\n}\r\n',
        '{\n   "skillOverrides": {"mine": "off"},\n   "deniedMcpServers": [{"serverName": "x"}]\n}',
    ],
)
@pytest.mark.posix("symbolic links")
def test_undo_gives_back_the_same_bytes_through_a_link(history, unused, run, home, text):
    target = home / "dotfiles.json"
    target.write_bytes(text.encode())
    (home / "claude" / "settings.json").symlink_to(target)
    assert [run(*APPLY, *flags).status for flags in ([], ["--lever", "unused"])] == [0, 0]
    assert json.loads(target.read_bytes()).keys() == {*APPLIED, "skillOverrides", "deniedMcpServers"}
    assert (run(*UNDO).status, target.read_bytes(), open_journal().entries()) == (0, text.encode(), [])
    assert run(*UNDO) == (0, "There is nothing to undo.\n", "")


def test_undo_keeps_later_edits_and_names_a_key_that_was_changed(history, unused, run, settings):
    path = settings({})
    run("setup", "--yes"), run(*APPLY), run(*APPLY, "--lever", "unused")
    values = json.loads(path.read_text()) | {"theme": "dark", "autoCompactWindow": 250_000}
    values["deniedMcpServers"] = [{"serverName": "mine"}, {"serverName": "mail"}]
    values["skillOverrides"] |= {"review": "off", "mine": "off"}
    settings(values)
    said = " ".join(run(*UNDO).out.split())
    assert json.loads(path.read_text()) == {
        "statusLine": values["statusLine"],
        "theme": "dark",
        "autoCompactWindow": 250_000,
        "deniedMcpServers": [{"serverName": "mine"}],
        "skillOverrides": {"review": "off", "mine": "off"},
    }
    assert (
        said.count("Left as it is"),
        "autoCompactWindow in" in said,
        "skillOverrides > review in" in said,
    ) == (2, True, True)
    assert [entry.purpose for entry in open_journal().entries()] == ["setup"]


def test_what_is_saved_while_a_question_is_open_is_kept(unused, settings, at_a_terminal):
    path, mine = settings({}), {"deniedMcpServers": [{"serverName": "mine"}]}
    at_a_terminal(lambda: settings(mine) and "y", *APPLY[:-1], "--lever", "unused")
    values = json.loads(path.read_text())
    values["skillOverrides"]["mine"] = "off"
    at_a_terminal(lambda: settings(values) and "y", *UNDO[:-1])
    assert json.loads(path.read_text()) == mine | {"skillOverrides": {"mine": "off"}}


def test_a_key_that_is_set_while_a_question_is_open_is_not_overwritten_unasked(
    history, run, settings, at_a_terminal, capsys
):
    path, mine, replies = settings({}), {"autoCompactWindow": 150_000}, iter("yn")
    status, asked = at_a_terminal(lambda: settings(mine) and next(replies), *APPLY[:-1])
    assert (status, len(asked), json.loads(path.read_text())) == (1, 2, mine)
    settings({})
    run(*APPLY)
    status, asked = at_a_terminal(lambda: settings(APPLIED | mine) and "y", *UNDO[:-1])
    assert (status, len(asked), json.loads(path.read_text())) == (0, 1, mine)
    assert "Left as it is" in capsys.readouterr().out


def test_an_undo_that_is_declined_or_cannot_read_the_file_can_be_run_again(
    history, run, settings, at_a_terminal
):
    path = settings({})
    run(*APPLY)
    assert at_a_terminal(lambda: "n", *UNDO[:-1])[0] == 1
    settings("{oops")
    status, _, err = run(*UNDO)
    assert (status, "settings.json, line 1" in err) == (2, True)
    settings(APPLIED)
    assert (run(*UNDO).status, json.loads(path.read_text())) == (0, {})


def test_a_list_that_is_something_else_is_named_and_left(unused, run, settings):
    path = settings({"deniedMcpServers": "db"})
    status, _, err = run(*APPLY, "--lever", "unused")
    assert (status, '"deniedMcpServers" is not a list' in err) == (2, True)
    assert (json.loads(path.read_text()), open_journal().entries()) == ({"deniedMcpServers": "db"}, [])


@pytest.mark.parametrize("operations", range(15))
def test_a_kill_at_any_operation_leaves_the_file_whole_and_undoable(unused, run, settings, operations):
    """They are the first record, three entries, a backup, the file and its original, then the undo's six."""
    path = settings(before := '{"deniedMcpServers": [{"serverName": "x"}]}')
    run("tune", "--all")
    with killed_after(operations):
        run(*APPLY, "--lever", "unused")
        run(*UNDO)
    assert ("skillOverrides" in json.loads(path.read_text())) == (6 <= operations < 9)
    status, out, _ = run(*UNDO)
    assert (status, "Left as" in out, path.read_text(), open_journal().entries()) == (0, False, before, [])


@pytest.mark.parametrize(
    "flags", [["--lever", "thresold"], ["--undo", "--apply"], ["--undo", "--project", "api"]]
)
def test_options_that_make_no_sense_are_refused(history, run, flags):
    status, out, err = run("tune", *flags)
    assert (status, out, flags[0] in err) == (2, "", True)


@pytest.fixture
def apply_at(run, monkeypatch):
    def apply(at, *flags):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: at)
            run(*APPLY, *flags)

    return apply


def test_changes_made_together_have_one_receipt_and_one_forecast(history, claude, run, say, tune, apply_at):
    forecast = tune()
    apply_at(START + DAY)
    later = claude("later", model=OPUS, at=START + 2 * DAY).calls(200)
    (found,) = tune()["receipts"]
    assert found["levers"] == ["threshold", "lifetime", "subagent-lifetime"]
    assert (found["changed_at"], found["calls_before"]) == ("2026-12-02T12:00:00Z", 395)
    on_todays_client = forecast["cost_usd"] - forecast["by_agent"][0]["limit_saves_usd"]
    assert found["call_before_usd"] == approx(on_todays_client / 395)
    assert found["call_after_usd"] == approx(later.seen().cost_usd / 200)
    kept = [
        1 - each["saves_usd"] / on_todays_client for each in forecast["levers"] if "sub" not in each["name"]
    ]
    assert found["forecast"]["share"] == approx(1 - kept[0] * kept[1])
    assert (say("tune").count("The forecast was"), say("report").count("% less")) == (1, 1)
    assert "less after `threshold`, `lifetime` and `subagent-lifetime` were applied" in say("report")
    assert json.loads(run("report", "--all", "--json").out)["tuning"][0]["observed"]["calls_after"] == 200
    run(*UNDO)
    assert tune()["receipts"] == []


def test_a_receipt_compares_only_calls_on_the_same_models(history, claude, say, tune, apply_at):
    apply_at(START + DAY)
    claude("cheap", model="claude-haiku-4-5", at=START + 2 * DAY).calls(200, 10)
    assert tune()["receipts"][0]["call_after_usd"] is None
    assert "200 after, but none on the same models" in say("tune")
    assert not any("% less" in say(*words) for words in (["tune"], ["report"], ["report", "--full"]))
    later = claude("later", model=OPUS, at=START + 3 * DAY).calls(200)
    assert tune()["receipts"][0]["call_after_usd"] == approx(later.seen().cost_usd / 200)


@pytest.mark.parametrize(("between", "sides"), [(9, [(395, 300)]), (250, [(395, 250), (250, 300)])])
def test_changes_made_apart_are_told_apart_if_enough_calls_lie_between(
    history, claude, tune, apply_at, between, sides
):
    apply_at(START + DAY, "--lever", "threshold")
    claude("between", model=OPUS, ttl="1h", at=START + 2 * DAY).calls(between)
    apply_at(START + 3 * DAY, "--lever", "lifetime")
    claude("later", model=OPUS, at=START + 4 * DAY).calls(300)
    assert [(each["calls_before"], each["calls_after"]) for each in tune()["receipts"]] == sides


def test_a_forecast_by_0_3_0_counted_from_elsewhere_and_is_not_shown(
    history, claude, run, say, tune, apply_at
):
    apply_at(START + DAY)
    for path in Path(open_journal().folder).glob("*.json"):
        entry = json.loads(path.read_text())
        del entry["forecast"]["baselines"]
        path.write_text(json.dumps(entry))
    claude("later", model=OPUS, at=START + 2 * DAY).calls(200)
    (found,) = tune()["receipts"]
    assert (found["forecast"], found["calls_after"], "forecast" in say("tune")) == (None, 200, False)
    assert (run(*UNDO).status, open_journal().entries()) == (0, [])


def test_imported_sessions_decide_no_setting(history, claude, codex, run, say, tune, home, tmp_path):
    codex(model="gpt-5.5").call().calls(400, 500)
    run("history", "--export", tmp_path / "export")
    for folder in ("claude", "codex", "data", "cache"):
        shutil.rmtree(home / folder)
    run("history", "--import", tmp_path / "export")
    assert "There is no history to tune on" in say("tune", "--apply", "--yes")
    claude("mine", model=OPUS).call()
    page = say("tune", "--apply", "--yes")
    assert ("rests on this machine's 1 call alone" in page, "nothing to apply" in page) == (True, True)
    assert ((home / "claude" / "settings.json").exists(), (home / "codex").exists()) == (False, False)
    assert tune()["bill_usd"] == approx(
        json.loads(run("report", "--all", "--json").out)["totals"]["cost_usd"]
    )


def test_another_machines_calls_make_no_receipt(history, claude, run, tune, monkeypatch, home, tmp_path):
    theirs = claude("theirs", model=OPUS, at=START + 2 * DAY).calls(200)
    run("history", "--export", tmp_path / "export")
    theirs.path.unlink()
    shutil.rmtree(home / "data")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: START + DAY)
        run(*APPLY)
    run("history", "--import", tmp_path / "export")
    assert {each["calls_after"] for each in tune()["receipts"]} == {0}


def test_a_setting_made_by_hand_is_not_dated_by_the_files_last_save(history, tune, settings):
    settings({"autoCompactWindow": 233_000})
    found = tune()
    assert (found["receipts"], found["by_agent"][0]["observed"]) == ([], None)
