"""Whole screens against stored pictures. After a change that is meant, run pytest with --snapshot-update."""

import pytest

from ctxwatch.monitor.demo.stage import DemoFeed, demo_settings
from ctxwatch.widgets.app import MonitorApp
from tests.builders import START


@pytest.mark.parametrize(
    ("size", "keys"),
    [
        pytest.param((44, 20), [], id="narrow"),
        pytest.param((160, 50), [], id="wide"),
        pytest.param((60, 30), ["enter"], id="details"),
        pytest.param((60, 30), ["?"], id="help"),
    ],
)
def test_the_demo(snap_compare, tmp_path, size, keys):
    now, settings = START, demo_settings("dark")
    feed = DemoFeed(str(tmp_path), settings, lambda: now)
    now += 40
    feed.snapshot()  # or a slow machine would show some frames of loading first
    app = MonitorApp(feed, settings)

    async def load(pilot):
        while app.screen.snapshot is None or app.screen.snapshot.loading:
            await pilot.pause(0.05)
        await pilot.press(*keys)
        while not app.screen.query("FooterKey"):
            await pilot.pause(0.05)
        await pilot.pause(0.2)

    assert snap_compare(app, terminal_size=size, run_before=load)
