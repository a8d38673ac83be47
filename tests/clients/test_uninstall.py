"""Undoing every change leaves the clients' folders as they were."""

import json
from itertools import permutations

import pytest

from tests.builders import START
from tests.tune.histories import DAY, list_skills, long_and_unbroken, sessions

UNDO = {"setup": "--undo", "guard": "--off", "tune": "--undo"}
BY_HAND = (
    '\ufeff{\r\n\t"statusLine" : { "type":"command", "command":"echo caf\\u00e9" },\r\n'
    '\t"autoCompactWindow": 9e5,\r\n\t"hooks": { }\r\n}'
)


def listing(*folders):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for folder in folders
        for path in folder.rglob("*")
    }


@pytest.mark.parametrize("text", [None, "", BY_HAND], ids=["missing", "empty", "by hand"])
@pytest.mark.parametrize("order", list(permutations(UNDO)), ids="-".join)
def test_the_undo_commands_restore_every_byte_in_any_order(claude, codex, run, home, text, order):
    long_and_unbroken(claude)
    sessions(claude, lambda writer: list_skills(writer, ["deploy"]), first=START - 15 * DAY)
    codex(model="gpt-5.5").call().calls(400, 500)
    path, folders = home / "claude/settings.json", (home / "claude", home / "codex")
    if text is not None:
        path.write_text(text)
    before = listing(*folders)
    for command in "setup", "guard --on", "tune --all --apply", "tune --all --apply --lever unused":
        run(*command.split(), "--yes")
    assert json.loads(path.read_bytes()).keys() > {"statusLine", "hooks", "promptCacheTtl", "skillOverrides"}
    assert (home / "codex/config.toml").exists()
    assert [run(command, UNDO[command], "--yes").status for command in order] == [0, 0, 0]
    assert (listing(*folders), list(home.rglob("original.json"))) == (before, [])


def test_a_folder_made_for_the_file_goes_too_unless_it_has_been_used(run, home, claude):
    run("setup", "--yes")
    assert "settings.json is removed" in run("setup", "--undo", "--yes").out
    assert not (home / "claude").exists()
    run("setup", "--yes")
    claude().call()
    run("setup", "--undo", "--yes")
    assert [path.name for path in (home / "claude").iterdir()] == ["projects"]


@pytest.mark.parametrize("added", [{"theme": "dark"}, {}])
def test_a_new_file_stays_once_another_program_has_saved_it(run, home, added):
    path = home / "claude/settings.json"
    run("setup", "--yes")
    path.write_text(json.dumps(json.loads(path.read_text()) | added))
    run("guard", "--on", "--yes"), run("setup", "--undo", "--yes"), run("guard", "--off", "--yes")
    assert json.loads(path.read_text()) == added


@pytest.mark.posix("symbolic links")
def test_a_new_file_stays_once_its_owner_has_moved_it_and_linked_to_it(run, home):
    path = home / "claude/settings.json"
    run("setup", "--yes")
    path.symlink_to(path.rename(home / "dotfiles.json"))
    run("setup", "--undo", "--yes")
    assert (path.is_symlink(), path.read_text()) == (True, "{}\n")


@pytest.mark.posix("symbolic links")
def test_a_link_to_a_missing_file_is_left_as_it_was(run, home):
    (home / "claude").mkdir()
    (path := home / "claude/settings.json").symlink_to(home / "dotfiles/claude.json")
    run("setup", "--yes")
    assert path.exists()
    run("setup", "--undo", "--yes")
    assert (path.is_symlink(), (home / "dotfiles").exists()) == (True, False)


@pytest.mark.parametrize(
    ("command", "said"),
    [("setup", "has no status line"), ("guard", "already off"), ("tune", "nothing to undo")],
)
def test_with_nothing_to_undo_a_command_says_so_and_writes_nothing(run, home, command, said):
    status, out, err = run(command, UNDO[command])
    assert (status, said in out, err, list(home.iterdir())) == (0, True, "", [])


def test_no_original_outlasts_the_last_undo_though_the_client_saved_the_file(run, home):
    path = home / "claude/settings.json"
    path.parent.mkdir()
    path.write_text('{"env": {"KEY": "secret"}}')
    run("setup", "--yes")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "opus"}))
    run("setup", "--undo", "--yes")
    assert json.loads(path.read_text()) == {"env": {"KEY": "secret"}, "model": "opus"}
    assert list(home.rglob("original.json")) == []


def test_an_undo_says_that_the_file_will_go_before_it_asks(run, home):
    run("setup", "--yes")
    assert "The file goes too" in run("setup", "--undo").out
    assert (home / "claude/settings.json").exists()
