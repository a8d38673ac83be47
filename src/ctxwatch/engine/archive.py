"""Reads the history, counting each call once, in the file that comes first by path."""

import math
from collections.abc import Callable

from ctxwatch.agents.catalog import Catalog, Source
from ctxwatch.agents.lineage import group_by_session
from ctxwatch.agents.registry import AGENTS
from ctxwatch.engine.billing import statements
from ctxwatch.engine.library import Library, Selection
from ctxwatch.history.account import Account, File, History
from ctxwatch.history.tally import tally
from ctxwatch.settings.settings import Settings
from ctxwatch.snapshot import Progress
from ctxwatch.system.store import Store


def read_history(
    catalog: Catalog,
    settings: Settings,
    store: Store | None,
    now: float,
    progress: Callable[[Progress], None] = lambda _: None,
    named_files_whole: bool = False,
) -> History:
    """The calls of the last `settings.since` seconds."""
    catalog.scan()
    since = max(0.0, now - settings.since)
    named = _named_sessions_files(catalog)
    sources = [
        source
        for path, source in sorted(catalog.sources.items())
        if path in named or (not source.helper_only and source.modified_at >= since)
    ]
    files: dict[str, File] = {}
    problems: dict[str, str] = {}
    counted: set[str] = set()
    counted_as_used: set[str] = set()

    def take(batch: list[Source]) -> None:
        done, size = 0, sum(source.stamp.size for source in batch)
        for source, statement in statements(batch, settings, store):
            done += source.stamp.size
            progress(Progress(done, size))
            if isinstance(statement, str):
                problems[source.path] = statement
                continue
            start = 0 if named_files_whole and source.path in named else since
            shown = tally(statement.bill, counted, start)
            actual = tally(statement.actual, counted_as_used, start) if statement.actual else shown
            files[source.path] = File(
                source.path, statement.heading, shown, actual, statement.is_compaction_record
            )

    take(sources)
    # A parent that has been quiet since before the period still owns what its subagents spent in it.
    absent = {file.heading.parent_id for file in files.values()} - {
        file.heading.id for file in files.values()
    }
    unread = (s for path, s in sorted(catalog.sources.items()) if path not in files and path not in problems)
    take([source for source in unread if source.place.session in absent and not source.helper_only])

    families = group_by_session({path: file.heading for path, file in files.items()})
    whole = not since or (named_files_whole and not catalog.folders)
    return History(
        accounts=tuple(
            Account(
                AGENTS[files[main].heading.agent].dialect, files[main], tuple(files[path] for path in helpers)
            )
            for main, helpers in families.items()
        ),
        at=now,
        since=None if whole else since,
        priced_as=settings.as_model,
        searched=catalog.searched,
        problems=catalog.problems_with(problems),
    )


def _named_sessions_files(catalog: Catalog) -> set[str]:
    """The files named outright, with their subagents."""
    if not catalog.files:
        return set()
    library, only_named = Library(catalog, store=None), Selection(math.inf, frozenset())
    library.choose(only_named)
    library.read(only_named, deadline=math.inf)
    return set(library.tracks)
