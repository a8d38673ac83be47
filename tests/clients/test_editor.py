import errno
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from msgspec import UNSET

from ctxwatch.clients import editor
from ctxwatch.clients.backups import KEPT, backups
from ctxwatch.clients.change import with_value
from ctxwatch.clients.editor import Intent
from ctxwatch.clients.journal import Journal
from ctxwatch.clients.settings_file import SettingsError, SettingsFile
from ctxwatch.commands.editing import recorded_as
from ctxwatch.system import locks
from tests.builders import PRIVATE_FILE, PRIVATE_FOLDER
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


def write(file, intent, journal):
    return editor.write(file, lambda _: intent, journal, editor.plan(file, lambda _: intent).changes)


@pytest.fixture
def apply(journal):
    return lambda file, wanted: write(file, recorded_as("test", wanted), journal)


@pytest.fixture
def undo(journal):
    def take_back(file):
        entries = journal.entries("test", file)
        planned = editor.plan_undo(file.load(), entries)
        write(file, Intent(planned.wanted, undoes=entries), journal)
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
        edit = editor.plan(file, lambda _, wanted={keys: value}: Intent(wanted))
        assert file.parse(edit.after) == with_value(file.load(), keys, value)
        assert all(edit.after.count(opener) == edit.before.count(opener) for opener in ("//", "/*"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_toml_keeps_its_comments_and_gets_the_key_above_its_tables(settings, apply, undo, newline):
    lines = ["\ufeff# mine", 'model = "m"  # best', "", "[profiles.x]", "key = 1  # low", ""]
    file = settings(newline.join(lines), "toml")
    apply(file, {KEY: 7, ("profiles", "x", "key"): 2})
    assert file.text().split(newline) == [*lines[:2], "key = 7", *lines[2:4], "key = 2  # low", ""]
    assert (undo(file), file.text()) == ([], newline.join(lines))


@pytest.mark.parametrize(
    "marked",
    [
        "a = 1\n<key = 7\n>\n# about t\n[t]\nb = 2\n",
        "a = 1\n<key = 7\n># about t\n[t]\n",
        "<key = 7\n\n># about t\n# and more\n[t]\n",
        "# mine\n\n<key = 7\n\n># about t\n[[t]]\n[u]\n[[t]]",
        "#:schema x\n<key = 7\n\n>[t]\n",
        'a = """\n[t]\n# no comment\n"""\n"b=" = [\n  [1],\n]\n<key = 7\n>\n\n[t]\n',
        "a = 1<\nkey = 7>",
        "# only this\n<key = 7\n>",
        "<key = 7\n>",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("has_backup", [True, False])
def test_toml_gets_a_key_clear_of_comments_and_undo_restores_every_byte(
    settings, apply, undo, home, marked, newline, has_backup
):
    before = re.sub(r"<[^>]*>", "", marked).replace("\n", newline)
    file = settings(before, "toml")
    apply(file, {KEY: 7})
    assert file.text() == re.sub(r"[<>]", "", marked).replace("\n", newline if "\n" in before else "\n")
    if not has_backup:
        shutil.rmtree(home / "state/ctxwatch/backups")
    assert (undo(file), file.text()) == ([], before)


@pytest.mark.parametrize(
    ("syntax", "before"),
    [("toml", "key=0xFF # mine"), ("json", '{"key": 2e5}'), ("json", "{ }"), ("json", "")],
)
def test_undo_restores_the_users_spelling(settings, apply, undo, syntax, before):
    file = settings(before, syntax)
    apply(file, {KEY: 7})
    assert (undo(file), file.text()) == ([], before)


def test_undo_keeps_a_comment_that_no_backup_has(settings, apply, undo):
    file = settings("key = 200_000\n", "toml")
    apply(file, {KEY: 150_000})
    settings(file.text() + "# new\n")
    assert (undo(file), file.text()) == ([], "key = 200_000\n# new\n")


def test_undo_takes_out_the_blank_line_that_0_3_0_added(settings, apply, undo, home):
    file = settings(before := "a = 1\n\n# about t\n[t]\n", "toml")
    apply(file, {KEY: 7})
    next(home.rglob("*.bak")).rename(f"{file.path}.ctxwatch-20260101-000000-01.bak")
    settings("a = 1\n\n# about t\nkey = 7\n\n[t]\n")
    assert (undo(file), file.text()) == ([], before)


@pytest.mark.parametrize("syntax", ["jsonc", "toml"])
@pytest.mark.parametrize("existing", [None, "", " \n"])
def test_a_missing_or_empty_file_is_started(tmp_path, settings, apply, undo, existing, syntax):
    missing = SettingsFile(str(tmp_path / "new" / "settings"), syntax)
    file = missing if existing is None else settings(existing, syntax)
    apply(file, {DEEP: 7})
    assert file.load() == {"outer": {"inner": {"key": 7}}}
    assert (undo(file), file.text()) == ([], existing or "")
    assert (os.path.exists(file.path), (tmp_path / "new").exists()) == (existing is not None, False)


def test_a_file_of_only_comments_keeps_them(settings, apply):
    file = settings("// to do")
    apply(file, {KEY: 7})
    assert file.text() == '// to do\n{\n  "key": 7\n}\n'


@pytest.mark.posix("symbolic links")
def test_it_writes_through_a_link_and_keeps_the_mode_and_a_few_private_backups(
    tmp_path, home, settings, apply
):
    target, link = Path(settings('{"key": 1}').path), tmp_path / "settings.json"
    target.chmod(0o640)
    link.symlink_to(target)
    file = SettingsFile(str(link), "json")
    for value in range(2, 10):
        apply(file, {KEY: value})
    assert (link.is_symlink(), target.read_text()) == (True, '{"key": 9}')
    assert [backup.values["key"] for backup in backups(file)] == [8, 7, 6, 5, 4]
    modes = [path.stat().st_mode & 0o777 for path in (home / "state/ctxwatch/backups").rglob("*")]
    assert (target.stat().st_mode & 0o777, modes) == (0o640, [0o700, *[0o600] * (KEPT + 1)])
    assert list(tmp_path.glob("*.bak")) == []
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


@pytest.mark.parametrize("steps", range(12))
def test_a_kill_at_any_step_leaves_the_file_whole_and_undoable(settings, apply, undo, steps):
    """The steps: the first record, two entries, a backup, the file and its original, then the undo's five."""
    file = settings(before := '{"a": 1}')
    with killed_after(steps):
        apply(file, {("a",): 2, DEEP: 7})
        undo(file)
    assert os.listdir(os.path.dirname(file.path)) == ["settings"]
    assert file.load() in ({"a": 1}, {"a": 2, "outer": {"inner": {"key": 7}}})
    assert (undo(file), file.text()) == ([], before)


@pytest.mark.parametrize("writes", range(5))
def test_a_full_disk_changes_nothing(settings, apply, journal, monkeypatch, writes):
    file, remaining = settings('{"a": 1}'), iter(range(writes))

    def until_full(_):
        if next(remaining, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", until_full)
    with pytest.raises(SettingsError, match="No space left"):
        apply(file, {KEY: 7})
    assert (file.text(), journal.entries()) == ('{"a": 1}', [])
    assert (os.listdir(os.path.dirname(file.path)), list(backups(file))) == (["settings"], [])


def test_a_state_folder_on_another_file_system_works_too(settings, apply, monkeypatch):
    file, replace = settings("{}"), os.replace

    def within_one(draft, path):
        if path == file.path and os.path.dirname(draft) != os.path.dirname(path):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", within_one)
    apply(file, {KEY: 7})
    assert (file.load(), os.listdir(os.path.dirname(file.path))) == ({"key": 7}, ["settings"])


def test_a_save_in_the_middle_of_the_write_is_kept(settings, apply, journal, monkeypatch):
    file, saves = settings("{}"), iter(['{"a": 1}'])
    monkeypatch.setattr(os, "fsync", lambda _: [settings(text) for text in saves])
    apply(file, {KEY: 7})
    assert (file.load(), len(journal.entries())) == ({"a": 1, "key": 7}, 1)
    assert [backup.values for backup in backups(file)] == [{"a": 1}]


def test_no_other_command_writes_between_the_reading_and_the_writing(settings, apply, journal, monkeypatch):
    file = settings("{}")
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0)
    with pytest.raises(SettingsError, match="another ctxwatch"):
        editor.write(file, lambda _: apply(file, {KEY: 7}), journal, [])
    assert apply(file, {KEY: 7}).is_made


def test_the_journal_is_private_and_skips_but_keeps_what_it_cannot_read(settings, apply, undo, journal):
    file, folder = settings("{}"), Path(journal.folder)
    apply(file, {KEY: 7})
    (written,) = folder.glob("*.json")
    assert [path.stat().st_mode & 0o777 for path in (folder, written)] == [PRIVATE_FOLDER, PRIVATE_FILE]
    (folder / "1.json").write_text(written.read_text()[:40])
    (folder / "2.json").write_text(json.dumps(json.loads(written.read_text()) | {"format": 2, "number": 2}))
    assert (undo(file), file.load(), sorted(os.listdir(folder))) == ([], {}, ["1.json", "2.json", "began"])


def test_an_entry_in_the_first_format_can_be_undone(settings, undo, journal):
    file = settings('{"outer": {"key": 7}}')
    change = {"keys": ["outer", "key"], "after": 7, "new_tables": 1}
    entry = {"format": 1, "number": 1, "at": 1.5, "purpose": "test", "change": change}
    os.makedirs(journal.folder)
    Path(journal.folder, "1.json").write_text(
        json.dumps(entry | {"file": {"path": file.path, "syntax": "jsonc"}})
    )
    assert (undo(file), file.text()) == ([], "{}")
