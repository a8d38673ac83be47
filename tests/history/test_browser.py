"""The browser on a real history, by keyboard and mouse."""

import asyncio
import csv
import re
import threading
from contextlib import asynccontextmanager
from datetime import date

import pytest
from textual.events import Key

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.options import open_store
from ctxwatch.economics.days import local_day
from ctxwatch.figures import usd
from ctxwatch.history.logic.periods import usual_periods
from ctxwatch.history.text.timeline import timeline
from ctxwatch.past.grouping import GROUPINGS
from ctxwatch.settings.settings import Settings
from ctxwatch.widgets.history.browser import HistoryApp
from ctxwatch.widgets.history.browser_query import BrowserQuery
from tests.builders import START, iso
from tests.monitor.test_monitor import asynchronous
from tests.report.conftest import DAY


class App(HistoryApp):
    @property
    def text(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    async def shows(self, text, present=True):
        for _ in range(1_000):
            if (text in self.text) == present:
                return self.text
            await asyncio.sleep(0.02)
        pytest.fail(f"{text!r} {'missing from' if present else 'still in'}\n{self.text}")

    def place_of(self, text):
        return next((line.index(text), y) for y, line in enumerate(self.text.splitlines()) if text in line)


@asynccontextmanager
async def browsing(size=(100, 30), days_later=3, ready="cost", **settings):
    settings = Settings(at=START + days_later * DAY, **settings)
    app = App(BrowserQuery(Catalog.of(()), open_store(settings), settings))
    async with app.run_test(size=size) as pilot:
        await app.shows(ready)
        yield app, pilot


@pytest.mark.parametrize("size", [(44, 20), (160, 50)])
@asynchronous
async def test_from_a_project_to_its_worst_session_its_replay_and_back(week, report, size):
    cost = usd(report()["totals"]["cost_usd"])
    async with browsing(size) as (app, pilot):
        assert cost in app.text
        await pilot.press("j", "enter")
        assert "parser rewrite" not in await app.shows("▸flaky test")
        await pilot.press("escape")
        await app.shows("▸web")
        await pilot.press("k", "enter", "enter")
        await app.shows(" history ", present=False)
        await pilot.press("r")
        await app.shows("60×")
        await pilot.press("escape", "escape")
        await app.shows("▸parser rewrite")


@asynchronous
async def test_a_branch_opens_on_its_own_part_of_a_session(week, report):
    cost = usd(report("--all", "--branch", "Fix/Lexer")["totals"]["cost_usd"])
    async with browsing() as (app, pilot):
        await pilot.press("b", "slash", *"lexer", "enter", "enter")
        row = next(line for line in (await app.shows("▸parser")).splitlines() if "▸" in line)
    assert cost in row


@asynchronous
async def test_the_filter_narrows_as_it_is_typed_and_outlasts_a_regrouping(week):
    async with browsing() as (app, pilot):
        await pilot.press("slash", "W", "e")
        await app.shows("compiler", present=False)
        await pilot.press("q")
        await app.shows("Nothing matches “Weq”. There are: compiler, web, tools")
        await pilot.press("backspace", "enter", "b")
        assert "Fix/Lexer" not in await app.shows("▸main")
        await pilot.press("escape")
        await app.shows("Fix/Lexer")


@asynchronous
async def test_a_period_is_picked_or_typed(week):
    async with browsing() as (app, pilot):
        await pilot.press("p", "home", "enter")
        await app.shows("No calls in this period")
        await pilot.press("p", *"2026-13", "enter")
        await app.shows("expected")
        await pilot.press("backspace", *"1-29 2026-11-30", "enter")
        text = await app.shows("▸web")
        assert "2026-11-29 to 2026-11-30" in text
        assert "compiler" not in text


@asynchronous
async def test_with_nothing_recent_it_shows_all_time(week):
    async with browsing(days_later=200) as (app, _):
        assert "all time" in app.text


@asynchronous
async def test_with_no_history_it_says_so_and_every_key_is_harmless():
    async with browsing(ready="no history yet") as (app, pilot):
        await pilot.press(
            "enter", "s", "S", "t", "e", "r", "j", "b", "escape", "slash", "x", "down", "escape"
        )
        assert "$" not in await app.shows("no history yet")


@asynchronous
async def test_the_mouse_sorts_groups_and_opens(week):
    async with browsing() as (app, pilot):
        await pilot.click(offset=app.place_of("↓cost"))
        await app.shows("▸tools")
        await pilot.click(offset=app.place_of("model"))
        await app.shows("gpt-5.4")
        for _ in range(2):
            await pilot.click(offset=app.place_of("claude-opus"))
        await app.shows("▸parser rewrite")
        await pilot.click(offset=app.place_of("30 days"))
        await app.shows("last month")


@asynchronous
async def test_a_session_whose_transcript_is_gone_opens_and_replays(week, report):
    cost = usd(report(week["flaky"].id)["totals"]["cost_usd"])
    week["flaky"].path.unlink()
    async with browsing() as (app, pilot):
        await pilot.press("j", "enter", "enter")
        assert cost in await app.shows("Transcript gone")
        await pilot.press("r")
        await app.shows("60×")


@asynchronous
async def test_keys_answer_while_it_loads(week, monkeypatch):
    go_on, overview = threading.Event(), BrowserQuery.overview

    def slowly(query, period, advance):
        advance("Reading transcripts", 0.25)
        go_on.wait(20)
        return overview(query, period, advance)

    monkeypatch.setattr(BrowserQuery, "overview", slowly)
    async with browsing(ready="25%") as (app, pilot):
        await pilot.press("b", "question_mark")
        await app.shows("Filter as you type")
        await pilot.press("escape")
        go_on.set()
        await app.shows("▸main")


@pytest.mark.parametrize("size", [(44, 20), (12, 4)])
@asynchronous
async def test_names_stay_text_in_every_grouping(claude, size):
    name = "[/b][@click=app.quit]\x1b[31m長"
    claude(cwd=f"/{name}".replace("/b", "b"), gitBranch=name, model=name).title(name).calls(3)
    async with browsing(ready="unpriced") as (app, pilot):
        await pilot.press("b")
        await app.shows("[/b][@click=app.quit]長")
        await pilot.resize_terminal(*size)
        await pilot.press("enter", *"bsS" * len(GROUPINGS), "slash", *"[/b]")
        assert "$0" not in app.text
        assert app.is_running


@asynchronous
async def test_the_best_action_is_tunes(claude, run):
    for name in "abc":
        claude(name, model="claude-opus-4-7").call().calls(300, 1_200)
    async with browsing((83, 50)) as (app, pilot):
        saving = app.text.partition("would have saved ")[2].split()[0].rstrip(".")
        await pilot.press("t")
        page = await app.shows("ctxwatch tune")
    assert saving in page
    printed = run("tune", "--since", "30d", "--at", iso(START + 3 * DAY)).out
    assert re.findall(r"\$[\d.–]+", page) == re.findall(r"\$[\d.–]+", printed)
    assert f"`ctxwatch tune --apply --since 30d --at {iso(START + 3 * DAY)}`" in page


@asynchronous
async def test_the_table_is_saved_as_it_stands(week, home):
    async with browsing() as (_, pilot):
        await pilot.press("S", "e")
    with (home / "cache/ctxwatch/by-project.csv").open() as file:
        assert [row["project"] for row in csv.DictReader(file)] == ["tools", "web", "compiler"]


@asynchronous
async def test_without_a_history_it_keeps_none(week, home):
    async with browsing(history=False) as (app, pilot):
        await pilot.press("enter", "enter")
        await app.shows(" history ", present=False)
    assert not (home / "data").exists()


def test_down_a_pipe_it_prints_the_table(week, run):
    assert run("history", "--all").out == run("report", "--all", "--by", "project").out


def test_the_calendar_periods_are_whole_days():
    periods = {period.name: period for period in usual_periods(START)}
    days = [
        local_day(at)
        for name in ("last week", "last month")
        for at in (periods[name].since, periods[name].until)
    ]
    assert list(map(str, days)) == ["2026-11-23", "2026-11-29", "2026-11-01", "2026-11-30"]


def test_the_chart_joins_days_to_fit_and_loses_none():
    first, last = date(2026, 1, 1), date(2026, 12, 31)
    top, bottom, dates = timeline({first: 10, last: 15, date(2026, 12, 30): 5}, {}, (first, last), 44, 3)
    assert top.plain == "   $20┤" + " " * 36 + "█"
    assert bottom.plain == "      │█" + " " * 35 + "█"
    assert dates.plain.split() == ["Jan", "1", "one", "column:", "10", "days", "Dec", "31"]


@asynchronous
async def test_the_daily_average_is_over_the_period_that_is_named(week, report):
    pace = usd(report()["totals"]["cost_usd"] / 30)
    async with browsing() as (app, _):
        assert f"{pace} a day" in app.text


@pytest.mark.parametrize("keys", [("enter", "enter"), ("escape", "escape"), ("pagedown", "enter", "q")])
@asynchronous
async def test_quick_keys_in_a_picker_leave_the_only_screen_standing(week, keys):
    async with browsing() as (app, pilot):
        app.action_quit = lambda: None
        await pilot.press("p")
        for key in keys:
            app.post_message(Key(key, None))
        await app.shows("or type", present=False)
        await pilot.pause()
        assert app.screen_stack[0] is app.browser
