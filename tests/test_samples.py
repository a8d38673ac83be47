"""Real transcripts against answers from a separate implementation. They are not distributed with ctxwatch."""

import csv
import json
import os
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import pytest
from pytest import approx

from tests.builders import agreed_costs, look

SAMPLES = Path(os.environ.get("CTXWATCH_SAMPLES") or Path(__file__).parents[2] / "shared" / "samples")
ANSWERS = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.is_dir() else {}
pytestmark = pytest.mark.skipif(not ANSWERS, reason="set CTXWATCH_SAMPLES to a folder of real samples")


def client_file(start):
    return next(SAMPLES.glob(f"client/projects/*/{start}*.jsonl"))


@pytest.mark.parametrize("name", [name for name in ANSWERS if not name.startswith("codex/")])
def test_claude_transcripts(run, name):
    (session,) = json.loads(run("--once", "--json", SAMPLES / name).out)["sessions"]
    found = session | session["cycle"] | {"calls": session["calls"], "misses": len(session["misses"])}
    found["miss_usd"] = sum(miss["usd"] for miss in session["misses"])
    assert {key: found[key] for key in ANSWERS[name]} == approx(ANSWERS[name], abs=6e-5)


@pytest.mark.parametrize("name", [name for name in ANSWERS if name.startswith("codex/")])
def test_codex_rollouts_without_their_relatives(run, tmp_path, name):
    alone = tmp_path / Path(name).name
    alone.write_bytes((SAMPLES / name).read_bytes())
    (session,) = json.loads(run("--json", alone).out)["sessions"]
    tokens = session["tokens"]
    assert ANSWERS[name] == {
        "own_calls": json.loads(run("report", "--json", alone).out)["totals"]["calls"],
        "context_tokens": session["context_tokens"],
        "input_tokens": tokens["input"] + tokens["cache_write"] + tokens["cache_read"],
        "cached_input_tokens": tokens["cache_read"],
        "output_tokens": tokens["output"],
    }


def test_the_recorded_session_in_its_parts():
    (session,) = look(client_file("9d850031")).sessions
    parts = session.cost_usd, session.main_cost_usd, session.subagent_cost_usd, session.compaction_cost_usd
    assert parts == approx((0.927035, 0.808121, 0.103808, 0.015107), abs=1e-6)
    assert [miss.cause for miss in session.misses] == ["effort", "model"]


@pytest.mark.parametrize(
    ("start", "usd"), [("db99ef14", 0.019473), ("e5e33bfb", 0.02978), ("c208270f", 0.103435)]
)
def test_sessions_that_match_the_clients_total(start, usd):
    (session,) = look(client_file(start)).sessions
    assert session.cost_usd == approx(usd, abs=1e-6)


def test_the_clients_folder_totals_the_same_in_the_report_and_the_monitor(run):
    report = json.loads(run("report", "--all", "--json", SAMPLES / "client").out)
    assert report["totals"]["cost_usd"] == approx(1.079723, abs=1e-6)
    assert look(SAMPLES / "client").cost_usd == approx(1.079723, abs=1e-6)


@pytest.mark.parametrize("folder", ["claude", "client", "codex"])
def test_the_monitor_and_the_report_agree_on_every_session(run, folder):
    assert len(agreed_costs(run, SAMPLES / folder)) >= 4


def test_a_session_whose_copy_comes_first_by_path_keeps_its_call(run):
    costs = agreed_costs(run, SAMPLES / "claude")
    assert costs["e1bc91d1-2731-4b12-bf00-44f4dcddffd1"] == approx(0.261781, abs=1e-6)


def test_doctor_finds_that_the_prices_agree_with_the_clients(run):
    out = run("doctor", SAMPLES / "client").out
    assert "agrees\n" in out
    assert "check the price" not in out


def test_the_status_line_on_what_the_client_sent(run):
    given = json.loads((SAMPLES / "client/statusline.json").read_text())
    given["transcript_path"] = str(client_file("9d850031"))
    assert "$0.93" in run("statusline", stdin=json.dumps(given).encode()).out
    assert (
        "no calls yet" in run("statusline", stdin=(SAMPLES / "client/statusline-fresh.json").read_bytes()).out
    )


def test_where_real_deepseek_cycles_ended(run, claude):
    sessions = defaultdict(list)
    with (SAMPLES / "deepseek/calls.csv").open() as file:
        for row in csv.DictReader(file):
            if row["tier"] == "agent":
                sessions[row["session"]].append(row)
    for name, rows in sessions.items():
        writer = claude(name, at=datetime.fromisoformat(rows[0]["ts"] + "T00:00Z").timestamp())
        for row in rows:
            writer.reply(
                f"{name}-{row['seq']}",
                model=row["model"],
                input_tokens=int(row["input"]),
                cache_read_input_tokens=int(row["cache_read"]),
                cache_creation_input_tokens=int(row["cache_creation"]),
                output_tokens=int(row["output"]),
            )
    cycles = json.loads(run("report", "--all", "--json").out)["cycles"]
    assert (cycles["count"], round(cycles["median_u"], 2), round(cycles["late_share"], 2)) == (
        132,
        1.94,
        0.19,
    )
