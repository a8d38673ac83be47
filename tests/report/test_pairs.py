"""`report --by project,branch`, and every other pair."""

import csv
import io
import json
from itertools import permutations

import pytest
from pytest import approx

from ctxwatch.past.grouping import GROUPINGS
from tests.report.test_groupings import rows_of

FIGURES = ("cost_usd", "subagent_cost_usd", "excess_usd", "miss_usd", "calls")


def table_of(out):
    """Return the lines from the header to the total, without the blank ones and the rule."""
    lines = [line for line in out.splitlines() if line and not line.startswith("─")]
    start, end = (next(at for at, line in enumerate(lines) if mark in line) for mark in (" / ", "total  "))
    return lines[start : end + 1]


@pytest.mark.parametrize("first", GROUPINGS)
def test_every_pair_adds_up_in_every_format(week, report, run, first):
    alone = report("--all", "--by", first)
    for _, second in (pair for pair in permutations(GROUPINGS, 2) if pair[0] == first):
        flags = "--all", "--by", f"{first},{second}"
        paired = report(*flags)
        inner = [group.pop("groups") for group in paired["groups"]]
        assert (paired["by"], paired["groups"]) == (f"{first},{second}", alone["groups"])
        for subtotal, groups in zip(paired["groups"], inner, strict=True):
            for field in FIGURES:
                assert sum(group[field] for group in groups) == approx(subtotal[field])
        titles, *rows = csv.reader(io.StringIO(run("report", *flags, "--csv").out))
        assert len(set(titles)) == len(titles)
        costs = [group["cost_usd"] for groups in inner for group in groups]
        assert [float(row[titles.index("cost_usd")]) for row in rows] == approx(costs, abs=1e-6)
        assert len(table_of(run("report", *flags).out)) == len(inner) + len(rows) + 2


def test_a_row_is_what_its_two_filters_report(week, run, report):
    rows = rows_of(run("report", "--all", "--by", "project,branch", "--csv"))
    assert [(row["project"], row["branch"], row["calls"]) for row in rows] == [
        ("compiler", "main", "34"),
        ("compiler", "Fix/Lexer", "20"),
        ("web", "main", "8"),
        ("tools", "(unknown)", "3"),
    ]
    assert float(rows[0]["cost_usd"]) > float(rows[1]["cost_usd"])
    for row in rows:
        totals = report("--all", "--project", row["project"], "--branch", row["branch"].strip("()"))["totals"]
        assert float(row["cost_usd"]) == approx(totals["cost_usd"], abs=1e-6)


def test_the_text_has_each_subtotal_over_its_rows(week, run, report):
    found = report("--all", "--by", "month,project")
    expected = []
    for month in found["groups"]:
        expected += [(month["name"], month), *((f"  {row['name']}", row) for row in month["groups"])]
    header, *lines, total = table_of(run("report", "--all", "--by", "month,project").out)
    assert header.startswith("month / project")
    assert [name for name, _ in expected] == ["2026-11", "  web", "2026-12", "  compiler", "  tools"]
    for line, (name, group) in zip(lines, expected, strict=True):
        assert line.startswith(f"{name} ")
        assert f"${group['cost_usd']:.2f}" in line
    assert f"${found['totals']['cost_usd']:.2f}" in total


def test_a_large_claim_keeps_its_cents(claude, run, report):
    claude().spend(1_234.5)
    cost = report()["totals"]["cost_usd"]
    _, *lines = table_of(run("report", "--all", "--by", "project,branch").out)
    assert [f"${cost:,.2f}" in line for line in lines] == [True] * 3


@pytest.mark.parametrize(("output", "is_noted"), [(1_000, False), (1_300, True)])
def test_it_says_when_rounded_rows_do_not_add_up(claude, run, output, is_noted):
    for branch in "abc":  # $0.03 each, or $0.0345
        claude(branch, gitBranch=branch).reply(branch, input_tokens=5_000, output_tokens=output)
    assert ("rounded" in run("report", "--all", "--by", "project,branch").out) == is_noted


def test_unpriced_is_never_zero(claude, run):
    claude("known").calls(2)
    claude("unknown", model="mystery-1").calls(3)
    flags = "report", "--all", "--by", "project,model"
    assert rows_of(run(*flags, "--csv"))[1]["cost_usd"] == ""
    assert json.loads(run(*flags, "--json").out)["groups"][0]["groups"][1]["cost_usd"] is None
    _, subtotal, _, unknown, total = table_of(run(*flags).out)
    assert ("≥$" in subtotal, "unpriced" in unknown, "≥$" in total) == (True, True, True)


def test_both_names_stay_text_in_a_spreadsheet(claude, run):
    claude(cwd="/src/=1+1", gitBranch="@SUM(A1)\x1b[31m").calls(2)
    (row,) = rows_of(run("report", "--all", "--by", "project,branch", "--csv"))
    assert (row["project"], row["branch"]) == ("'=1+1", "'@SUM(A1)")


@pytest.mark.parametrize(("width", "columns"), [(44, ["avoidable"]), (80, ["avoidable", "misses"])])
def test_the_notes_explain_only_the_columns_that_fit(week, run, monkeypatch, width, columns):
    monkeypatch.setenv("COLUMNS", str(width))
    out = run("report", "--all", "--by", "month,agent").out
    for title in ("avoidable", "misses"):
        assert (title in table_of(out)[0]) == (title.capitalize() in out) == (title in columns)


def test_with_no_calls_each_format_is_empty(run):
    flags = "report", "--by", "project,branch"
    assert "No calls found" in run(*flags).out
    assert json.loads(run(*flags, "--json").out)["groups"] == []
    (header,) = run(*flags, "--csv").out.splitlines()
    assert header.startswith("project,branch,cost_usd,")


@pytest.mark.parametrize(
    "words",
    [
        ["--by", "Project,BRANCH"],
        ["--by", "project, branch"],
        ["--by", "project,", "branch"],
        ["--by=project,", "branch"],
        ["--by", "project", ",", "branch"],
        ["--by", "project", "branch"],
    ],
)
def test_a_pair_is_taken_as_people_type_it(week, report, words):
    assert report(*words, "--all")["by"] == "project,branch"


def test_a_path_or_an_id_after_it_is_not_a_grouping(week, report, tmp_path, monkeypatch):
    (tmp_path / "branch").write_bytes(week["flaky"].path.read_bytes())
    monkeypatch.chdir(tmp_path)
    for word in ("branch", week["flaky"].id[:8]):
        found = report("--all", "--by", "project", word)
        assert (found["by"], found["totals"]["calls"]) == ("project", 8)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("project,brnch", "did you mean branch?"),
        ("project, brnch", "did you mean branch?"),
        ("colour", "There are: day, week,"),
        (",", "There are: day, week,"),
        ("day,day", "day is given twice"),
        ("day,project,branch", "one grouping or two, not 3"),
    ],
)
def test_a_bad_pair_is_explained(run, typed, message):
    status, out, err = run("report", "--by", *typed.split())
    assert (status, out) == (2, "")
    assert message in err
