"""`history --import --label`, and `--by source`."""

import json
import shutil
import time
from pathlib import Path

import pytest
from pytest import approx

from ctxwatch.engine import other_sessions
from ctxwatch.history import importing
from ctxwatch.system.folders import history_path
from tests.builders import START, Claude
from tests.economics.test_limit import compacts_itself
from tests.history.test_browser import browsing
from tests.history.test_transfer import edited
from tests.monitor.test_monitor import asynchronous
from tests.report.test_groupings import rows_of


@pytest.fixture
def on(home, monkeypatch):
    """Switches to another machine's folders. Returns a function that starts a session there."""

    def switch(machine):
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / machine / "claude"))
        for kind in ("cache", "data", "state"):
            monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(home / machine / kind))
        return lambda name: Claude(home / machine / "claude", name)

    return switch


@pytest.fixture
def export(run, tmp_path):
    def write(name):
        assert run("history", "--export", tmp_path / name).status == 0
        return tmp_path / name

    return write


@pytest.fixture
def take(run):
    def invoke(path, label=None):
        status, out, _ = run("history", "--import", path, *([f"--label={label}"] if label else []))
        assert status == 0
        return out

    return invoke


@pytest.fixture
def calls(report):
    return lambda: {group["name"]: group["calls"] for group in report("--all", "--by", "source")["groups"]}


@pytest.fixture
def away(on):
    """A laptop's session, which has 7 calls with its subagent's."""
    session = on("laptop")("away").title("on the train").calls(5)
    session.subagent("scout").calls(2)
    return session


@pytest.fixture
def laptop(away, on, export):
    """The laptop's export. The test goes on at a desktop that has 3 calls of its own."""
    path = export("laptop.ctxwatch")
    on("desktop")("desk").calls(3)
    return path


def test_a_source_costs_what_its_own_machine_reports(laptop, take, calls, report, on, home):
    assert calls() == {"local": 3}
    assert take(laptop, "laptop") == "Read 1 session: 1 new.\nBy source: laptop (1).\n"
    shutil.rmtree(home / "desktop/cache")
    assert calls() == {"laptop": 7, "local": 3}
    costs = {group["name"]: group["cost_usd"] for group in report("--all", "--by", "source")["groups"]}
    on("laptop")
    assert costs["laptop"] == approx(report()["totals"]["cost_usd"])


def test_with_no_label_it_is_imported_until_it_gets_one(laptop, take, calls):
    assert "again with --label" in take(laptop)
    assert calls() == {"imported": 7, "local": 3}
    take(laptop, "laptop")
    assert "--label" not in take(laptop)
    assert calls() == {"laptop": 7, "local": 3}


def test_another_label_moves_the_sessions_and_counts_nothing_twice(laptop, take, calls):
    take(laptop, "labtop")
    assert "By source: laptop (1).\nMoved from: labtop (1)." in take(laptop, "laptop")
    assert calls() == {"laptop": 7, "local": 3}


def test_a_label_covers_the_calls_that_only_a_newer_export_has(away, laptop, on, export, take, calls):
    on("laptop")
    away.calls(4)
    newer = export("newer")
    on("desktop")
    take(laptop, "laptop")
    take(newer)
    assert calls() == {"laptop": 11, "local": 3}
    take(laptop, "travel")
    assert calls() == {"travel": 11, "local": 3}


@pytest.mark.parametrize("label", [None, "laptop"])
@pytest.mark.parametrize("is_expired", [False, True])
def test_ones_own_export_stays_local(away, export, take, calls, home, label, is_expired):
    path = export("own")
    if is_expired:
        shutil.rmtree(home / "laptop/claude")
    out = take(path, label)
    assert "By source: local (1)." in out
    assert ("--label does not apply" in out) == bool(label)
    assert calls() == {"local": 7}


def test_labels_travel_on_to_a_third_machine(laptop, on, export, take, calls):
    take(laptop, "laptop")
    both = export("both")
    on("ci")
    take(both, "desktop")
    assert calls() == {"laptop": 7, "desktop": 3}
    take(laptop, "travel")
    take(both, "desktop")
    assert calls() == {"travel": 7, "desktop": 3}


def test_sessions_that_come_back_are_still_local(laptop, on, export, take, calls, home):
    take(laptop, "laptop")
    both = export("both")
    on("laptop")
    shutil.rmtree(home / "laptop/claude")
    for _ in range(2):
        take(both, "desktop")
        assert calls() == {"local": 7, "desktop": 3}


def test_a_backup_is_restored_under_the_label_local(laptop, export, take, calls, home):
    take(laptop, "laptop")
    backup = export("backup")
    shutil.rmtree(home / "desktop")
    take(backup, "Local")
    assert calls() == {"laptop": 7, "local": 3}


def test_a_label_outlasts_the_sessions_going_on_here(away, laptop, on, export, take, calls, home):
    take(laptop, "laptop")
    away.path = Path(shutil.copy(away.path, home / "desktop/claude/projects/-src-api"))
    away.calls(2)
    assert calls() == {"laptop": 9, "local": 3}
    both = export("both")
    on("ci")
    take(both, "desktop")
    assert calls() == {"laptop": 9, "desktop": 3}


def test_what_was_imported_before_there_were_labels_can_get_one(laptop, take, calls, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(importing, "labelled", lambda carried, *_: carried)
        take(laptop)
    take(laptop)
    assert calls() == {"local": 10}
    assert "Moved from: local (1)." in take(laptop, "laptop")
    assert calls() == {"laptop": 7, "local": 3}


def test_forgetting_erases_the_label_and_no_other_brings_the_session_back(away, laptop, take, calls, run):
    take(laptop, "hush-label")
    assert "Forgot 1 session" in run("forget", away.id, "--yes").out
    assert not any(b"hush-label" in file.read_bytes() for file in Path(history_path()).parent.iterdir())
    assert take(laptop, "other") == "Read 1 session: 0 new, 1 forgotten here and left out.\n"
    assert calls() == {"local": 3}


@pytest.mark.parametrize(
    ("typed", "shown", "cell"),
    [
        ("=1+1", "=1+1", "'=1+1"),
        ("\x01 @ci\x1b[31m\n2", "@ci 2", "'@ci 2"),
        ('[b]機, "x"', '[b]機, "x"', '[b]機, "x"'),
    ],
)
def test_a_label_stays_text(laptop, take, run, typed, shown, cell):
    assert f"By source: {shown} (1)." in take(laptop, typed)
    for by in ("source", "source,project"):
        assert f"\n{shown} " in run("report", "--all", "--by", by).out
        assert rows_of(run("report", "--all", "--by", by, "--csv"))[0]["source"] == cell


def test_a_label_in_the_file_is_held_to_the_same_rules(laptop, take, calls):
    laptop.write_bytes(edited(laptop, b'"title":', b'"source":"\\u001b[2J' + b"x" * 99 + b'","title":'))
    assert "\x1b" not in take(laptop)
    assert calls() == {"x" * 40: 7, "local": 3}


@pytest.mark.parametrize("label", ["", " ", "\x01 \x02", "x" * 41])
def test_a_bad_label_imports_nothing(laptop, run, calls, label):
    status, out, err = run("history", "--import", laptop, "--label", label)
    assert (status, out, calls()) == (2, "", {"local": 3})
    assert "--label: expected a name of 1 to 40 characters" in err


@pytest.mark.parametrize("exports", [False, True])
def test_a_label_needs_an_import(away, run, tmp_path, exports):
    status, _, err = run("history", "--label", "laptop", *["--export", tmp_path / "out"] * exports)
    assert (status, (tmp_path / "out").exists()) == (2, False)
    assert "--label goes with --import" in err


@pytest.mark.parametrize("width", [44, 62, 80])
@asynchronous
async def test_the_browser_groups_and_filters_by_label(laptop, take, width):
    take(laptop, "[b]laptop")
    async with browsing((width, 24)) as (app, pilot):
        await pilot.press(*"bbbbb")
        text = await app.shows("▸[b]laptop")
        assert "local" in text
        assert "by source ▾" in text or " source  session" in text
        await pilot.press("b")
        await app.shows("↓cost")
        await pilot.press("slash", *"laptop")
        await app.shows("1 session")
        await app.shows("▸on the train")


def test_progress_is_shown_only_on_a_terminal_and_then_erased(laptop, run, monkeypatch, tmp_path):
    commands = {"importing": ("--import", laptop), "exporting": ("--export", tmp_path / "out")}
    assert [run("history", *flags).err for flags in commands.values()] == ["", ""]
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    for task, flags in commands.items():
        status, out, err = run("history", *flags)
        shares = [int(line.split()[1].partition("%")[0]) for line in err.split("\r") if task in line]
        assert (status, "%" in out, err.endswith("\r\x1b[K"), "\n" in err) == (0, False, True, False)
        assert shares == sorted(set(shares))
        assert shares[0] < shares[-1] == 100


def test_each_stage_is_named_as_it_starts(laptop, run, monkeypatch, tmp_path):
    def stages(*flags):
        lines = run("history", *flags).err.replace("\x1b[K", "").split("\r")
        return list(dict.fromkeys(line.rstrip(" %0123456789") for line in lines if line))

    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert stages("--import", laptop) == ["checking the export", "importing"]
    assert stages("--export", tmp_path / "out") == ["checking the history", "listing sessions", "exporting"]


def test_an_error_does_not_run_into_the_progress(laptop, run, monkeypatch):
    laptop.write_bytes(laptop.read_bytes()[:-8])
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    status, _, err = run("history", "--import", laptop)
    progress, _, message = err.rpartition("\r\x1b[K")
    assert (status, "checking the export" in progress) == (2, True)
    assert message.startswith("ctxwatch: ")
    assert "cut short" in message


@pytest.fixture
def shown(run):
    """Returns what the monitor says of a session."""

    def find(writer):
        sessions = json.loads(run("--all", "--json").out)["sessions"]
        return next(each for each in sessions if each["id"] == writer.id)

    return find


def compacted(writer, at=99_000):
    for _ in range(3):  # enough to outweigh the usual figures
        compacts_itself(writer.call().call(at - writer.context)).call(70_000)
    return writer


def test_a_restored_backup_is_tuned_on_and_counts_toward_the_day(claude, export, take, run, home):
    def answers():
        tune, guard = (json.loads(run(command, "--all", "--json").out) for command in ("tune", "guard"))
        today = json.loads(run("--json").out)["today"]["cost_usd"]
        return tune | {"at": None}, guard | {"at": None}, today

    writer = claude(at=time.time() - 3_000, model="claude-opus-5-6").calls(200, 2_000)
    backup = export("backup")
    writer.path.unlink()
    before = answers()
    assert (before[0]["thresholds"][0]["compactions_added"] > 0, before[2] > 0) == (True, True)
    for folder in ("data", "cache"):
        shutil.rmtree(home / folder)
    take(backup, "local")
    assert answers() == before


@pytest.mark.parametrize(("label", "is_own"), [("laptop", False), (None, False), ("local", True)])
def test_only_ones_own_compactions_set_the_limit_and_a_compactions_price(
    on, export, take, shown, label, is_own
):
    compacted(on("laptop")("away"))
    path = export("laptop.ctxwatch")
    desk = on("desktop")("desk").calls(80)
    before = shown(desk)
    take(path, label)
    after = shown(desk)
    assert (before["limit_tokens"], after["limit_tokens"]) == (167_000, 99_500 if is_own else 167_000)
    assert (after["moves"] != before["moves"]) == is_own


def test_later_imported_sessions_do_not_crowd_out_ones_own(on, export, take, run, monkeypatch):
    monkeypatch.setattr(other_sessions, "_FOR_LIMITS", 2)
    monkeypatch.setattr(other_sessions, "_FOR_COMPACTIONS", 2)
    for name in "abc":
        away = on("laptop")(name)
        away.at = START + 86_400
        compacted(away, 150_000)
    path = export("laptop.ctxwatch")
    start = on("desktop")
    earlier = compacted(start("earlier"))
    take(path, "laptop")
    earlier.path.unlink()
    desk = start("desk")
    desk.at = time.time() - 60
    desk.call()
    assert [each["limit_tokens"] for each in json.loads(run("--json").out)["sessions"]] == [99_500]


@pytest.mark.parametrize("label", ["laptop", "local"])
def test_only_ones_own_client_prices_a_model_that_the_table_lacks(on, export, take, report, label):
    start = on("laptop")
    priced, other, desk = start("priced"), start("other"), on("desktop")("desk")
    priced.model = other.model = desk.model = "claude-novel-9"
    used = {"cacheCreationInputTokens": 20_000, "costUSD": 0.1}
    priced.call(20_000).line("cost-state", modelUsage={priced.model: used}, hasUnknownModelCost=False)
    other.call(), desk.call()
    on("laptop")
    path = export("laptop.ctxwatch")
    on("desktop")
    take(path, label)
    has_price = {row["id"]: row["cost_usd"] is not None for row in report()["sessions"]}
    assert has_price == {priced.id: True, other.id: True, desk.id: label == "local"}
