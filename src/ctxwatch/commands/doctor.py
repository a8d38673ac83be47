"""`ctxwatch doctor [PATH...]`"""

import math
import os
import time
from datetime import UTC, date, datetime

from msgspec.structs import replace

from ctxwatch.agents.catalog import Catalog
from ctxwatch.commands.options import Options, open_store
from ctxwatch.commands.output import print_lines, terminal_width
from ctxwatch.commands.progress import progress_meter
from ctxwatch.engine.archive import read_history
from ctxwatch.history.audit import audit
from ctxwatch.history.checkup import Checkup, Folder
from ctxwatch.prices.book import bundled_table
from ctxwatch.render.doctor import doctor_page
from ctxwatch.settings.file import settings_path
from ctxwatch.system.store import Store
from ctxwatch.text import clean


def run(options: Options) -> int:
    settings, now = replace(options.settings(), since=math.inf, as_model=None), time.time()
    catalog = Catalog.of(options.paths, settings.folders)
    with progress_meter() as progress:
        history = read_history(catalog, settings, open_store(settings), now, progress)
    table = bundled_table()
    table_date = date.fromisoformat(table.date)
    checkup = Checkup(
        history=history,
        folders=tuple(_folder(path, catalog) for path in [*catalog.files, *catalog.folders]),
        audits=tuple(audit(history.accounts, settings.book)),
        settings_path=clean(settings_path()),
        has_settings=settings.path is not None,
        cache_folder=clean(Store().folder),
        prices_date=table_date,
        prices_source=table.source,
        prices_age_days=max(0, (datetime.fromtimestamp(now, UTC).date() - table_date).days),
    )
    print_lines(doctor_page(checkup, terminal_width(most=80)))
    return 0


def _folder(path: str, catalog: Catalog) -> Folder:
    files = sum(source == path or source.startswith(path + os.sep) for source in catalog.sources)
    return Folder(clean(path), os.path.exists(path), files)
