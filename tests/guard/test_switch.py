"""`guard --on` and `--off`, and what `doctor` says of the hooks."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.builders import PROGRAM
from tests.guard.client import given_by

THEIRS = {"hooks": [{"type": "command", "command": "notify-me"}]}
FILES = [
    "{}\n",
    '{"hooks": {}}',
    '{\r\n\t"model": "opus",\r\n\t"hooks": {\r\n\t\t"UserPromptSubmit": []\r\n\t}\r\n}\r\n',
    json.dumps({"hooks": {"UserPromptSubmit": [THEIRS], "Stop": [THEIRS]}, "model": "opus"}, indent=2),
    '{\n  "hooks": {\n    "PostToolBatch": [\n      { "hooks": [{ "command": "x" }] }\n    ]\n  }\n}\n',
]


@pytest.fixture
def path(home, monkeypatch):
    (home / "claude").mkdir()
    monkeypatch.setattr(sys, "argv", [PROGRAM])
    return home / "claude" / "settings.json"


@pytest.fixture
def state(run):
    return lambda: json.loads(run("guard", "--json").out)


def command_in(path):
    return json.loads(path.read_text())["hooks"]["UserPromptSubmit"][-1]["hooks"][0]["command"]


@pytest.mark.parametrize("text", FILES)
def test_off_leaves_the_file_as_it_was(path, run, state, text):
    path.write_bytes(text.encode())
    assert (run("guard", "--on", "--yes").status, state()["on"], state()["problem"]) == (0, True, None)
    assert ("notify-me" in path.read_text()) == ("notify-me" in text)
    assert "already on" in run("guard", "--on", "--yes").out
    assert (run("guard", "--off", "--yes").status, state()["on"]) == (0, False)
    assert path.read_bytes() == text.encode()


def test_off_keeps_what_the_user_has_changed_since(path, run):
    run("guard", "--on", "--yes")
    settings = json.loads(path.read_text())
    settings["hooks"]["PostToolBatch"][0]["hooks"] += THEIRS["hooks"]
    path.write_text(json.dumps(settings | {"model": "opus"}))
    run("guard", "--off", "--yes")
    assert json.loads(path.read_text()) == {"hooks": {"PostToolBatch": [THEIRS]}, "model": "opus"}


@pytest.mark.parametrize(
    "command",
    [
        "tee -a ~/prompts | /opt/ctxwatch guard --hook",
        f"{PROGRAM} guard --hook 2>>~/log || true",
        f"{PROGRAM} guard --hook 2>/dev/null || true; notify-me",
        "uvx ctxwatch guard --hook",
    ],
)
def test_the_users_own_call_of_the_guard_is_neither_doubled_nor_removed(path, run, command):
    own = [{"hooks": [{"type": "command", "command": command}]}]
    path.write_text(text := json.dumps({"hooks": {"UserPromptSubmit": own}}))
    run("guard", "--on", "--yes")
    hooks = json.loads(path.read_text())["hooks"]
    assert (hooks["UserPromptSubmit"], len(hooks["PostToolBatch"])) == (own, 1)
    for _ in range(2):
        assert ("your own still runs" in run("guard", "--off", "--yes").out, path.read_text()) == (True, text)


def test_it_warns_and_changes_nothing_unasked(path, run):
    status, out, _ = run("guard", "--on")
    assert (status, path.exists()) == (2, False)
    assert all(words in out for words in ("as completed", "exits 0", "CTXWATCH_GUARD=off", "PostToolBatch"))


@pytest.mark.parametrize("text", ['{"hooks": ', '{"hooks": []}', '{"hooks": {"PostToolBatch": "x"}}'])
def test_a_file_that_it_cannot_add_to_is_left_alone(path, run, text):
    path.write_text(text)
    status, _, err = run("guard", "--on", "--yes")
    assert (status, "settings.json" in err, path.read_text()) == (2, True, text)


def test_broken_settings_of_our_own_are_named_as_the_cause_and_off_still_works(path, run, configure):
    run("guard", "--on", "--yes")
    configure("[guard")
    assert "the guard does nothing" in run("doctor").err
    assert run("guard", "--off", "--yes").status == 0


@pytest.mark.parametrize(
    ("script", "problem"),
    [(None, "is gone"), ("echo ctxwatch 0.2.0 >&$(($# > 1 ? 2 : 1)); exit 2", "too old")],
)
@pytest.mark.posix("sh and symbolic links")
def test_a_missing_or_older_program_blocks_nothing(path, run, session, home, monkeypatch, script, problem):
    program = home / "it's $my bin" / "ctxwatch"
    program.parent.mkdir()
    program.symlink_to(PROGRAM)
    monkeypatch.setattr(sys, "argv", [str(program)])
    run("guard", "--on", "--yes")
    monkeypatch.setattr(sys, "argv", [PROGRAM])
    given = given_by(session(ago=4_000).calls(5).call(400_000), "Go on.")

    def client():
        done = subprocess.run(command_in(path), shell=True, input=given, capture_output=True, check=True)
        return done.stdout + done.stderr

    assert json.loads(client())["decision"] == "block"
    program.unlink()
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    assert client() == b""
    assert problem in " ".join(run("doctor").out.split())


def test_doctor_says_if_nothing_can_be_recorded_or_sent(path, run, home):
    run("guard", "--on", "--yes")
    assert "No alert command" in run("doctor").out
    shutil.rmtree(home / "state")
    (home / "state").touch()
    assert "it cannot write to" in run("doctor").out


@pytest.mark.parametrize("setting", [{"disableAllHooks": True}, {"env": {"CTXWATCH_GUARD": "off"}}])
def test_doctor_names_a_setting_that_switches_it_off(path, run, state, tmp_path, monkeypatch, setting):
    run("guard", "--on", "--yes")
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.local.json").write_text(json.dumps(setting))
    monkeypatch.chdir(tmp_path)
    page = " ".join(run("doctor").out.split())
    assert f"switched off by {next(iter(setting))}" in page
    assert "settings.local.json" in state()["problem"]


def test_the_git_roots_local_file_switches_off_both_in_a_subfolder(path, run, state, tmp_path, monkeypatch):
    assert "in open sessions too" in run("guard", "--on", "--yes").out
    for name in (".git", ".claude", "src"):
        (tmp_path / "repo" / name).mkdir(parents=True)
    (tmp_path / "repo/.claude/settings.local.json").write_text('{"disableAllHooks": true}')
    monkeypatch.chdir(tmp_path / "repo/src")
    assert "switched off by disableAllHooks" in state()["problem"]
    assert "will not show: switched off by disableAllHooks" in run("setup", "--yes").out


@pytest.mark.parametrize(
    ("key", "values", "by"),
    [
        ("disableAllHooks", [False, False, True], "20.json"),
        ("disableAllHooks", [True, True, False], None),
        ("allowManagedHooksOnly", [False, True], "10.json"),
        ("strictPluginOnlyCustomization", [["hooks"], ["mcp"]], "managed-settings.json"),
        ("strictPluginOnlyCustomization", [["mcp"], True], "10.json"),
        ("strictPluginOnlyCustomization", [["skills"]], None),
        ("strictPluginOnlyCustomization", [True, False], None),
    ],
)
def test_an_administrators_files_can_switch_it_off(path, run, state, managed, key, values, by):
    (managed / "managed-settings.d").mkdir(parents=True)
    names = ["managed-settings.json", "managed-settings.d/10.json", "managed-settings.d/20.json"]
    for name, value in zip(names, values, strict=False):
        (managed / name).write_text(json.dumps({key: value}))
    run("guard", "--on", "--yes")
    problem = state()["problem"]
    assert (key in problem and problem.endswith(by)) if by else problem is None


def test_a_broken_managed_file_is_passed_over_as_the_client_does(run, managed):
    managed.mkdir()
    (managed / "managed-settings.json").write_text("{broken")
    assert "will not show" not in run("setup", "--yes").out
    assert "managed-settings" not in run("doctor").out
