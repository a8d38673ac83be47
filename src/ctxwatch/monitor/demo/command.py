"""`ctxwatch demo` runs the monitor on invented sessions, which it writes to a temporary folder."""

import time
from tempfile import TemporaryDirectory

from ctxwatch.commands.options import Options, load_settings
from ctxwatch.monitor.command import OpenMonitor, show
from ctxwatch.monitor.demo.stage import DemoFeed, demo_settings


def run(options: Options, open_monitor: OpenMonitor) -> int:
    settings = options.settings(demo_settings(load_settings().theme))
    with TemporaryDirectory(prefix="ctxwatch-demo-") as folder:
        return show(DemoFeed(folder, settings, time.time), settings, options, open_monitor)
