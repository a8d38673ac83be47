import json
import re
import subprocess
import sys
import time

import pytest

from ctxwatch.safe_text import cell_width
from ctxwatch.statusline import command as statusline
from tests.builders import PROGRAM, iso


@pytest.fixture(autouse=True)
def no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")


# A line is saved for reuse only if its files are older than the clock.
pytestmark = pytest.mark.usefixtures("kernel_clock")


def given(writer, **fields):
    return json.dumps({"transcript_path": str(writer.path)} | fields).encode()


def test_the_line(claude, run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    writer = claude().calls(165)
    assert run("statusline", "--at", iso(writer.at + 10), stdin=given(writer)).out == (
        "in the tail: old context adds 40% · $4.99 · cache 4:50 · "
        "New task: /clear ~$0.09 · same task: /compact ~$0.31\n"
    )


@pytest.mark.parametrize(
    ("calls", "line"),
    [
        (3, "fresh context: too early to restart · $0.17 · 39k of 167k · cache 4:50"),
        (45, "in the valley: cheap to carry · u 1.0× the best length · $0.93 · 66k of 167k · cache 4:50"),
    ],
)
def test_a_healthy_session_in_plain_words(claude, run, monkeypatch, calls, line):
    monkeypatch.setenv("COLUMNS", "120")
    writer = claude().calls(calls)
    assert run("statusline", "--at", iso(writer.at + 10), stdin=given(writer)).out == line + "\n"


@pytest.mark.parametrize("columns", [1, 12, 30, 50, 80])
def test_it_fits_the_columns(claude, run, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    line = run("statusline", stdin=given(claude().calls(165))).out.rstrip("\n")
    assert 0 < cell_width(line) <= max(1, columns - 4)
    assert columns <= 12 or "/compact" in line


def test_only_the_zone_is_coloured(claude, run, monkeypatch):
    monkeypatch.delenv("NO_COLOR")
    assert run("statusline", stdin=given(claude().calls(45))).out.startswith(
        "\x1b[32min the valley: cheap to carry\x1b[0m · u 1.0"
    )


@pytest.mark.parametrize(
    "stdin",
    [
        b"",
        b"\xff\xfe{",
        b"[]",
        b'{"transcript_path": 5, "rate_limits": []}',
        b'{"transcript_path": "/"}',
        b'{"transcript_path": "a\\u0000b"}',
        b'{"rate_limits": {"five_hour": {"used_percentage": "much"}, "seven_day": null}}',
        b"[" * 3_000_000,
    ],
    ids=lambda stdin: repr(stdin[:24]),
)
def test_any_input_gets_one_calm_line(run, stdin):
    status, out, err = run("statusline", stdin=stdin)
    assert (status, err) == (0, "")
    assert out in ("ctxwatch: no calls yet\n", "ctxwatch: no status line JSON on stdin\n")


def test_a_transcript_that_should_exist_and_does_not(run):
    stdin = b'{"transcript_path": "/no/such.jsonl", "cost": {"total_cost_usd": 0.9}}'
    assert run("statusline", stdin=stdin).out == "ctxwatch: transcript not found\n"


def test_wrong_settings_or_flags_do_not_blank_it(claude, run, configure):
    configure("flor = 1")
    status, out, _ = run("statusline", stdin=given(claude().calls(45)))
    assert (status, "valley" in out, "bad settings" in out) == (0, True, True)
    assert run("statusline", "--nope")[:2] == (0, "ctxwatch: unrecognized arguments: --nope\n")


def test_plan_limits_are_shown_and_left_for_the_monitor_with_their_age(claude, run):
    writer, later = claude(at=time.time() - 200).call(), time.time() + 999
    assert "5h" not in run("statusline", stdin=given(writer)).out + run("--once").out
    limits = {
        "five_hour": {"used_percentage": 23.5, "resets_at": later},
        "seven_day": {"used_percentage": 81, "resets_at": iso(later)},
    }
    assert "5h 24% · 7d 81%" in run("statusline", stdin=given(writer, rate_limits=limits)).out
    assert re.search(r"claude 5h 24%.* \(3m ago\) · 7d 81%", run("--once").out)


def test_a_limit_that_has_been_reset_is_not_shown(claude, run):
    limits = {"five_hour": {"used_percentage": 99, "resets_at": time.time() - 5}}
    assert "99%" not in run("statusline", stdin=given(claude().call(), rate_limits=limits)).out


def test_ten_at_once(claude, home):
    writer = claude().calls(165)
    for _ in range(2):
        running = [
            subprocess.Popen([PROGRAM, "statusline"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            for _ in range(10)
        ]
        for process in running:
            process.stdin.write(given(writer))
            process.stdin.flush()
        (line,) = {process.communicate()[0].decode() for process in running}
        assert f"${writer.seen().cost_usd:.2f}" in line
        writer.call()
    assert list(home.glob("cache/**/*.tmp")) == []


class TestWithNothingNew:
    @pytest.fixture
    def line_after(self, run, monkeypatch):
        """The line that many seconds on, and whether the pipeline had to run for it."""
        start, runs, line = time.time() + 1, [], statusline._line
        monkeypatch.setattr(statusline, "_line", lambda *given: runs.append(1) or line(*given))

        def ask(seconds, stdin):
            monkeypatch.setattr(time, "time", lambda: start + seconds)
            runs.clear()
            quick, ran = run("statusline", stdin=stdin).out, bool(runs)
            assert quick == run("statusline", "--pain", "25", stdin=stdin).out
            return quick, ran

        return ask

    def test_the_countdown_moves_without_the_pipeline(self, claude, line_after):
        writer = claude(at=time.time()).calls(5, after=0).call(400_000, after=0)
        asked = [
            line_after(seconds, given(writer, cost={"total_duration_ms": seconds}))
            for seconds in range(0, 400, 5)
        ]
        assert "cold" in asked[-1][0]
        assert sum(ran for _, ran in asked) < len(asked) / 4

    def test_anything_new_is_noticed(self, claude, line_after, configure, monkeypatch):
        writer = claude(at=time.time()).calls(165, after=0)
        for change in (
            lambda: writer.call(after=0),
            lambda: writer.subagent("a").call(after=0),
            lambda: writer.subagent("a").reply("more", after=0, input_tokens=90_000),
            lambda: configure('floor = "90k"'),
            lambda: monkeypatch.setenv("COLUMNS", "20"),
        ):
            before = line_after(0, given(writer))[0]
            change()
            assert line_after(0, given(writer))[0] != before

    def test_it_loads_next_to_nothing(self, claude):
        script = "import sys; from ctxwatch.cli import main; main(['statusline']); print(*sys.modules)"
        stdin = given(claude().calls(9))
        for _ in range(3):
            out = subprocess.run([sys.executable, "-c", script], input=stdin, capture_output=True).stdout
        assert b"$0.25" in out
        assert not {b"msgspec", b"sqlite3", b"argparse"} & set(out.split())
