import builtins
import errno
import json
import os
import sys
import tomllib

import pytest

from ctxwatch.commands.editing import change_setting, earlier_settings
from ctxwatch.errors import UserError


@pytest.fixture
def settings(tmp_path):
    def write(content, name="settings.json"):
        path = tmp_path / "client" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def answer(monkeypatch):
    def at_a_terminal(reply):
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        monkeypatch.setattr(builtins, "input", reply if callable(reply) else lambda _: reply)

    return at_a_terminal


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\n  "a": [1, 2.50, 1e3]\n}\n', '{\n  "a": [1, 2.50, 1e3],\n  "key": 7\n}\n'),
        ('{\r\n\t"a": "é\\ud83d"\r\n}', '{\r\n\t"a": "é\\ud83d",\r\n\t"key": 7\r\n}'),
        ('\ufeff{"a": {"key": 1}}', '\ufeff{"a": {"key": 1},"key": 7}'),
        ('{\n    "a": "}, \\"key\\": 2"\n}\n', '{\n    "a": "}, \\"key\\": 2",\n    "key": 7\n}\n'),
        ("{}\n", '{\n  "key": 7\n}\n'),
    ],
)
def test_json_keeps_every_other_byte_and_removing_the_key_restores_it(settings, before, after):
    path = settings(before)
    assert change_setting(str(path), "key", 7, agreed=True)
    assert path.read_bytes() == after.encode()
    change_setting(str(path), "key", None, agreed=True)
    assert path.read_bytes() == before.encode()


def test_a_key_is_replaced_where_it_stands_however_often_it_was_written(settings, capsys):
    path = settings('{\n  "key": 1,\n  "secret": "hunter2",\n  "key": 2\n}')
    change_setting(str(path), "key", {"x": 1}, agreed=True)
    assert path.read_text() == '{\n  "key": {\n    "x": 1\n  },\n  "secret": "hunter2"\n}'
    shown = capsys.readouterr().out
    assert '- "key": 2\n  + "key": {"x": 1}' in shown
    assert "hunter2" not in shown


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_toml_keeps_its_comments_and_gets_the_key_above_its_tables(settings, newline):
    lines = ["# mine", 'model = "m"  # best', "", "[profiles.x]", "key = 1", ""]
    path = settings(newline.join(lines), "config.toml")
    change_setting(str(path), "key", 7, agreed=True)
    after = path.read_bytes().decode()
    assert tomllib.loads(after) == {"model": "m", "key": 7, "profiles": {"x": {"key": 1}}}
    assert [line for line in after.split(newline) if line != "key = 7"] == lines


@pytest.mark.parametrize("existing", [None, "", " \n"])
def test_a_missing_or_empty_file_is_started(tmp_path, settings, existing):
    path = tmp_path / "new" / "settings.json" if existing is None else settings(existing)
    change_setting(str(path), "key", 7, agreed=True)
    assert json.loads(path.read_text()) == {"key": 7}


def test_it_writes_through_a_link_and_keeps_the_mode_and_every_backup(tmp_path, settings):
    target, link = settings('{"key": 1}'), tmp_path / "settings.json"
    target.chmod(0o640)
    link.symlink_to(target)
    for value in (2, 3):
        change_setting(str(link), "key", value, agreed=True)
    assert link.is_symlink()
    assert json.loads(target.read_text()) == {"key": 3}
    assert list(earlier_settings(str(link))) == [{"key": 2}, {"key": 1}]
    assert {path.stat().st_mode & 0o777 for path in [target, *tmp_path.glob("*.bak")]} == {0o640}
    assert os.listdir(target.parent) == ["settings.json"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("settings.json", '{\n  "a": 1,\n  // why\n  "b": 2\n}', "line 3"),
        ("settings.json", "[1]", "line 1: not a JSON object"),
        ("settings.json", b'{\n"a": "caf\xe9"}', "line 2: not UTF-8"),
        ("settings.json", '{"a": 1}'.encode("utf-16"), "line 1: not UTF-8"),
        ("settings.json", "[" * 100_000, "cannot be parsed"),
        ("config.toml", "a = 1\nb = = 2\n", "line 2"),
        ("config.toml", "a = 1\nb = [", "line 2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(settings, name, content, cause):
    path = settings(content, name)
    before = path.read_bytes()
    with pytest.raises(UserError, match=f"{name}.*{cause}"):
        change_setting(str(path), "key", 7, agreed=True)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [name]


def test_without_a_terminal_it_shows_the_change_and_asks_for_yes(settings, capsys):
    path = settings("{}")
    with pytest.raises(UserError, match="--yes"):
        change_setting(str(path), "key", 7, agreed=False)
    assert path.read_text() == "{}"
    assert '+ "key": 7' in capsys.readouterr().out


@pytest.mark.parametrize(("reply", "changed"), [("y", True), (" YES ", True), ("", False), ("n", False)])
def test_only_yes_is_yes(settings, answer, reply, changed):
    path = settings("{}")
    answer(reply)
    assert change_setting(str(path), "key", 7, agreed=False) == changed
    assert ("key" in path.read_text()) == changed


def test_what_the_client_saved_while_the_question_was_open_is_kept(settings, answer):
    path = settings("{}")
    answer(lambda _: settings('{"theme": "dark"}') and "y")
    change_setting(str(path), "key", 7, agreed=False)
    assert json.loads(path.read_text()) == {"theme": "dark", "key": 7}


def test_a_full_disk_changes_nothing_and_leaves_nothing(settings, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = settings('{"a": 1}')
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(UserError, match="No space left"):
        change_setting(str(path), "key", 7, agreed=True)
    assert path.read_text() == '{"a": 1}'
    assert os.listdir(path.parent) == ["settings.json"]
