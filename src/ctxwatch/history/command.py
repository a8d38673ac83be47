"""`ctxwatch history`: opens the browser, prints its table to a pipe, or exports or imports the history."""

import math
import sys
import time
from collections.abc import Callable
from typing import cast

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.filters import filters_of, period_of
from ctxwatch.commands.options import Options, open_store
from ctxwatch.errors import UserError
from ctxwatch.history.logic.periods import Period
from ctxwatch.past.grouping import By, Grouping
from ctxwatch.past.lookup import Filters
from ctxwatch.settings.settings import Settings
from ctxwatch.store.store import Store

OpenBrowser = Callable[[Catalog, Store, Settings, Filters, Period | None, Grouping], int]


def run(options: Options, open_browser: OpenBrowser) -> int:
    if options.label is not None and options.import_from is None:
        raise UserError(
            "--label goes with --import: sessions get their label on the machine that takes them in"
        )
    if options.export_to is not None or options.import_from is not None:
        from ctxwatch.history import transfer

        return transfer.run(options)
    by = cast(By, options.by or ("session" if options.ids else "project",))
    if len(by) > 1 or not sys.stdout.isatty():  # the browser shows one grouping at a time
        from ctxwatch.commands.group_table import print_groups

        print_groups(options, by)
        return 0
    settings, selection, period = options.settings(), period_of(options), None
    if options.since is not None or options.until < math.inf or options.ids:
        period = Period.between(selection.since, selection.until, settings.at or time.time())
    catalog = Catalog.of(options.paths, settings.folders)
    with open_store(settings, with_history=not options.paths) as store:
        return open_browser(catalog, store, settings, filters_of(options), period, by[0])
