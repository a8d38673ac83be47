"""What is known is never lost: not to damage, a cut transcript, a wrong clock or an unknown agent."""

import json
import re
import shutil
import sqlite3
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from msgspec import msgpack
from pytest import approx

from ctxwatch.store.history import History
from ctxwatch.system.folders import history_path
from tests.agents.writers import Pi
from tests.builders import START, engine_on, snapshot_of


def sql(statement, *values):
    with closing(sqlite3.connect(history_path(), isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def flip_a_bit(key):
    ((packed,),) = sql("SELECT ledger FROM ledgers WHERE key = ?", key)
    sql(
        "UPDATE ledgers SET ledger = ? WHERE key = ?",
        packed[:99] + bytes([packed[99] ^ 1]) + packed[100:],
        key,
    )


def rewrite(key, change):
    """Rewrite a stored ledger as a newer ctxwatch would have stored it."""
    ledger = msgpack.decode(sql("SELECT ledger FROM ledgers WHERE key = ?", key)[0][0])
    change(ledger)
    packed = msgpack.encode(ledger)
    sql("UPDATE ledgers SET ledger = ?, version = ? WHERE key = ?", packed, zlib.crc32(packed), key)


@pytest.fixture
def stored(claude, report):
    writers = [claude(str(number)).calls(3).title(f"task {number}") for number in range(30)]
    report()
    return writers


def drop(home, *folders):
    for folder in folders:
        shutil.rmtree(home / folder)


class TestDamage:
    def test_it_costs_only_the_damaged_session(self, stored, run, report, home, claude, tmp_path):
        flip_a_bit(f"claude:{stored[1].id}")
        drop(home, "claude", "cache")
        found = report()
        assert (len(found["sessions"]), "1 damaged session" in found["problems"][0]) == (29, True)
        assert f"Damaged in the history: claude:{stored[1].id} (task 1," in run("doctor").out
        claude("new").call()
        assert "Exported 30 sessions" in run("history", "--export", tmp_path / "rescue").out
        drop(home, "claude", "data")
        run("history", "--import", tmp_path / "rescue")
        assert report()["totals"]["calls"] == 29 * 3 + 1

    def test_a_transcript_that_is_still_there_mends_it(self, stored, run, report, home):
        flip_a_bit(f"claude:{stored[1].id}")
        assert f"stored again from its transcript: claude:{stored[1].id}" in run("doctor").out
        drop(home, "claude", "cache")
        assert (report()["totals"]["calls"], report()["problems"]) == (90, [])

    def test_a_manifest_is_made_again_from_its_ledger(self, stored, report, home):
        sql("UPDATE cards SET card = 'text'")
        drop(home, "claude", "cache")
        assert (report()["totals"]["calls"], report()["problems"]) == (90, [])

    def test_a_manifest_that_reads_as_something_else_is_not_believed(self, stored, report, home):
        for key, manifest in sql("SELECT key, card FROM cards"):
            sql("UPDATE cards SET card = ? WHERE key = ?", manifest.replace(b"/src/api", b"/src/apy"), key)
        drop(home, "claude", "cache")
        assert [row["name"] for row in report()["by_project"]] == ["api"]

    def test_a_flipped_bit_in_any_copy_of_a_key_loses_no_session(self, stored, report, home):
        drop(home, "claude")
        path, key = Path(history_path()), f"claude:{stored[7].id}".encode()
        whole = path.read_bytes()
        places = [found.end() - 1 for found in re.finditer(key, whole)]
        assert len(places) >= 4
        for place in places:
            path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
            drop(home, "cache")
            assert report()["totals"]["calls"] == 90

    def test_a_broken_page_costs_only_its_own_rows(self, stored, report, home):
        path = Path(history_path())
        data = bytearray(path.read_bytes())
        leaves = [
            at
            for at in range(4_096, len(data), 4_096)
            if data[at] == 13 and b"task " in data[at : at + 4_096]
        ]
        data[leaves[-1]] ^= 0xFF
        path.write_bytes(data)
        drop(home, "claude", "cache")
        found = report()
        assert (len(found["sessions"]) >= 20, "damaged" in found["problems"][0]) == (True, True)
        assert path.read_bytes() == data

    def test_a_large_damaged_history_can_still_be_exported(
        self, stored, run, report, home, tmp_path, monkeypatch
    ):
        calls = report()["totals"]["calls"]
        drop(home, "claude", "cache")
        ((page,),), ((size,),) = (
            sql("SELECT rootpage FROM sqlite_master WHERE name = 'cards_by_compaction'"),
            sql("PRAGMA page_size"),
        )
        with open(history_path(), "r+b") as file:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
        monkeypatch.setattr("ctxwatch.engine.results._CALLS_WORTH_FORKING", 0)
        monkeypatch.setattr("ctxwatch.engine.results._CALLS_IN_A_BATCH", 1)
        assert "damaged" in run("history", "--export", tmp_path / "rescued").err
        drop(home, "data")
        run("history", "--import", tmp_path / "rescued")
        assert report()["totals"]["calls"] == calls

    def test_forgetting_the_session_ends_it(self, stored, run, report, home):
        flip_a_bit(f"claude:{stored[1].id}")
        drop(home, "claude", "cache")
        assert "Forgot 1 session" in run("forget", "--yes", f"claude:{stored[1].id}").out
        assert report()["problems"] == []


def cut_the_older_half(writer):
    first, *lines = writer.path.read_bytes().splitlines(keepends=True)
    writer.path.write_bytes(b"".join([first, *lines[len(lines) // 2 :]]))


def test_a_cut_rollout_keeps_its_models_and_tiers(codex, report, home):
    writer = codex().event("thread_settings_applied", thread_settings={"service_tier": "priority"}).calls(200)
    whole = report()
    cut_the_older_half(writer)
    assert (report()["totals"], report()["by_model"]) == (whole["totals"], whole["by_model"])
    drop(home, "codex", "cache")
    assert report()["totals"] == whole["totals"]


def test_a_cut_transcript_is_joined_to_the_history_only_once(codex, report, monkeypatch):
    writer = codex().calls(20)
    report()
    cut_the_older_half(writer)
    report()
    monkeypatch.delattr(History, "add")
    assert report()["totals"]["calls"] == 20


def test_a_cut_transcript_keeps_the_price_that_the_client_gave(home, report):
    writer = Pi(home, model="mystery-1").calls(20)
    cost = report()["totals"]["cost_usd"]
    cut_the_older_half(writer)
    assert report()["totals"]["cost_usd"] == approx(cost)


class TestAWrongClock:
    @pytest.fixture
    def writer(self, claude):
        writer = claude().call(120_000)
        for _ in range(4):
            writer.call(after=86_400).compact().calls(2).call(90_000)
        return writer

    @pytest.mark.parametrize("wrong", [START + 2.5 * 86_400, START - 86_400])
    def test_calls_get_their_days_once_it_is_put_right(self, writer, report, monkeypatch, home, wrong):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: wrong)
            assert len(report()["by_day"]) < 5
        assert [day["calls"] for day in report()["by_day"]] == [1, 4, 4, 4, 4]
        drop(home, "claude", "cache")
        assert [day["calls"] for day in report()["by_day"]] == [1, 4, 4, 4, 4]
        ledger = History(history_path()).ledger(f"claude:{writer.id}")
        assert (len(ledger.compactions), ledger.info.first_at) == (4, START + 10)

    def test_and_in_a_monitor_that_is_running(self, writer):
        engine = engine_on()
        assert snapshot_of(engine, START + 2.5 * 86_400).sessions[0].last_call_at is None
        assert snapshot_of(engine, writer.at + 1).sessions[0].last_call_at == writer.at

    def test_known_days_survive_it(self, writer, report, monkeypatch, home):
        report()
        drop(home, "cache")
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: START + 2.5 * 86_400)
            report()
        drop(home, "claude", "cache")
        assert [day["calls"] for day in report()["by_day"]] == [1, 4, 4, 4, 4]


class TestFromANewerVersion:
    def test_an_unknown_agent_is_skipped_and_kept(self, stored, run, report, home):
        key = f"claude:{stored[0].id}"
        drop(home, "claude", "cache")
        rewrite(key, lambda ledger: ledger["heading"].update(agent="future"))
        for table in ("ledgers", "cards"):
            sql(f"UPDATE {table} SET key = ? WHERE key = ?", key.replace("claude", "future"), key)
        commands = (["tune", "--all"], ["--all"], ["forget", "--yes", stored[1].id])
        assert [run(*command).status for command in commands] == [0] * 3
        assert (len(report()["sessions"]), "1 session of future" in run("doctor").out) == (28, True)
        assert run("forget", "--all", "--yes").status == 0
        assert sql("SELECT key FROM ledgers") == []


@pytest.mark.parametrize(("answer", "left"), [(b"n", 30), (b"y", 0)])
def test_with_the_history_off_forget_adds_nothing(stored, run, claude, configure, answer, left):
    configure("history = false")
    new = claude("new").call()
    run("forget", "--all", stdin=answer)
    assert len(sql("SELECT key FROM ledgers")) == left
    assert new.id not in json.dumps(sql("SELECT key FROM cards UNION SELECT key FROM forgotten"))
