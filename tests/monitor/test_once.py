"""Tests of the monitor's output without a screen: `--once`, `--json`, `--line` and `--check`."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.builders import PROGRAM, START, iso

HOSTILE_TITLE = "fix [/x] \x1b[31m#(id) \x1b]0;title\x07bug"


def test_the_json_has_every_documented_field(claude, run):
    claude().use("Bash", command="ls").calls(160).call(read=0)
    document = json.loads(run("--once", "--json", "--at", iso(START + 1_700)).out)
    (session,) = document["sessions"]
    assert (document["schema"], document["at"]) == (1, "2026-12-01T12:28:20Z")
    assert session["cache"]["expires_at"] == "2026-12-01T12:32:01Z"
    documented = [
        (session, "id agent path title project model status last_call_at calls context_tokens window_tokens"),
        (session, "cycles cost_usd main_cost_usd subagent_cost_usd usd_per_hour total_excess_usd advice"),
        (session, "unpriced_models skipped_lines"),
        (session["tokens"], "input cache_write cache_read output"),
        (
            session["cycle"],
            "calls floor_tokens growth_tokens ratio ratio_effective best_restart_call wall_tokens",
        ),
        (session["cycle"], "calls_to_tail calls_to_window u premium excess_usd zone assumed_prices"),
        (session["cache"], "state ttl_seconds expires_at warm_call_usd cold_call_usd"),
        (session["misses"][0], "call at cause tokens usd"),
        (session["moves"][1], "name cost_usd saves_per_call_usd payback_calls"),
        (session["heavy"][0], "label tokens rent_usd"),
    ]
    assert [name for holder, names in documented for name in names.split() if holder[name] is None] == []


def test_at_stops_at_the_first_later_line_and_ignores_running_clients(claude, run):
    claude().calls(10).call(after=500).call(after=-550).run_by("busy")
    (session,) = json.loads(run("--json", "--at", iso(START + 120)).out)["sessions"]
    assert (session["calls"], session["status"], session["cache"]["state"]) == (10, "unknown", "warm")


def test_since_and_all(claude, run):
    claude(at=time.time() - 5 * 3_600).call()
    counts = [
        len(json.loads(run("--json", *flags).out)["sessions"]) for flags in ([], ["--since", "6h"], ["--all"])
    ]
    assert counts == [0, 1, 1]


def test_check_exits_3_for_an_open_session_in_the_tail(claude, run):
    writer = claude().calls(165)
    assert [run("--once", *flags, writer.path).status for flags in ([], ["--check"])] == [0, 3]
    assert run("--check", "--pain", "50", writer.path).status == 0
    assert run("--check", writer.close().path).status == 0


@pytest.mark.parametrize("columns", [40, 60, 80, 200])
def test_piped_panels_are_plain_and_fit(claude, run, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    writer = claude().calls(165).title(HOSTILE_TITLE).raw(b"oops\n")
    out = run(writer.path, "--at", iso(writer.at)).out
    for expected in (
        "is in the tail",
        "fix [/x] #(id) bug",
        "40%",
        "u 4.1",
        "/clear ~$0.09",
        "●",
        "1 line skipped",
    ):
        assert expected in out
    assert all(line.isprintable() and len(line) <= columns for line in out.splitlines())


def test_the_tmux_line_is_the_most_urgent_session_with_its_hashes_doubled(claude, run):
    claude("calm").calls(20).title("calm")
    claude().calls(165).title("#(id) #1")
    assert (
        run("--once", "--line", "--at", iso(START + 1_700)).out
        == "▲ ##(id) ##1 in the tail, +40% $4.99 cache 4:10\n"
    )
    assert run("--line", "--at", iso(START - 1)).out == "no live sessions\n"


def test_with_no_sessions_it_says_where_it_looked(run, monkeypatch, home):
    monkeypatch.setenv("COLUMNS", "200")
    status, out, _ = run()
    assert (status, str(home / "claude/projects") in out, "ctxwatch demo" in out) == (0, True, True)


NOT_FOUND = "" if os.name == "nt" else "No such file or directory"  # the system chooses the words


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["/no/such"], f"/no/such: {NOT_FOUND}"),
        (["/dev/null"], "/dev/null: not a file or a folder"),
        (["reprot"], "did you mean report?"),
        (["--all", "report"], "the command comes first"),
        (["--floor", "0"], "--floor: expected a positive number"),
        (["--pain", "nan"], "--pain: expected a positive percentage"),
        (["--since", "2"], "--since: expected a length of time"),
        (["--at", "noon"], "--at: expected an ISO time"),
        (["--as", "claude-opus-56"], "did you mean claude-opus-5-6?"),
        (["--json", "--line"], "not allowed with"),
        (["--since", "1h", "--all"], "not allowed with"),
        (["--nope\x1b[2J\nx"], "--nope x"),
        (["replay"], "required: ID|FILE"),
        (["replay", "/"], "one transcript, not a folder"),
        (["replay", __file__], "no API calls to replay"),
        (["report", "/no/such"], NOT_FOUND),
    ],
)
def test_a_usage_error_is_one_line_and_exit_2(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--once", "--all"], {"textual", "watchfiles"}),
        (["statusline"], {"textual", "watchfiles", "rich", "plotext", "psutil"}),
    ],
)
def test_headless_commands_load_no_ui(claude, arguments, absent):
    script = f"import sys; from ctxwatch.cli import main; main({arguments}); print(*sys.modules)"
    given = json.dumps({"transcript_path": str(claude().calls(9).run_by("busy").path)})
    out = subprocess.run(
        [sys.executable, "-c", script], input=given, capture_output=True, encoding="utf-8"
    ).stdout
    assert "$0.25" in out
    assert not absent & set(out.splitlines()[-1].split())


@pytest.mark.parametrize("command", [["--all"], ["report", "--all"], ["doctor"], ["statusline"]])
def test_a_closed_pipe_ends_quietly(claude, command):
    claude().calls(9)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PROGRAM, *command], input=b"", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(("command", "status", "lines"), [("--once", 1, 1), ("statusline", 0, 0)])
def test_output_to_a_full_disk(command, status, lines):
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, command], input=b"", stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.count(b"\n")) == (status, lines)


@pytest.mark.parametrize("title", ["می\u200cخواهم", "👩\u200d💻 review"])
def test_a_title_keeps_its_joiners(claude, run, title):
    writer = claude().call().title(title)
    assert json.loads(run("--json", writer.path).out)["sessions"][0]["title"] == title
    assert title in run(writer.path).out


@pytest.mark.parametrize("command", [[], ["report"]])
def test_json_escapes_the_controls_in_a_path(claude, run, home, command):
    path = claude(path=home / "a\x9b31m\x7f.jsonl").call().path
    out = run(*command, "--json", path).out
    assert (out.isascii(), "\x7f" in out, json.loads(out)["sessions"][0]["path"]) == (True, False, str(path))
