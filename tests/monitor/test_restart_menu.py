"""`x`: its menu, and what it copies where there is no pane to paste into."""

import pytest

from ctxwatch.figures import about
from tests.builders import START
from tests.monitor.test_monitor import Monitor, asynchronous


@asynchronous
@pytest.mark.parametrize("size", [(44, 20), (60, 40), (200, 60)])
@pytest.mark.parametrize("way_in", [(), ("enter",)], ids=["monitor", "details"])
async def test_the_menu_has_the_banners_prices_and_hides_no_plot(claude, size, way_in):
    session, app = claude().calls(165).title("costly").seen(after=10), Monitor()
    async with app.run_test(size=size) as pilot:
        await app.shows("press x")
        await pilot.press(*way_in, "x")
        await app.shows("Restart 1 costly")
        rows = [row for row in app.text.splitlines() if row.startswith("│  ") and " /c" in row]
        for row, name in zip(rows, ("compact", "clear", "clear"), strict=True):
            assert all(part in row for part in (f"/{name}", about(session.move(name).cost_usd), "call"))
        assert way_in or ("in the tail" in app.text and "1=best" in app.text)
        screen = app.screen
        await pilot.press("escape")
        await app.shows("Restart 1", present=False)
        assert app.screen is screen


@asynchronous
async def test_the_menu_closes_when_another_session_is_selected(claude):
    claude("calm", at=START + 1_400).calls(26), claude("costly").calls(165)
    app = Monitor()
    async with app.run_test(size=(60, 40)) as pilot:
        await app.shows("2 live")
        await pilot.press("x", "j", "1")
        assert (app.session_list.selected.number, app.clipboard, app.toasts) == (1, "", [])


@asynchronous
@pytest.mark.parametrize("width", [44, 60])
async def test_a_banner_with_one_row_to_spare_names_the_key_until_a_menu_opens(claude, width):
    claude("calm", at=START + 1_400).calls(26), claude("costly").calls(165).title("deep")
    app = Monitor()
    async with app.run_test(size=(width, 15)) as pilot:
        await app.shows("in the tail")
        entries = app.session_list.entries
        calm, costly = (each.number for each in sorted(entries, key=lambda entry: entry.session.calls))
        await pilot.press(str(calm))
        await app.shows(f"{costly} then x")
        await pilot.press("x")
        await app.shows("Restart")
        assert f"{costly} then" not in app.text
        assert "new task" in app.text


@asynchronous
async def test_with_no_terminal_it_copies_and_says_what_to_type_and_where(claude):
    claude().prompt("Fix the lexer").calls(165)
    app = Monitor()
    async with app.run_test(size=(60, 40)) as pilot:
        await app.shows("g where  x restart")
        await app.shows("in the tail")
        await pilot.press("x", "1")
        await app.until(lambda: app.toasts)
        assert app.clipboard == "/compact"
        await pilot.press("x", "2")
        await app.until(lambda: len(app.toasts) == 2)
    assert "> Fix the lexer" in app.clipboard
    assert app.clipboard.endswith("Carry on.")
    assert "This terminal cannot paste" in app.toasts[0]
    assert "at its empty prompt, then paste the note. The session is in /src/api." in app.toasts[1]


@asynchronous
async def test_the_past_cannot_be_restarted(claude):
    claude().calls(165)
    app = Monitor(at=START + 1_660)
    async with app.run_test(size=(60, 40)) as pilot:
        await app.shows("hand-off")
        await pilot.press("x")
        assert "estart " not in app.text
