"""A history and an export from each release. Never make them again: they stand for users' data."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from msgspec import Struct, inspect
from msgspec.structs import astuple
from pytest import approx

from ctxwatch.ledger.call_log import Order
from ctxwatch.ledger.ledger import Ledger, LedgerInfo
from ctxwatch.ledger.manifest import Manifest, pack
from ctxwatch.past.pull_requests import NO_PULL_REQUEST as NONE
from ctxwatch.store import transfer
from ctxwatch.store.history import History
from ctxwatch.store.history_file import VERSION
from ctxwatch.system.folders import history_path
from tests.builders import session_id


class Frozen(NamedTuple):
    cost_usd: float
    excess_usd: float
    calls: list[int]  # of each session
    title: str
    titled: list[int]  # the places of the sessions that have it
    plan_used: float
    calls_by_pull_request: dict[str, int]


RELEASES = {
    "0.2.0": Frozen(6.5727225, 1.2757127, [183, 15, 1], "Fixed", [0, 2], 0.05, {NONE: 199}),
    "0.3.0": Frozen(5.87852125, 1.1642698, [180, 12, 4, 2, 2, 2], "Frozen", [0, 5], 0.12, {NONE: 202}),
    "0.5.0": Frozen(
        7.028165,
        1.3871091,
        [176, 40, 8, 12, 3, 2, 2, 2],
        "Frozen",
        [0],
        0.21,
        {"acme/api#12": 176, "acme/api#13": 3, NONE: 66},
    ),
}


def put_in_place(release):
    Path(history_path()).parent.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name(f"history-{release}.db"), history_path())


def assert_whole(report, frozen):
    found, groups = report(), report("--all", "--by", "pr")["groups"]
    assert {group["name"]: group["calls"] for group in groups} == frozen.calls_by_pull_request
    assert (found["totals"]["cost_usd"], found["totals"]["excess_usd"]) == approx(frozen[:2])
    assert [row["calls"] for row in found["sessions"]] == frozen.calls
    titled = [place for place, row in enumerate(found["sessions"]) if row["title"] == frozen.title]
    assert titled == frozen.titled
    assert [reading.used for reading in History(history_path()).readings(0)] == [frozen.plan_used]


@pytest.mark.parametrize("release", RELEASES)
def test_it_opens_whole_and_takes_new_sessions(claude, report, release):
    put_in_place(release)
    assert_whole(report, RELEASES[release])
    assert [group["name"] for group in report("--all", "--by", "source")["groups"]] == ["local"]
    claude("forgotten").calls(9)
    claude("new").call()
    assert (report()["totals"]["calls"], report()["problems"]) == (sum(RELEASES[release].calls) + 1, [])


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_its_format_is_raised_by_the_first_write_and_by_no_read(release):
    def stored_format():
        with closing(sqlite3.connect(history_path())) as database:
            return database.execute("PRAGMA user_version").fetchone()[0]

    put_in_place(release)
    with closing(History(history_path())) as history:
        readings = history.readings(0)
        assert (len(readings), stored_format()) == (1, 1)
        history.add([], readings)
        assert stored_format() == VERSION


@pytest.mark.parametrize("release", RELEASES)
def test_an_export_is_imported_whole_under_a_label(run, report, release):
    path = Path(__file__).with_name(f"export-{release}.ctxwatch")
    assert run("history", "--import", path, "--label", "laptop").status == 0
    assert_whole(report, RELEASES[release])
    assert [group["name"] for group in report("--all", "--by", "source")["groups"]] == ["laptop"]


@pytest.mark.parametrize("is_imported", [False, True])
def test_the_links_that_format_2_added_are_kept(run, is_imported):
    if is_imported:
        run("history", "--import", Path(__file__).with_name("export-0.5.0.ctxwatch"))
    else:
        put_in_place("0.5.0")
    with closing(History(history_path())) as history:
        infos = {manifest.info.id: manifest.info for manifest in history.manifests(0).values()}
    assert infos[session_id("new")].handed_off_by == session_id("old")
    assert infos[session_id("default")].default_branch == "next"


# The number of fields in each stored class, by the formats of the history and of an export.
# Never change a count: raise both formats, and add an entry for them.
FIELD_COUNTS = {
    (1, 1): {
        "Call": 35,
        "CallLog": 5,
        "CallPage": 4,
        "ClientTotal": 7,
        "Compaction": 6,
        "Ledger": 16,
        "LedgerInfo": 25,
        "LimitSeen": 3,
        "Manifest": 6,
        "Offer": 5,
        "Piece": 5,
        "PlanReading": 8,
        "Rebuild": 4,
        "Streak": 3,
        "Streaks": 2,
    }
}
FIELD_COUNTS[2, 2] = FIELD_COUNTS[1, 1] | {"LedgerInfo": 29, "PullRequestLink": 4}
NEVER_STORED = ("Item", "Reply", "Ending", "OpenCall", "Order", "Prompt")  # words, or places in a transcript


def field_counts(part, counts):
    """Count the fields of every class that can be reached from a type."""
    if isinstance(part, inspect.StructType):
        counts[part.cls.__name__] = len(part.fields)
    members = astuple(part) if isinstance(part, Struct) else part
    if isinstance(members, tuple):
        for member in members:
            field_counts(member, counts)
    return counts


def test_a_stored_class_gains_a_field_only_with_a_new_format():
    counts = field_counts(inspect.multi_type_info([Ledger, Manifest]), {})
    stored = {name: count for name, count in counts.items() if name not in NEVER_STORED}
    stored["Ledger"] -= 1  # its order
    assert stored == FIELD_COUNTS[VERSION, transfer.FORMAT]


def test_a_ledgers_order_leaves_no_trace_in_the_history():
    info = LedgerInfo("claude", "one")
    assert pack(Ledger(info, order=Order(behind=3))) == pack(Ledger(info))
