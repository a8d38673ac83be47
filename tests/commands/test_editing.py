import builtins
import json
import sys

import pytest

from ctxwatch.clients.settings_file import SettingsFile
from ctxwatch.commands.editing import offer_change, open_journal
from ctxwatch.errors import UserError


@pytest.fixture
def path(tmp_path):
    (tmp_path / "settings.json").write_text('{"key": 1, "secret": "hunter2"}')
    return tmp_path / "settings.json"


@pytest.fixture
def offer(path):
    return lambda: offer_change(SettingsFile(str(path), "json"), {("key",): 7}, "test", agreed=False)


@pytest.fixture
def answer(monkeypatch):
    def at_a_terminal(reply):
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        monkeypatch.setattr(builtins, "input", reply if callable(reply) else lambda _: reply)

    return at_a_terminal


def test_without_a_terminal_it_shows_only_the_change_and_asks_for_yes(path, offer, capsys):
    with pytest.raises(UserError, match="--yes"):
        offer()
    assert json.loads(path.read_text())["key"] == 1
    assert capsys.readouterr().out == f'In {path}:\n  - "key": 1\n  + "key": 7\n'


@pytest.mark.parametrize(("reply", "changed"), [("y", True), (" YES ", True), ("", False), ("n", False)])
def test_only_yes_is_yes(path, offer, answer, reply, changed):
    answer(reply)
    assert offer() == changed
    assert ("7" in path.read_text(), len(open_journal().entries())) == (changed, changed)


def test_what_the_client_saved_while_the_question_was_open_is_kept(path, offer, answer):
    answer(lambda _: path.write_text('{"theme": "dark"}') and "y")
    offer()
    assert json.loads(path.read_text()) == {"theme": "dark", "key": 7}
