"""A journal and the guard's records from each release. Never make them again: they stand for users' data.

In each `home-*`, that release ran `setup`, `guard --on` and `tune --apply`, also with `--lever unused`,
a day after `START`. Two days later, its hooks stepped in once for each rule.
"""

import json
from itertools import permutations

import pytest
from pytest import approx

from ctxwatch.commands.editing import open_journal
from tests.builders import START, session_id
from tests.clients.releases import restore_home
from tests.guard.client import given_by
from tests.tune.histories import DAY, OPUS, long_and_unbroken

pytestmark = pytest.mark.posix("the paths that the frozen settings hold")

UNDO = {"setup": "--undo", "guard": "--off", "tune": "--undo"}
CLAUDE_BEFORE = (
    '{\n\t"statusLine": {"type": "command", "command": "echo mine"},\n\t"autoCompactWindow": 900000,\n'
    '\t"deniedMcpServers": [{"serverName": "mine"}]\n}\n'
)
CODEX_BEFORE = {
    "0.3.0": 'model = "gpt-5.5"\n\n# about the screen\n[tui]\nanimations = false\n',
    "0.5.0": None,  # there was no file
}


@pytest.fixture(params=CODEX_BEFORE)
def release(request, home, monkeypatch):
    monkeypatch.chdir(home)
    restore_home(request.param, home)
    return request.param


def test_its_status_line_and_guard_are_recognised(release, run, monkeypatch):
    for command in "statusline.setup", "guard.switch":
        monkeypatch.setattr(f"ctxwatch.{command}.own_program", lambda: "/home/tools/ctxwatch")
    assert "already set up" in run("setup").out
    assert "already on" in run("guard", "--on").out


def test_its_tune_changes_have_receipts(release, run, claude, codex):
    long_and_unbroken(claude)
    claude("later", model=OPUS, at=START + 2 * DAY).calls(200)
    codex(model="gpt-5.5").call().calls(400, 500)
    codex("later", model="gpt-5.5", at=START + 2 * DAY).calls(200, 500)
    receipts = {each["agent"]: each for each in json.loads(run("tune", "--all", "--json").out)["receipts"]}
    assert {agent: (each["levers"], each["calls_after"]) for agent, each in receipts.items()} == {
        "claude": (["threshold", "lifetime", "subagent-lifetime", "unused"], 200),
        "codex": (["threshold"], 200),
    }
    assert receipts["claude"]["forecast"]["startup_tokens"] == 122
    forecast = receipts["codex"]["forecast"]
    assert (forecast and forecast["share"]) == (None if release == "0.3.0" else approx(0.3189118))


@pytest.mark.parametrize("order", list(permutations(UNDO)), ids="-".join)
def test_its_changes_are_undone_in_any_order(release, run, home, order):
    assert [run(command, UNDO[command], "--yes").status for command in order] == [0, 0, 0]
    claude, codex = home / "claude/settings.json", home / "codex/config.toml"
    assert (codex.read_text() if codex.exists() else None) == CODEX_BEFORE[release]
    assert (claude.read_text(), open_journal().entries()) == (CLAUDE_BEFORE, [])


def test_its_guard_records_are_listed(release, run):
    found = json.loads(run("guard", "--all", "--json").out)["receipts"]
    expected = {
        "cold": ("held", session_id("cold"), approx(2.2), None),
        "run": ("stopped", session_id("run"), approx(6.14025), 5),
        "repeats": ("stopped", session_id("loop"), approx(0.1818075), 4),
        "day": ("stopped", session_id("day"), approx(9.7010125), 7),
    }
    if release != "0.3.0":
        expected["plan"] = ("stopped", session_id("plan"), approx(1.140255), 90)
        assert [window["used"] for each in found for window in each["plan_windows"]] == [0.95]
    assert {
        each["rule"]: (each["kind"], each["session"], each["usd"], each["limit"]) for each in found
    } == expected


@pytest.mark.parametrize(("name", "is_held"), [("cold", False), ("other", True)])
def test_a_prompt_that_it_held_is_not_held_again(release, run, claude, monkeypatch, name, is_held):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    writer = claude(name, model=OPUS, at=START + 3 * DAY).prompt().calls(5).call(400_000)
    assert ("The cache is cold" in run("guard", "--hook", stdin=given_by(writer, "Again.")).out) == is_held
