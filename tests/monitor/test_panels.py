"""A panel for every live session: its sizes, the grid, and what is said around it."""

import re

import pytest
from msgspec.structs import replace

from ctxwatch.monitor.text import chart
from ctxwatch.monitor.text.card import card
from ctxwatch.monitor.text.entries import SessionEntry
from ctxwatch.monitor.text.layout import arrange, grid_of
from ctxwatch.monitor.text.markdown import formatted
from ctxwatch.monitor.text.panel import panel
from ctxwatch.monitor.text.row import row
from ctxwatch.monitor.text.screen import screen
from ctxwatch.monitor.text.strips import cost_strip, valley_strip
from ctxwatch.snapshot import Position, Want
from ctxwatch.widgets.session_list import SessionList
from tests.builders import START, look
from tests.monitor.test_attention import (
    NOW,
    RUNS_OUT,
    banner_of,
    header_of,
    listed,
    plain,
    screen_of,
    snapshot,
)
from tests.monitor.test_monitor import Monitor, asynchronous
from tests.mutation import busy_claude


@pytest.fixture
def crowd(claude):
    """Make a snapshot of healthy sessions, and unless it has no banner, one in the tail and a plan."""
    calm = claude("calm", at=NOW - 460).calls(45).seen()
    tail = claude("tail").calls(165).title("parser rewrite").seen(10)

    def of(count, with_banner=True):
        sessions = [replace(calm, key=str(each), id=str(each), title=f"{each} task") for each in range(count)]
        if not with_banner:
            return snapshot(*sessions)
        return snapshot(tail, *sessions[1:], limits=(replace(RUNS_OUT, forecast="lasts"),))

    return of


def panels_of(current, width, height, select=None):
    """Return the lines of each panel that is in view, by its session's number."""
    session_list, found = SessionList(), {}
    session_list.update(current)
    if select:
        session_list.jump(select)
    rows = screen(session_list.entries, current, width, height - 1).rows
    assert len(rows) < height
    for span in (span for spans in rows for span in spans if span.is_panel):
        found.setdefault(span.number, []).append(span.text.plain)
    return found


@pytest.mark.parametrize(
    ("width", "height", "most_full", "most_cards", "most_in_view"),
    [
        (200, 60, 15, 30, 30),
        (160, 50, 12, 24, 24),
        (60, 50, 4, 12, 24),
        (60, 40, 3, 8, 20),
        (44, 20, 1, 3, 8),
    ],
)
def test_every_session_has_the_largest_panel_that_fits(
    crowd, width, height, most_full, most_cards, most_in_view
):
    for count in range(1, most_in_view + 1):
        for selected in {1, count}:
            panels = panels_of(crowd(count, with_banner=height > 20), width, height, selected)
            least = 9 if count <= most_full else 3 if count <= most_cards else 1
            assert len(panels) == count
            assert min(map(len, panels.values())) >= least
            assert len(panels[selected]) >= 9
            for text in map("\n".join, panels.values()):
                assert (text.count("●"), len(re.findall(r"\bu \d\.\d", text))) == (1, 1)


@pytest.mark.parametrize("count", [1, 2, 5, 13, 20])
@pytest.mark.parametrize("size", [(200, 60), (160, 50), (60, 40)])
def test_no_row_is_left_blank(crowd, size, count):
    assert len(screen_of(crowd(count), *size).splitlines()) == size[1] - 1


@pytest.mark.parametrize(("width", "height"), [(40, 9), (60, 19), (60, 55), (130, 30), (250, 65)])
@pytest.mark.parametrize("count", [1, 2, 5, 8, 40])
def test_the_selected_session_is_always_in_view_and_full_if_the_rows_allow(crowd, count, width, height):
    entries = listed(crowd(count, with_banner=False))
    for selected in entries:
        grid = grid_of([replace(entry, selected=entry is selected) for entry in entries], width)
        rows = arrange(grid, height).rows
        assert next(size for row, size in rows if row.has_selection) >= (9 if height > 9 or count == 1 else 3)
        assert sum(size for _, size in rows) <= height


def test_rows_left_over_go_to_the_first_sessions(crowd):
    panels = panels_of(crowd(6, with_banner=False), 60, 40, select=6)
    assert [len(lines) >= 9 for lines in panels.values()] == [True, True, False, False, False, True]


@pytest.mark.parametrize("calls", [0, 1, 4])
def test_a_new_session_has_its_marker_at_the_left_end(claude, calls):
    entry = SessionEntry(claude().prompt().calls(calls).run_by("busy").seen(), 1)
    assert valley_strip(entry.session.cycle, 0.25, 8).plain.startswith("●")
    full = plain(panel(entry, 60, 12, 0.25, NOW))
    assert re.search("[│┤]●", full)
    assert "u 0.0" in full


def test_strips_share_their_scales(claude):
    def marker(u, share):
        return valley_strip(Position(u=u, share=share), 0.25, 16).plain.index("●")

    assert marker(2, 0.1) == marker(2, 0.4)
    assert 0 < marker(0.5, 0.3) < marker(1, 0.3) < marker(3, 0.3) < marker(50, 0.3) == 15
    small, large = (claude(str(calls)).calls(calls).seen().curve for calls in (20, 165))
    assert [cost_strip(curve, 5, 8).plain[-1] for curve in (small, large)] == ["▂", "▇"]


def test_it_says_what_is_out_of_view_and_keeps_the_words_of_those_that_need_you(crowd):
    current = crowd(30, with_banner=False)
    asking = [replace(each, want=Want("asks", NOW, f"Keep {each.key}?")) for each in current.sessions[:8]]
    shown = screen_of(replace(current, sessions=(*asking, *current.sessions[8:])), 44, 20)
    assert shown.count('"Keep ') == 5
    assert shown.splitlines()[-1].strip() == "↓ 25 more · 3 need you"


def test_the_top_spender_is_named_when_it_is_out_of_view(crowd):
    current = crowd(30, with_banner=False)
    working = [replace(each, activity="thinking", burn_rate=6.0) for each in current.sessions]
    later = replace(current, sessions=(*working[:-1], replace(working[-1], burn_rate=17.0)))
    rows = screen(listed(replace(current, sessions=tuple(working)), later), later, 44, 19).rows
    assert rows[-1][0].text.plain.strip() == "↓ 21 more · #30 spends $17/h, the most"


def test_a_blocked_session_is_in_the_banner_only_while_it_is_out_of_view(crowd):
    current = crowd(40, with_banner=False)
    blocked = replace(current.sessions[0], waiting_for="permission prompt", want=Want("blocked", NOW))
    current, session_list = replace(current, sessions=(blocked, *current.sessions[1:])), SessionList()
    assert "0 task needs you" not in screen_of(current, 60, 24)
    session_list.update(current)
    session_list.jump(40)
    assert "0 task needs you" in screen(session_list.entries, current, 60, 23).rows[1][0].text.plain


def test_sessions_that_have_ended_take_no_room_from_the_live(crowd):
    current = crowd(40, with_banner=False)
    closed = [replace(session, status="closed") for session in current.sessions[4:]]
    current = replace(current, sessions=(*current.sessions[:4], *closed))
    assert [len(lines) for lines in panels_of(current, 60, 40).values()] == [9] * 4
    assert screen_of(current, 60, 40).splitlines()[-1].strip() == "↓ 36 ended"
    assert len(panels_of(current, 60, 40, select=40)[40]) >= 9


def test_the_working_come_before_the_finished_which_do_not_count_as_needing_you(claude):
    for number in range(6):
        claude(f"done {number}", at=NOW - 900 + number).title(f"{number} done").prompt().says("It passes.")
    claude("asking", at=NOW - 60).title("asking").prompt().says("Shall I push?")
    claude("working", at=NOW - 60).title("working").prompt().spend(1).run_by("busy")
    current = look(now=NOW)
    assert [entry.session.title for entry in listed(current)][:3] == ["asking", "working", "0 done"]
    assert "1 needs you · 1 working · 6 done" in header_of(current, 60)
    shown = screen_of(current, 60, 40)
    assert ("$5/h" in shown, "Run: ls" in shown, "busy" in shown) == (True, True, False)
    assert "$/h: 15-min mean" in shown


def test_working_sessions_keep_their_places_as_their_paces_change(claude):
    writers = [
        claude(name, at=NOW - 60).title(name).prompt().spend(usd) for name, usd in (("a", 2), ("b", 1))
    ]
    before = look(now=NOW)
    writers[1].spend(3)
    assert [entry.session.title for entry in listed(before, look(now=NOW))] == ["a", "b"]


@pytest.mark.parametrize(
    ("calls", "status", "is_priced"), [(125, "idle", False), (125, "busy", True), (165, "idle", True)]
)
def test_restarts_are_not_priced_for_an_idle_session_with_cents_at_stake(claude, calls, status, is_priced):
    session = claude(at=NOW - 10 * calls).calls(calls + 5).run_by(status).seen()
    shown = screen_of(snapshot(session), 60, 40)
    assert ("is in the tail" in shown, shown.count("/clear ~$")) == (True, is_priced)


def test_long_last_words_do_not_hide_a_warning(claude):
    session = claude().call(180_000).calls(9, 1_000).says("The parser is done. " * 9).seen()
    assert "auto-compacted in ~" in plain(panel(SessionEntry(session, 1), 70, 14, 0.25, NOW))


def test_a_runaway_in_the_tail_has_both_warnings(claude):
    session = claude().title("loop").prompt().calls(165).fails(11).run_by("busy").seen()
    runaway, _, tail = banner_of(snapshot(session, at=session.last_active_at), 60).splitlines()
    assert ("since you last typed" in runaway, "is in the tail" in tail) == (True, True)


@pytest.mark.parametrize("height", [1, 2, 3, 9, 10, 14, 30])
def test_a_panel_fills_its_slot_exactly_at_any_width(claude, height):
    session = busy_claude(claude()).title("日本語の題 🎉 [/x]" * 5).seen()
    entry = SessionEntry(replace(session, want=Want("asks", NOW, "要合并吗？" * 20)), 12, selected=True)
    for width in range(28 if height >= 9 else 1, 200, 3):
        if height == 3:
            lines = card(entry, width, 0.25, 10, NOW)
        else:
            lines = (panel if height >= 9 else row)(entry, width, height, 0.25, NOW)
        assert (len(lines), {line.cell_len for line in lines}) == (height, {width})


def test_a_ticking_clock_draws_no_plot_and_changes_one_line(crowd, monkeypatch):
    current = crowd(12)
    entries = listed(current)
    before = screen(entries, replace(current, at=NOW + 5), 160, 49).rows
    monkeypatch.setattr(chart, "_draw", lambda *_: pytest.fail("a plot was drawn again"))
    after = screen(entries, replace(current, at=NOW + 6), 160, 49).rows
    pairs = [pair for rows in zip(before, after, strict=True) for pair in zip(*rows, strict=True)]
    (changed,) = [new.text.plain for old, new in pairs if new.is_panel and old.text is not new.text]
    assert "u 4.1" in changed


def test_a_line_counts_down_a_cache_with_money_on_it(claude, crowd):
    expiring = claude("large", at=NOW - 1_060).call(400_000).calls(80).seen(250)
    others = [replace(expiring, key=key, id=key) for key in "ab"]
    current = crowd(20, with_banner=False)
    assert (
        screen_of(replace(current, sessions=(*current.sessions, *others)), 60, 30).count("cold in 0:50") >= 2
    )


def test_an_expiring_cache_gets_the_spare_row_before_the_tail(claude, crowd):
    expiring = claude("large", at=NOW - 1_060).call(400_000).calls(80).seen(250)
    _, action, tail = banner_of(snapshot(expiring, crowd(1).sessions[0]), 60).splitlines()
    assert ("Reply" in action, "is in the tail" in tail) == (True, True)


@asynchronous
async def test_a_short_toast_moves_no_panel(claude):
    for name in "abc":
        claude(name, at=NOW - 60).call()
    app = Monitor()
    async with app.run_test(size=(60, 40), notifications=True) as pilot:
        await app.shows("? help")
        await app.shows("3 live")
        before = app.text.splitlines()
        await pilot.press("n")
        await app.shows("No session needs you")
        assert app.text.splitlines()[:-1] == before[:-1]


@asynchronous
async def test_the_keys_move_through_the_grid_as_it_looks(claude):
    for number in range(1, 9):
        claude(str(number), at=NOW - number).title(f"{number} task").call(after=0)
    app = Monitor()
    async with app.run_test(size=(160, 50)) as pilot:
        await app.shows("┏━ 1 ")
        moves = [("j", 4), ("right", 5), ("l", 6), ("down", 8), ("k", 5), ("left", 4), ("up", 1), ("k", 7)]
        for key, number in moves:
            await pilot.press(key)
            await app.shows(f"┏━ {number} ")
        await pilot.press("v", "j", "j")
        await app.shows("▶ 1 ")


@pytest.mark.parametrize("size", [(44, 20), (60, 40)])
@asynchronous
async def test_a_toast_is_only_for_what_is_out_of_view_and_covers_no_session(claude, size):
    writers = [claude(str(each), at=START + 1_650 - each).title(f"{each} task").call() for each in range(60)]
    app = Monitor()
    async with app.run_test(size=size, notifications=True):
        await app.shows("60 live")
        writers[0].calls(300, after=0)
        await app.until(lambda: app.bells == 1)
        assert app.toasts == []
        for writer in writers[1:30]:
            writer.prompt().says("Shall I push?")
        await app.shows("29 need you")
        writers[-1].calls(165, after=0)
        await app.shows("59 task (api)")
        lines = app.text.splitlines()
        toast_at = next(place for place, line in enumerate(lines) if "59 task (api)" in line)
        await app.until(lambda: any("↓" in line for line in app.text.splitlines()[:toast_at]))
        assert "┗━" in app.text


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("## Summary\n**All** tests `pass`.", ["Summary", "", "All tests pass."]),
        ("- one\n- two", ["", " • one", " • two"]),
        ("See [the PR](https://e.org/1).", ["See the PR (https://e.org/1)."]),
        ("It is a Vec<String> <b>now</b>.", ["It is a Vec<String> <b>now</b>."]),
        ("[/x] [bold]a\x1b]8;;http://e\x07b\x1b[2J &#8238;c&#27;", ["[/x] [bold]ab c\ufffd"]),
        ("I moved __init__.py.", ["I moved __init__.py."]),
        ("one\ntwo", ["one", "two"]),
        ("```py\nif x:\n\tgo(**y)\n```", ["  if x:", "      go(**y)"]),
    ],
)
def test_markdown_becomes_plain_formatting(reply, shown):
    lines = formatted(reply, 40)
    assert [line.plain.rstrip() for line in lines] == shown
    assert not any(span.style.link for line in lines for span in line.spans)
