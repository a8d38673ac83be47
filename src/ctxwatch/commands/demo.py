"""`ctxwatch demo`"""

import time
from tempfile import TemporaryDirectory

from ctxwatch.commands.monitor import show
from ctxwatch.commands.options import Options
from ctxwatch.demo.stage import DemoFeed, demo_settings
from ctxwatch.settings.file import load_settings


def run(options: Options) -> int:
    settings = options.settings(demo_settings(load_settings().theme))
    with TemporaryDirectory(prefix="ctxwatch-demo-") as folder:
        return show(DemoFeed(folder, settings, time.time), settings, options)
