import errno
import json
import os
import random
from pathlib import Path

import pytest
from msgspec import UNSET

from ctxwatch.clients import editor
from ctxwatch.clients.backups import backups
from ctxwatch.clients.change import with_value
from ctxwatch.clients.journal import Journal, Purpose
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from tests.kills import killed_after

KEY, DEEP = ("key",), ("outer", "inner", "key")


@pytest.fixture
def settings(tmp_path):
    def write(content, syntax="jsonc"):
        path = tmp_path / "client" / "settings"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return SettingsFile(str(path), syntax)

    return write


@pytest.fixture
def journal(tmp_path):
    return Journal(str(tmp_path / "state" / "journal"))


@pytest.fixture
def apply(journal):
    return lambda file, wanted: editor.apply(file, wanted, journal, dict.fromkeys(wanted, Purpose("test")))


@pytest.fixture
def undo(journal):
    def take_back(file):
        entries = journal.entries("test", file)
        planned = editor.plan_undo(file, entries)
        editor.undo(file, planned.wanted, journal, entries)
        return planned.left

    return take_back


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\n  "a": [1, 2.50, 1e3]\n}\n', '{\n  "a": [1, 2.50, 1e3],\n  "key": 7\n}\n'),
        ('{\r\n\t"a": "é\\ud83d"\r\n}', '{\r\n\t"a": "é\\ud83d",\r\n\t"key": 7\r\n}'),
        ('\ufeff{"a": {"key": 1}}', '\ufeff{"a": {"key": 1}, "key": 7}'),
        ('{\n    "a": "}, \\"key\\": 2"\n}\n', '{\n    "a": "}, \\"key\\": 2",\n    "key": 7\n}\n'),
        ("{}\n", '{\n  "key": 7\n}\n'),
        ('{"key": null}', '{"key": 7}'),
        ('{"key": 1, "a": 0, "key": 2}', '{"key": 1, "a": 0, "key": 7}'),
        ('{\n  "a": "http://x" // why, }\n}', '{\n  "a": "http://x", // why, }\n  "key": 7\n}'),
        (
            '/* { */ {\n  "a": [1,],\n  // "key": 1\n}',
            '/* { */ {\n  "a": [1,],\n  // "key": 1\n  "key": 7,\n}',
        ),
        ('{"key" /* a */ : /* b */ 1 /* c */}', '{"key" /* a */ : /* b */ 7 /* c */}'),
        ('{"a": 1 // why\n}', '{"a": 1, // why\n  "key": 7\n}'),
        ("{\n  // none yet\n}", '{\n  // none yet\n  "key": 7\n}'),
    ],
)
def test_json_keeps_every_other_byte_and_undo_restores_it(settings, apply, undo, before, after):
    file = settings(before)
    apply(file, {KEY: 7})
    assert file.text() == after
    assert (undo(file), file.text()) == ([], before)


def test_bytes_that_are_not_utf_8_are_read_past_and_kept(settings, apply):
    file = settings(b'{"a": "caf\xe9", "key": 1}', "json")
    assert file.read()["key"] == 1
    apply(file, {KEY: 7})
    assert Path(file.path).read_bytes() == b'{"a": "caf\xe9", "key": 7}'


def test_an_object_is_changed_member_by_member(settings, apply, undo):
    file = settings(before := '{"key": {\n  "a": 1, // one\n  "b": 2\n}}')
    apply(file, {KEY: {"a": 5, "b": 2, "c": 3}})
    assert file.text() == '{"key": {\n  "a": 5, // one\n  "b": 2,\n  "c": 3\n}}'
    assert (undo(file), file.text()) == ([], before)


def test_any_layout_takes_any_change_and_keeps_the_comments_around_it(settings):
    choose = random.Random(0).choice

    def gap():
        return choose(["", "", " ", "\n", "\n  ", "\r\n\t", ' /* "}, */ ', " // {,\n", "\n // x \n "])

    def table(depth):
        names = [choose("abc") for _ in range(choose(range(4)))]
        members = [f'{gap()}"{name}": {table(depth - 1) if depth else 1}{gap()}' for name in names]
        return "{" + ",".join(members) + choose(["", ","]) * bool(members) + gap() + "}"

    for _ in range(1_500):
        file = settings(gap() + table(1) + gap())
        keys, value = (choose("abc"), choose("abc")), choose([UNSET, 2, {"x": [1]}])
        edit = editor.plan(file, {keys: value})
        assert file.parse(edit.after) == with_value(file.load(), keys, value)
        assert all(edit.after.count(opener) == edit.before.count(opener) for opener in ("//", "/*"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_toml_keeps_its_comments_and_gets_the_key_above_its_tables(settings, apply, undo, newline):
    lines = ["\ufeff# mine", 'model = "m"  # best', "", "[profiles.x]", "key = 1  # low", ""]
    file = settings(newline.join(lines), "toml")
    apply(file, {KEY: 7, ("profiles", "x", "key"): 2})
    assert file.text().split(newline) == [*lines[:2], "key = 7", *lines[2:4], "key = 2  # low", ""]
    assert (undo(file), file.text()) == ([], newline.join(lines))


@pytest.mark.parametrize("syntax", ["jsonc", "toml"])
@pytest.mark.parametrize("existing", [None, "", " \n"])
def test_a_missing_or_empty_file_is_started(tmp_path, settings, apply, undo, existing, syntax):
    missing = SettingsFile(str(tmp_path / "new" / "settings"), syntax)
    file = missing if existing is None else settings(existing, syntax)
    apply(file, {DEEP: 7})
    assert file.load() == {"outer": {"inner": {"key": 7}}}
    assert (undo(file), file.load()) == ([], {})


def test_a_file_of_only_comments_keeps_them(settings, apply):
    file = settings("// to do")
    apply(file, {KEY: 7})
    assert file.text() == '// to do\n{\n  "key": 7\n}\n'


def test_it_writes_through_a_link_and_keeps_the_mode_and_every_backup(tmp_path, settings, apply):
    target, link = Path(settings('{"key": 1}').path), tmp_path / "settings.json"
    target.chmod(0o640)
    link.symlink_to(target)
    file = SettingsFile(str(link), "json")
    for value in (2, 3):
        apply(file, {KEY: value})
    assert (link.is_symlink(), target.read_text()) == (True, '{"key": 3}')
    assert [values for _, values in backups(file)] == [{"key": 2}, {"key": 1}]
    assert {path.stat().st_mode & 0o777 for path in [target, *tmp_path.glob("*.bak")]} == {0o640}
    assert os.listdir(target.parent) == ["settings"]


@pytest.mark.parametrize(
    ("syntax", "content", "cause"),
    [
        ("json", '{\n  "a": 1,\n  // why\n  "b": 2\n}', "line 3.*allows no comments"),
        ("json", '{"a": 1,}', "line 1"),
        ("json", '{\n"a": NaN}', "line 2"),
        ("jsonc", '/* one\ntwo */ {\n"a": }', "line 3"),
        ("jsonc", "[1]", "line 1: not a JSON object"),
        ("jsonc", '{"a": 1}'.encode("utf-16"), "line 1.*UTF-8"),
        ("jsonc", "[" * 100_000, "nested too deeply"),
        ("toml", "a = 1\nb = = 2\n", "line 2"),
        ("toml", "a = 1\nb = [", "line 2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_parsed_sets_nothing_and_is_left_alone(settings, apply, syntax, content, cause):
    file = settings(content, syntax)
    before = file.text()
    with pytest.raises(SettingsError, match=f"settings.*{cause}"):
        apply(file, {KEY: 7})
    assert (file.read(), file.text(), os.listdir(os.path.dirname(file.path))) == ({}, before, ["settings"])


def test_undo_leaves_and_names_a_key_that_the_user_has_changed(settings, apply, undo, journal):
    file = settings('{"a": 1, "b": 1}')
    apply(file, {("a",): 2, ("b",): 2})
    apply(file, {("a",): 3, DEEP: 7})
    settings(json.dumps(with_value(file.load(), ("outer", "mine"), 0) | {"b": 9}))
    assert (undo(file), file.load()) == ([("b",)], {"a": 1, "b": 9, "outer": {"mine": 0}})
    assert journal.entries() == []


@pytest.mark.parametrize("steps", range(9))
def test_a_kill_at_any_step_leaves_the_file_whole_and_undoable(settings, apply, undo, steps):
    """The steps are two entries, a backup and the file, then a backup, the file and two removals."""
    file = settings(before := '{"a": 1}')
    with killed_after(steps):
        apply(file, {("a",): 2, DEEP: 7})
        undo(file)
    assert file.load() in ({"a": 1}, {"a": 2, "outer": {"inner": {"key": 7}}})
    assert (undo(file), file.text()) == ([], before)


@pytest.mark.parametrize("writes", range(3))
def test_a_full_disk_changes_nothing(settings, apply, journal, monkeypatch, writes):
    file, remaining = settings('{"a": 1}'), iter(range(writes))

    def until_full(_):
        if next(remaining, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", until_full)
    with pytest.raises(SettingsError, match="No space left"):
        apply(file, {KEY: 7})
    assert (file.text(), journal.entries()) == ('{"a": 1}', [])


def test_the_journal_is_private_and_skips_but_keeps_what_it_cannot_read(settings, apply, undo, journal):
    file, folder = settings("{}"), Path(journal.folder)
    apply(file, {KEY: 7})
    (written,) = folder.iterdir()
    assert [path.stat().st_mode & 0o777 for path in (folder, written)] == [0o700, 0o600]
    (folder / "1.json").write_text(written.read_text()[:40])
    (folder / "2.json").write_text(json.dumps(json.loads(written.read_text()) | {"format": 2, "number": 2}))
    assert (undo(file), file.load(), sorted(os.listdir(folder))) == ([], {}, ["1.json", "2.json"])


def test_an_entry_in_the_first_format_can_be_undone(settings, undo, journal):
    file = settings('{"outer": {"key": 7}}')
    change = {"keys": ["outer", "key"], "after": 7, "new_tables": 1}
    entry = {"format": 1, "number": 1, "at": 1.5, "purpose": "test", "change": change}
    os.makedirs(journal.folder)
    Path(journal.folder, "1.json").write_text(
        json.dumps(entry | {"file": {"path": file.path, "syntax": "jsonc"}})
    )
    assert (undo(file), file.text()) == ([], "{}")
