"""The report on one screen."""

import pytest

from ctxwatch.report import sample
from ctxwatch.safe_text import cell_width
from ctxwatch.snapshot import Intervention
from ctxwatch.store.guard_log import GuardLog
from ctxwatch.system.folders import state_folder
from tests.builders import START, iso

HEADINGS = [
    "Largest savings",
    "Saved so far",
    "Why it cost that much",
    "Costliest projects",
    "Costliest sessions",
]


def headings(page):
    return [
        line.partition(" ─")[0].removesuffix(" (estimates)") for line in page.splitlines() if " ─" in line
    ]


def rows(page):
    return sum(-(-cell_width(line) // 80) or 1 for line in page.splitlines())


@pytest.fixture
def crowded(claude, codex):
    """A history with something to say in every section, and long names wherever a name can go."""
    for number in range(9):
        name = f"{number}" + "很长的名字" * 20
        writer = claude(name, cwd=f"/src/{name}", ttl="1h").title(name).prompt(name).calls(110, 2_500)
        for _ in range(4):
            writer.prompt(after=9_000).use(
                "Read", "x" * 90_000, grow=20_000, file_path=f"/src/{name}/{name}.py"
            )
            writer.call(30_000, read=0, message={"stop_reason": None})
        writer.compact().call(50_000).calls(number * 3).raw(b"{broken\n")
        claude(f"unpriced {number}", model=f"homemade-{name}").calls(2)
        log = GuardLog(state_folder())
        log.add(Intervention("held", "cold", START + 50, f"claude:{writer.id}", START, 2.0, 0.1))
        log.add(Intervention("stopped", "run", START + 60, f"claude:{writer.id}", START, 25.0, 25.0))
    meter = {"used_percent": 74, "window_minutes": 300, "resets_at": START + 50_000}
    weekly = meter | {"window_minutes": 10_080}
    codex(at=START + 38_000).calls(300, 700).call(rate_limits={"primary": meter, "secondary": weekly})
    return "--all", "--at", iso(START + 45_000)


@pytest.mark.parametrize("more", [(), ("--as", "opus-4-7", "--until", "2026-12-09")])
def test_every_section_fits_in_50_lines(crowded, run, more):
    page = run("report", *crowded, *more).out
    assert rows(page) <= 50
    assert headings(page) == HEADINGS
    said = " ".join(page.split())
    assert "Plan: codex 5h 74%" in said
    assert "The guard stopped 9 runs and held 9 prompts." in said
    assert "ctxwatch tune --apply" in said
    assert ("and 6 more. See `ctxwatch doctor`" in said) == (not more)  # with --as, every call has a price


def test_hundreds_of_paths_do_not_lengthen_it(crowded, run, home):
    paths = [path for path in sorted(home.rglob("*.jsonl")) for _ in range(9)]
    assert rows(run("report", *crowded, *paths).out) <= 50


def test_full_has_every_section_and_one_threshold(crowded, run):
    page = run("report", *crowded, "--full").out
    assert {"What the guard did", "Why it cost that much", "The bill", "Cache misses"} <= set(headings(page))
    assert "They are not thresholds" in " ".join(page.split())
    assert "restart at" not in page


def test_what_has_nothing_to_say_is_left_out(claude, run):
    claude().calls(3)
    page = run("report", "--all").out
    assert (headings(page), "Plan" in page, "guard" in page) == ([], False, False)


def test_its_findings_are_those_of_why(crowded, run):
    first = run("why", *crowded).out.splitlines()[2].split()[:6]
    assert " ".join(first) in " ".join(run("report", *crowded).out.split())


def test_on_a_large_history_it_says_which_sessions_the_findings_are_of(crowded, run, monkeypatch):
    monkeypatch.setattr(sample, "_ALL_UP_TO_CALLS", 100)
    page = run("report", *crowded).out
    assert "Why the costliest 3 sessions cost $" in page
    assert "covers every session" in page


def test_the_guards_work_in_another_project_is_left_out(crowded, run):
    assert "The guard" not in run("report", *crowded, "--project", "tools").out
