import json
import time

import pytest
from pytest import approx

from ctxwatch.economics.plans import current_plans
from ctxwatch.ledger.readings import PlanReading
from tests.builders import START, look

MINUTE, HOUR, DAY = 60, 3_600, 86_400


def plan(readings, now, minutes=300, resets_at=3 * HOUR):
    (found,) = current_plans(
        [PlanReading("codex", minutes, used, resets_at, at) for at, used in readings], now
    )
    return found.forecast, found.full_at and round(found.full_at)


@pytest.mark.parametrize(
    ("readings", "now", "expected"),
    [
        ([(-2 * HOUR, 0), (0, 0.6), (20 * MINUTE, 0.7)], 20 * MINUTE, ("runs out", 80 * MINUTE)),
        ([(-HOUR, 0.1), (0, 0.8), (20 * MINUTE, 0.81)], 20 * MINUTE, ("lasts", None)),
        ([(0, 0.6), (MINUTE, 0.7)], MINUTE, ("unknown", None)),
        ([(0, 0.6), (20 * MINUTE, 0.7)], 51 * MINUTE, ("stale", None)),
        ([(0, 0.6), (20 * MINUTE, 0.98)], 30 * MINUTE, ("stale", None)),
        ([(0, 0.9), (5 * MINUTE, 1), (9 * MINUTE, 1)], 2 * HOUR, ("full", 5 * MINUTE)),
    ],
)
def test_five_hours_follow_the_last_half_hour(readings, now, expected):
    assert plan(readings, now) == expected


@pytest.mark.parametrize(
    ("at", "used", "expected"),
    [(2 * DAY, 0.5, ("runs out", 4 * DAY)), (2 * DAY, 0.2, ("lasts", None)), (HOUR, 0.02, ("unknown", None))],
)
def test_a_week_follows_the_window_so_far(at, used, expected):
    assert plan([(at, used)], at, minutes=10_080, resets_at=7 * DAY) == expected


def test_a_reading_from_before_a_reset_gives_no_slope():
    readings = [PlanReading("codex", 300, 0.9, 100, 0), PlanReading("codex", 300, 0.1, 100 + 5 * HOUR, 600)]
    assert [plan.forecast for plan in current_plans(readings, 600)] == ["unknown"]


def test_allowances_stay_apart_and_the_plan_comes_first():
    readings = [PlanReading("codex", 300, 0.03, HOUR, 9, "a-model"), PlanReading("codex", 300, 0.62, HOUR, 0)]
    assert [(plan.limit_id, plan.used) for plan in current_plans(readings, 9)] == [
        (None, 0.62),
        ("a-model", 0.03),
    ]


def five_hours_used(percent):
    return {"primary": {"used_percent": percent, "window_minutes": 300, "resets_at": START + 5 * HOUR}}


def test_a_sessions_share_counts_those_that_are_no_longer_shown(codex, claude):
    codex("before the window", at=START - HOUR).call(900_000)
    codex("finished").call(30_000)
    claude(at=START + 3 * HOUR).call()
    writer = (
        codex("live", at=START - HOUR)
        .call(10_000)
        .call(0, read=0, after=4 * HOUR, rate_limits=five_hours_used(9))
    )
    shares = {session.dialect.name: session.plan for session in look(now=writer.at + 99, since=HOUR).sessions}
    assert (shares["claude"], shares["codex"].window_minutes, shares["codex"].share) == (None, 300, 0.25)


@pytest.mark.parametrize(("week_percent", "expected"), [(90, [(300, 1), (10_080, 0.25)]), (5, [(300, 1)])])
def test_a_longer_window_is_shared_out_once_it_is_in_trouble(codex, week_percent, expected):
    week = {"used_percent": week_percent, "window_minutes": 10_080, "resets_at": START + 4 * DAY}
    codex("last week", at=START - 4 * DAY).call(900_000)
    codex("two days ago", at=START - 2 * DAY).call(30_000)
    writer = codex("live", at=START + HOUR).call(10_000, rate_limits=five_hours_used(9) | {"secondary": week})
    (session,) = look(now=writer.at + 99, since=HOUR).sessions
    assert [(share.window_minutes, share.share) for share in session.shares] == expected


@pytest.mark.parametrize(
    ("calls_a_rise", "is_given"),
    [([2] * 5, True), ([9, 2, 2, 2, 2, 2], True), ([2] * 4, False), ([2, 2, 2, 2, 4], False)],
)
def test_points_are_given_only_if_the_last_five_rises_agree(codex, calls_a_rise, is_given):
    writer = codex().call(100_000, rate_limits=five_hours_used(0))
    for rise, calls in enumerate(calls_a_rise, start=1):
        writer.calls(calls - 1, 0, read=0).call(0, read=0, rate_limits=five_hours_used(5 * rise))
    (session,) = look(now=writer.at).sessions
    assert session.plan.cold_call_points == (approx(0.025) if is_given else None)


def test_claude_codes_readings_are_kept_from_one_status_line_to_the_next(claude, run):
    writer, resets_at = claude(at=time.time() - 1_300), int(time.time()) + 3 * HOUR
    for percent in (60, 70):
        limits = {"five_hour": {"used_percentage": percent, "resets_at": resets_at}}
        given = {"transcript_path": str(writer.call(after=600).path), "rate_limits": limits}
        run("statusline", stdin=json.dumps(given).encode())
    for paths in ([], [writer.home]):
        (limit,) = json.loads(run("--json", *paths).out)["rate_limits"]
        assert (limit["forecast"], limit["full_at"] < limit["resets_at"]) == ("runs out", True)
