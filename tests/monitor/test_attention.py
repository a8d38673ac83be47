"""Tests that the banner, the rows and the one-line outputs say who needs the user, and what to do."""

import re

import pytest
from msgspec.structs import replace

from ctxwatch.economics.activity import activity_of
from ctxwatch.ledger.ending import NO_ENDING
from ctxwatch.monitor.text import wants
from ctxwatch.monitor.text.banner import banner
from ctxwatch.monitor.text.card import card
from ctxwatch.monitor.text.details import details_body, what_to_do
from ctxwatch.monitor.text.header import header
from ctxwatch.monitor.text.overview import whole_page
from ctxwatch.monitor.text.panel import panel
from ctxwatch.monitor.text.row import row
from ctxwatch.monitor.text.screen import screen
from ctxwatch.monitor.text.tmux_line import tmux_line
from ctxwatch.render import phrases
from ctxwatch.render.advice import actions
from ctxwatch.safe_text import cell_width
from ctxwatch.snapshot import Plan, PlanShare, Restart, Snapshot, StartupPart, Want
from ctxwatch.statusline.text import status_line
from ctxwatch.system.terminal import notification
from ctxwatch.widgets.session_list import SessionList
from tests.builders import START

NOW = START + 1_660  # 12:27
RUNS_OUT = Plan("claude", 300, 0.74, START + 3 * 3_600, NOW, forecast="runs out", full_at=START + 7_800)


def plain(lines):
    return "\n".join(line.plain for line in lines)


def snapshot(*sessions, **fields):
    return Snapshot(**{"at": NOW, "pain": 0.25, "sessions": sessions} | fields)


def listed(*snapshots):
    session_list = SessionList()
    for current in snapshots:
        session_list.update(current)
    return session_list.entries


def banner_of(current, width, rows=3, out_of_view=()):
    notices = banner(listed(current), current, width, rows, out_of_view)
    return plain(line for notice in notices for line in notice.lines)


def screen_of(current, width, height, **options):
    rows = screen(listed(current), current, width, height - 1, **options).rows  # less the footer
    return "\n".join("".join(span.text.plain for span in spans) for spans in rows)


def header_of(current, width):
    return plain(header(current, listed(current), width))


def rows_of(current, width):
    lines = (row(entry, width, 1, current.pain, current.at)[0].plain[1:] for entry in listed(current))
    return [" ".join(re.sub("[▁-█●]", "", line).split()) for line in lines]


@pytest.fixture
def calm(claude):
    return claude("calm", at=NOW - 260).calls(26).title("calm").seen()


@pytest.fixture
def tail(claude):
    return claude("tail").calls(165).title("parser rewrite").seen(10)


@pytest.fixture
def blocked(calm):
    facts = {"status": "waiting", "waiting_for": "permission prompt", "status_since": NOW - 190}
    want = Want("blocked", NOW - 190, "rm -rf node_modules", "run")
    return replace(calm, key="blocked", title="fix flaky test", want=want, **facts)


def test_a_blocked_session_comes_first_everywhere(tail, blocked):
    both = snapshot(tail, blocked)
    assert "1 needs you" in header_of(both, 44)
    assert "1 fix flaky test needs you: permission prompt" in banner_of(both, 80, 3, {1}).splitlines()[0]
    assert "fix flaky test" not in banner_of(both, 80)
    assert rows_of(both, 60)[0].endswith("NEEDS YOU 3m u 0.5 $0.54")
    assert tmux_line(both).startswith("● fix flaky test NEEDS YOU 3m · ▲ parser rewrite in the tail, +40%")


@pytest.mark.parametrize("width", [40, 44, 60, 80, 160])
def test_every_row_has_its_state_and_its_dollars(tail, calm, blocked, width):
    busy, closed = spending(replace(tail, key="b")), replace(calm, key="c", status="closed")
    rows = rows_of(snapshot(blocked, busy, calm, closed, at=NOW + 240), width)
    states = ["NEEDS YOU", "$5/h", "idle", "closed"]
    assert [state in line for state, line in zip(states, rows, strict=True)] == [True] * 4
    assert ["$4.99" in rows[1], *("$0.54" in rows[place] for place in (0, 2, 3))] == [True] * 4


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("project", ["web", "api"]),
        ("branch", ["main", "hotfix"]),
        ("title", ["Review the changes in the lexer", "Review the changes in the docs"]),
        ("id", ["aaaa1111", "aaaa2222"]),
    ],
)
def test_like_titles_are_told_apart(calm, field, values):
    alike = replace(calm, title="Review the changes in the last commit", project="api", branch="main")
    sessions = [
        replace(replace(alike, key=str(number), id=str(number)), **{field: value})
        for number, value in enumerate(values)
    ]
    for line, value in zip(rows_of(snapshot(*sessions), 56), values, strict=True):
        assert "Review" in line
        assert value[-4:] in line


def test_titles_that_part_at_different_places_give_different_rows(calm):
    start = "Review the changes that were made to the "
    ends = [
        "docs",
        "parser since the release and report on speed",
        "parser since the release and report on size",
    ]
    titles = [start + end for end in ends] + [
        "修正最后一次提交中的所有错误和问题以及" + end for end in ("文档", "测试")
    ]
    sessions = [
        replace(calm, key=str(number), id=str(number), title=title) for number, title in enumerate(titles)
    ]
    assert len({line.partition(" ")[2] for line in rows_of(snapshot(*sessions), 44)}) == 5


@pytest.mark.parametrize("height", [2, 3])
@pytest.mark.parametrize("width", [40, 44, 50, 60, 160])
def test_the_banner_keeps_both_ways_out(tail, width, height):
    shown = banner_of(snapshot(tail), width, height)
    assert len(shown.splitlines()) <= height
    assert [
        word for word in ("new task", "/clear", "same task", "/compact") if word not in shown.lower()
    ] == []
    assert "press x" in shown or "(x)" in shown or (height == 2 and width < 60)


@pytest.mark.parametrize("height", [2, 3])
@pytest.mark.parametrize("title", ["Tidy", "Tidy the parser", "Tidy the parser and all of its many tests"])
def test_the_restart_key_never_cuts_the_title(tail, title, height):
    current = snapshot(replace(tail, title=title))
    entries = [replace(entry, selected=False) for entry in listed(current)]

    def top(width, keys):
        return banner(entries, current, width, height, keys=keys)[0].lines[0].plain

    for width in range(40, 61):
        with_key, without = (top(width, keys).partition(" is ")[0] for keys in ("cgx", "-"))
        assert len(with_key) >= len(without)
    assert title != "Tidy" or height == 3 or "(1 then x)" in top(44, "cgx")


def test_the_banner_names_the_costliest_unmuted_session_and_counts_the_rest(claude, tail, calm):
    both, session_list = snapshot(calm, tail, claude("deep").calls(400).title("deep").seen()), SessionList()
    assert "1 deep is in the tail" in banner_of(both, 80)
    assert "+1 more" in banner_of(both, 80)
    session_list.update(both)
    session_list.toggle_mute()
    (notice,) = banner(session_list.entries, both, 100)
    assert (notice.entry.session, "press 2 then x" in plain(notice.lines)) == (tail, True)


@pytest.mark.parametrize("limits", [(), (RUNS_OUT,)])
def test_advice_is_given_once(tail, limits):
    assert plain(whole_page(snapshot(tail, limits=limits), 80)).count("/compact") == 1


def test_a_move_that_the_agent_lacks_is_not_offered(tail):
    session = replace(tail, dialect=replace(tail.dialect, compact="", rewind="", model=""))
    assert actions(session, session.advice)[2] == "New task: /clear · same task: hand off"
    shown = plain(details_body(session, 80, 8, 0.25))
    assert ("/clear" in shown, "/compact" in shown, "haiku" in shown) == (True, False, False)


def test_the_limit_shows_beside_other_advice(tail):
    advice, cycle = replace(tail.advice, near_window=True), replace(tail.cycle, calls_to_window=11)
    session = replace(tail, limit_tokens=152_000, advice=advice, cycle=cycle)
    for shown in (screen_of(snapshot(session), 44, 20), status_line(session, "", (), NOW, 120, False)):
        assert "auto-compacts in ~11 calls" in shown
        assert "/compact" in shown
    assert "144k of 152k" in plain(whole_page(snapshot(session), 60))
    assert "compacts at 152k" in plain(details_body(session, 80, 8, 0.25))


def test_a_cache_about_to_expire_with_money_on_it_is_never_green(claude):
    writer = claude().call(400_000).calls(80).run_by("busy")
    session, now = writer.seen(274), writer.at + 274
    (entry,) = listed(snapshot(session, at=now))
    assert (session.advice, session.cycle.zone) == (None, "valley")
    assert "cold in 0:26, ~$1.56 at stake" in plain(card(entry, 60, 0.25, 10, now))
    assert "green" not in str(panel(entry, 60, 12, 0.25, now)[2].spans)
    assert "\x1b[32m" not in status_line(session, "", (), now, 80, colour=True)


def test_a_cleared_session_hands_on_its_place_and_folds(tail, calm):
    closed = replace(tail, status="closed", advice=None)
    unlinked = replace(calm, key="next", title="next task")
    successor = replace(unlinked, follows=tail.key)
    start, end = snapshot(tail, calm), snapshot(closed, calm, successor)
    for between in ([], [snapshot(closed, calm)], [snapshot(closed, calm, unlinked)]):
        entries = listed(start, *between, end, replace(end, limits=(RUNS_OUT,)))
        assert [(entry.number, entry.session) for entry in entries] == [
            (1, successor),
            (2, calm),
            (3, closed),
        ]
    line = row(entries[2], 160, 1, 0.25, NOW)[0]
    assert (line.style, "warm" in line.plain, "/h" in line.plain) == ("dim", False, False)
    assert header_of(snapshot(closed), 80).split() == [
        "ctxwatch",
        "0",
        "live",
        "·",
        "1",
        "closed",
        "·",
        "$0.00",
    ]


def test_a_session_with_no_prompt_yet_is_named_for_the_one_that_was_cleared(tail, calm):
    successor = replace(calm, title=calm.id[:8], calls=0, follows=tail.key)
    both = snapshot(replace(tail, status="closed", advice=None), successor)
    assert rows_of(both, 120)[0].startswith("1 after parser rewrite · api idle")
    assert rows_of(both, 120)[0].endswith("just cleared")
    assert tmux_line(both).startswith("after parser")


def test_old_sessions_are_not_live_and_leave_the_banner_to_those_that_are(tail, calm):
    later = NOW + 3 * 86_400
    both = snapshot(tail, replace(calm, last_active_at=later), at=later)
    assert "1 live · 1 older" in header_of(both, 80)
    assert (banner_of(both, 80), tmux_line(both).split()[0]) == ("", "calm")
    assert rows_of(both, 60)[1].endswith("idle 3d u 4.1 $4.99")


def spending(session, *shares, **changes):
    session = replace(
        session, **{"shares": shares, "status": "busy", "usd_per_hour": 5.0, "login": None} | changes
    )
    activity = activity_of(session, NO_ENDING, NOW)
    return replace(session, activity=activity, burn_rate=session.usd_per_hour if activity else 0.0)


class TestPlans:
    def test_the_share_is_of_the_window_that_fills(self, tail):
        week = replace(RUNS_OUT, window_minutes=10_080)
        limits = replace(RUNS_OUT, forecast="lasts"), week
        session = spending(tail, PlanShare(300, 0.62), PlanShare(10_080, 0.08), advice=None)
        shown = banner_of(snapshot(session, limits=limits), 100)
        assert "7d 74%: full at" in shown
        assert "has 8% of this machine's use of the 7d limit" in shown
        assert "5h" not in shown

    @pytest.mark.parametrize(
        "changes",
        [
            {"status": "waiting", "waits_for_user": True},
            {"status": "unknown", "waits_for_user": True},
            {"status": "closed"},
            {"waiting_for": "permission prompt"},
            {"usd_per_hour": 0.0},
            {"login": "/home/ada/.claude-work"},
        ],
    )
    def test_only_a_session_that_is_spending_it_is_named(self, tail, calm, changes):
        other = spending(tail, PlanShare(300, 0.9), **{"usd_per_hour": 20.0, "advice": None} | changes)
        assert "50m before it resets" in banner_of(snapshot(other, limits=(RUNS_OUT,)), 80).splitlines()[-1]
        both = snapshot(other, spending(calm, PlanShare(300, 0.1)), limits=(RUNS_OUT,))
        assert f"{calm.title} has 10% of" in banner_of(both, 80)

    def test_the_fastest_spender_is_named(self, tail, calm):
        slow = spending(tail, PlanShare(300, 0.9), advice=None)
        sessions = slow, spending(calm, PlanShare(300, 0.1), usd_per_hour=9.0)
        assert f"{calm.title} has 10% of" in banner_of(snapshot(*sessions, limits=(RUNS_OUT,)), 80)

    def test_a_session_whose_pause_would_not_matter_is_not_named(self, tail, calm):
        new = spending(calm, PlanShare(300, 0.002), usd_per_hour=9.0)
        trickling = spending(tail, PlanShare(300, 0.9), usd_per_hour=0.1, advice=None)
        for sessions in ([new], [new, trickling]):
            shown = banner_of(snapshot(*sessions, limits=(RUNS_OUT,)), 80)
            assert "full at 14:10" in shown
            assert "pause" not in shown.lower()

    def test_of_two_full_windows_the_last_to_reset_is_named(self):
        hours = replace(RUNS_OUT, used=1.0, forecast="full", full_at=NOW - 600)
        week = replace(hours, window_minutes=10_080, resets_at=START + 2e5, full_at=NOW)
        assert "7d limit is full until Thu 19:33" in banner_of(snapshot(limits=(hours, week)), 80)

    def test_one_that_runs_out_outranks_the_advice(self, tail):
        current = snapshot(spending(tail, PlanShare(300, 0.62)), limits=(RUNS_OUT,))
        assert [line.split()[1] for line in banner_of(current, 80).splitlines()] == ["claude", "1", "task:"]
        cheap = replace(current.sessions[0], advice=None)
        top, below, action = banner_of(replace(current, sessions=(cheap,)), 80).splitlines()
        assert "claude plan 5h 74%: full at 14:10, 50m before it resets" in top
        assert "parser rewrite has 62% of this machine's use" in below
        assert "To make the plan last, /compact it or pause it" in action
        brief = banner_of(replace(current, sessions=(cheap,)), 60, rows=2).splitlines()[1]
        assert brief.strip() == "1 parser rewrite uses 62%. /compact it, or pause it"
        assert tmux_line(current) == "▲ claude 5h 74%: full at 14:10, resets 15:00"
        assert status_line(tail, "", [RUNS_OUT], NOW, 30, False) == "▲ 5h 74%: full at 14:10"

    def test_a_full_one_says_until_when(self, tail):
        full = replace(RUNS_OUT, used=1.0, forecast="full", full_at=None)
        assert "5h limit is full until 15:00" in banner_of(snapshot(tail, limits=(RUNS_OUT, full)), 44)

    @pytest.mark.parametrize(
        ("changes", "shown"),
        [
            ({"forecast": "lasts"}, "claude 5h 74% lasts, resets 15:00"),
            ({"forecast": "stale", "seen_at": NOW - 7_200}, "claude 5h 74% (2h ago) resets 15:00"),
            ({"forecast": "unknown", "limit_id": "spark"}, "claude spark 5h 74% resets 15:00"),
            (
                {"forecast": "unknown", "window_minutes": 10_080, "resets_at": START + 2e5},
                "7d 74% resets Thu 19:33",
            ),
        ],
    )
    def test_the_header_gives_the_others(self, changes, shown):
        current = snapshot(limits=(replace(RUNS_OUT, full_at=None, **changes),))
        assert shown in header_of(current, 44)
        assert banner_of(current, 44) == ""

    def test_the_details_give_the_share_and_the_points(self, calm):
        shown = plain(what_to_do(spending(calm, PlanShare(300, 0.2, 0.032)), [RUNS_OUT], 200, NOW))
        assert "20% of this machine's use of the 5h limit; coming back cold: ~3% of the 5h limit" in shown


class TestStatusLine:
    @pytest.mark.parametrize("after", [0, 250, 400])
    @pytest.mark.parametrize("limits", [(), (RUNS_OUT,)])
    def test_at_any_width_it_fits_and_never_offers_only_clear(self, claude, after, limits):
        writer = claude().calls(5).calls(160, 3_000)
        session = writer.seen(after)
        for width in range(1, 200):
            line = status_line(session, "", limits, writer.at + after, width, colour=False)
            assert 0 < cell_width(line) <= width
            assert "/compact" in line or ("/clear" not in line and width < 90)
            assert "…" not in line or width < 12

    def test_figures_go_before_the_plan_and_the_advice(self, tail):
        line = status_line(tail, "", [replace(RUNS_OUT, used=0.92, forecast="lasts")], NOW, 76, False)
        assert line == "tail +40% · $4.99 · 5h 92% · New task: /clear · same task: /compact"


@pytest.mark.parametrize(
    ("saved", "paid", "result"),
    [
        (1.0, 7, "compacted 26 calls ago: saved ~$0.71, paid back after 7"),
        (0.1, None, "compacted 26 calls ago: ~$0.19 to repay"),
        (None, None, "compacted 26 calls ago: saving unknown"),
    ],
)
def test_a_restarts_saving_is_net_of_its_cost(calm, saved, paid, result):
    session = replace(calm, restarts=(Restart(1, START, "compact", 200_000, 50_000, 0.29, saved, paid),))
    assert result in plain(whole_page(snapshot(session), 70))
    assert (result.partition(": ")[2].partition(",")[0] in rows_of(snapshot(session), 140)[0]) == bool(saved)
    assert ("▼" in plain(whole_page(snapshot(session), 70))) == bool(saved)


def test_a_restart_that_never_paid_is_a_loss(calm):
    lost = Restart(1, START, "auto", 200_000, 50_000, 0.29, 0.1, None)
    session = replace(calm, restarts=(lost, replace(lost, call=9, kind="clear")))
    assert "auto-compacted: lost ~$0.19" in plain(details_body(session, 80, 8, 0.25))


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({"cost_is_lower_bound": True}, "~$0.54"),
        ({"client_priced_models": ("claude-next",)}, "~$0.54"),
        ({"has_transcript": False}, "Its transcript is gone"),
        (
            {"startup": (StartupPart("skills", "skills", 4_200, 0.1, ("pdf",)),)},
            "Not called here, of the skills: pdf",
        ),
    ],
)
def test_what_is_uncertain_or_missing_is_said(calm, changes, shown):
    session = replace(replace(calm, cost_is_lower_bound=False), **changes)
    assert shown in plain(whole_page(snapshot(session), 80) + details_body(session, 80, 8, 0.25))


def test_an_unknown_time_is_not_guessed(calm):
    session = replace(calm, last_call_at=None, cache=replace(calm.cache, state="unknown", expires_at=None))
    assert wants.state(session, NOW + 600) == ("idle", "idle")
    assert phrases.cache_state(session, NOW)[0] == "time of the last call unknown"
    doubted = replace(calm, cache=replace(session.cache, doubt="may be cold"))
    assert phrases.cache_state(doubted, NOW)[0] == "cache may be cold"


def test_the_details_open_on_the_action(tail):
    assert what_to_do(tail, (), 60, NOW)[2].plain.startswith("New task: /clear")


@pytest.mark.parametrize(
    ("terminal", "sequence"),
    [
        ("xterm-256color iTerm.app", "\x1b]9;ctxwatch: 4,a b\a"),
        ("xterm-256color WezTerm VTE_VERSION", "\x1b]9;ctxwatch: 4,a b\a"),
        ("xterm-256color KONSOLE_VERSION", "\x1b]777;notify;ctxwatch;4,a b\x1b\\"),
        ("xterm-256color VTE_VERSION", ""),
        ("xterm-256color VTE(8000)", ""),
        ("xterm-kitty", "\x1b]99;;ctxwatch: 4;a b\x1b\\"),
        ("xterm-256color vscode VTE_VERSION", "\x1b]99;;ctxwatch: 4;a b\x1b\\"),
        ("xterm-256color xterm.js(6.0.0)", "\x1b]99;;ctxwatch: 4;a b\x1b\\"),
        ("foot", "\x1b]777;notify;ctxwatch;4,a b\x1b\\"),
        ("linux", ""),
    ],
)
def test_a_notification_holds_only_text(terminal, sequence):
    assert notification(terminal, "4;a\a\x9c\x1b[2J\nb") == sequence
