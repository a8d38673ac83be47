"""The engine's work for one appended call, which must not grow with what is already there."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from random import Random

from benchmarks.history import Transcript
from benchmarks.verdict import Row
from benchmarks.workbench import Workbench, side_by_side
from ctxwatch.agents.catalog import Catalog
from ctxwatch.engine.engine import Engine
from ctxwatch.engine.feed import Feed
from ctxwatch.settings.settings import Settings
from ctxwatch.store.cache import Cache
from ctxwatch.store.history import History
from ctxwatch.store.store import Store

_Append = Callable[[], Path]  # adds a call, and returns the path that changed
_APPENDS = 128  # two pages, so every length of the unpacked calls comes up alike
_MONTH = 30 * 86_400


def growth(bench: Workbench) -> Iterator[Row]:
    cases = (
        ("5,000 sessions in OpenCode's database", _database, 5, 5_000),
        ("5,000 transcripts, with one old session live", _transcripts, 5, 5_000),
        ("200,000 calls in the session", _calls, 200, 200_000),
        ("500 subagents", _subagents, 2, 500),
    )
    for what, write, few, many in cases:
        trials = [_trial(bench.home(f"growth-{size}"), write, size) for size in (many, few)]
        name = f"the engine's work for a call beside {what}, against {few}"
        yield Row.of_growth(name, *side_by_side(_APPENDS, *trials), limit=3)


def _trial(home: Path, write: Callable[[Path, int], _Append], size: int) -> Callable[[], float]:
    """A monitor that has caught up, with a history and a cache. The watcher tells it of each call."""
    append = write(home / "client", size)
    store = Store(Cache(str(home / "cache"), 1), History(str(home / "history.db"), 1))
    feed = Feed(Engine(Catalog(folders=[str(home / "client")]), Settings(), store))
    feed.snapshot()
    feed.engine.save()
    spent = [feed.snapshot().cost_usd]

    def seconds() -> float:
        feed.engine.hint([str(append())])
        started = time.perf_counter()
        spent.append(feed.snapshot().cost_usd)
        assert spent[-1] > spent[-2]
        return time.perf_counter() - started

    return seconds


def _live(transcript: Transcript) -> _Append:
    transcript.at = time.time()
    transcript.add_calls(1, gap=0, bulk=0.05)
    return lambda: transcript.add_calls(1, gap=0, bulk=0.05).path


def _transcripts(home: Path, count: int) -> _Append:
    dice, now = Random(0), time.time()
    old = Transcript.under(home, dice, now - _MONTH).add_calls(200, bulk=0.05)
    for _ in range(count):
        Transcript.under(home, dice, now - dice.uniform(0.1, 0.9) * _MONTH).add_calls(10, bulk=0.01)
    return _live(old)


def _calls(home: Path, count: int) -> _Append:
    return _live(Transcript.under(home, Random(0), time.time() - 11 * count).add_calls(count, 10, bulk=0.01))


def _subagents(home: Path, count: int) -> _Append:
    """The calls go to the main thread and to a subagent by turns."""
    parent = Transcript.under(home, Random(0), time.time() - 900).add_calls(200, gap=1, bulk=0.05)
    subagents = [parent.subagent().add_calls(20, bulk=0.05) for _ in range(count)]
    turns = [_live(parent), _live(subagents[0])]
    return lambda: turns.reverse() or turns[0]()


def _database(home: Path, count: int) -> _Append:
    os.makedirs(home)
    path, rows = home / "opencode.db", iter(range(10**9))

    def add_call(database: sqlite3.Connection, session: int, at: float) -> None:
        number, stamp = next(rows), int(at * 1e3)
        tokens = {"input": 10, "output": 200, "cache": {"read": 30_000, "write": 700}}
        data = {"time": {"created": stamp, "completed": stamp}, "model": {"id": "claude-sonnet-4-6"}}
        row = f"msg_{number:09}", f"ses_{session}", number, stamp, json.dumps(data | {"tokens": tokens})
        database.execute("INSERT INTO session_message VALUES (?, ?, 'assistant', ?, ?, ?)", row)

    def append() -> Path:
        with database:
            add_call(database, 0, time.time())
        return path

    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL;"
            "CREATE TABLE session_v2 "
            "(id TEXT PRIMARY KEY, parent_id, directory, title, version, time_created);"
            "CREATE TABLE session_message "
            "(id TEXT PRIMARY KEY, session_id TEXT, type, seq, time_created, data);"
            "CREATE UNIQUE INDEX in_order ON session_message (session_id, seq);"
        )
        for session in range(count):
            at = time.time() - (600 if session == 0 else _MONTH - 60 * session)
            row = f"ses_{session}", f"/home/dev/project-{session % 12}", f"Task {session}", int(at * 1e3)
            database.execute("INSERT INTO session_v2 VALUES (?, NULL, ?, ?, '2.2.5', ?)", row)
            for call in range(200 if session == 0 else 10):
                add_call(database, session, at + call + 1)
        database.commit()
    database = sqlite3.connect(path)
    return append
