"""How the guard's stops are counted, in the report and in `guard`, and how a limit is shown."""

import json

import pytest

from ctxwatch.figures import exact
from ctxwatch.render.runs import day_use
from ctxwatch.snapshot import Day, Intervention
from ctxwatch.store.guard_log import GuardLog
from ctxwatch.system.folders import state_folder
from tests.builders import START, iso


def record(writer, kind="stopped", rule="run", after=1, began_at=START, limit=25.0):
    at, key = writer.at + after, f"claude:{writer.id}"
    GuardLog(state_folder()).add_stop(Intervention(kind, rule, at, key, began_at, 26.0, limit, limit=limit))


def guard_line(run, *flags):
    page = run("report", "--all", *flags).out
    return next((line.strip() for line in page.splitlines() if "The guard" in line), None)


@pytest.mark.parametrize(
    ("later", "stops"),
    [
        ({"kind": "turned away"}, 1),
        ({"rule": "repeats", "limit": 10}, 1),
        ({"kind": "turned away", "limit": 30.0}, 2),
        ({"began_at": START + 20}, 2),
    ],
)
def test_the_records_of_one_stop_count_once(claude, run, later, stops):
    writer = claude().prompt().spend(26)
    record(writer)
    record(writer, after=30, **later)
    receipts = json.loads(run("guard", "--all", "--json").out)["receipts"]
    assert (len(receipts), receipts[0]["kind"], bool(receipts[0]["again_at"])) == (
        stops,
        "stopped",
        stops == 1,
    )
    assert guard_line(run).startswith(f"The guard stopped {stops} run")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ((), "3 runs"),
        (("--branch", "main"), "1 run"),
        (("--branch", "fix"), "2 runs"),
        (("--branch", "calm"), None),
        (("--model", "opus"), "1 run"),
        (("--model", "sonnet", "--branch", "fix"), "1 run"),
        (("--project", "shop"), "1 run"),
        (("--agent", "codex"), None),
        (("--until", iso(START + 500)), "1 run"),
    ],
)
def test_every_filter_reaches_it(claude, codex, run, flags, said):
    writer = claude().prompt().call(gitBranch="main")
    record(writer)
    record(writer.prompt(after=1_000).call(gitBranch="fix"), began_at=START + 1_000)
    writer.prompt(after=60).call(gitBranch="calm")
    record(claude("two", "claude-opus-4-6", at=START + 2_000, cwd="/src/shop").prompt().call(gitBranch="fix"))
    codex().calls(2)
    assert guard_line(run, *flags) == (said and f"The guard stopped {said}.")


def test_a_limit_is_never_rounded():
    limits = 25.0, 100, 12.5, 0.125, 1_234.56, None
    assert list(map(exact, limits)) == ["$25", "$100", "$12.50", "$0.125", "$1,234.56", "$?"]
    assert day_use(Day(0, 12.55, 12.6, False)) == "$12.55 of $12.60 today"
