"""An import's memory, and the length of the names that it brings."""

import gzip
import json
import tracemalloc

import pytest

from ctxwatch.ledger.call import LABEL_LENGTH
from ctxwatch.store import json_stream
from ctxwatch.store.history import History
from ctxwatch.system.folders import history_path
from tests.builders import START


def call(key, model="claude-sonnet-4-5"):
    return [str(key), START, START, model, 1, 0, 0, 0, 1, 1]


def session(id_, calls, **info):
    return [{"heading": {"agent": "claude", "id": str(id_), "last_at": START, **info}}, calls]


def reading(number, **more):
    return {
        "agent": "claude",
        "window_minutes": 5,
        "used": 0.5,
        "resets_at": None,
        "seen_at": number * 300,
        **more,
    }


def write(path, sessions, readings=()):
    lines = [{"ctxwatch_export": 1, "ledgers": len(sessions)}, *sessions, list(readings)]
    path.write_bytes(gzip.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode(), 1))
    return path


SHAPES = {
    "sessions": lambda size: ([session(n, [call(n)], title="t" * 150) for n in range(size * 250)], []),
    "calls": lambda size: ([session("a", [call(f"{n:0100}") for n in range(size * 1_500)])], []),
    "readings": lambda size: ([], [reading(n, login="l" * 200) for n in range(size * 1_000)]),
    "title": lambda size: ([session("a", [call(0)], title="t" * size * 1_000_000)], []),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_memory_does_not_grow_with_the_file(run, tmp_path, monkeypatch, shape):
    monkeypatch.setattr(json_stream, "MAX_VALUE_LENGTH", 20_000)  # so that small files fill the buffers
    monkeypatch.setattr(json_stream, "_READ_AHEAD", 20_000)

    def peak(size):
        path = write(tmp_path / "export", *SHAPES[shape](size))
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / f"data-{size}"))
        tracemalloc.start()
        try:
            assert run("history", "--import", path).status == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    _, small, large = map(peak, (0, 2, 8))  # the first loads the modules
    assert large - small < 600_000


def test_every_name_is_cut_to_length(run, tmp_path, report):
    long = "Z" * 9_000
    names = dict.fromkeys(
        ("title", "cwd", "path", "repository", "remote", "kind", "client_id", "source"), long
    )
    labels = ["thread", False, "tool", False, 0, False, False, 0, long, long]
    calls = [call(long + end, long) + labels for end in "ab"]
    ledger, _ = first = session(long + "a", calls, versions=[long], providers={long: long}, **names)
    ledger |= {"called": [long], "startup": [[long, long, 1, [long], [[long, long, 1, long]]]]}
    ledger["compactions"] = [{"at": START, "started": START, "model": long}]
    sessions = [first, session(long + "b", [call(1)]), session("c", [call(2)], parent_id=long + "b")]
    path = write(tmp_path / "export", sessions, [reading(1, limit_id=long, login=long, source=long)])
    assert "2 new" in run("history", "--import", path).out
    assert sorted(row["calls"] for row in report()["sessions"]) == [2, 2]
    history = History(history_path())
    ledgers = [history.ledger(key) for key in history.keys()]  # noqa: SIM118
    assert max(len(each.info.title) for each in ledgers) == LABEL_LENGTH
    stored = repr([ledgers, [list(each.calls) for each in ledgers], history.readings(0)])
    assert stored.count("Z" * 1_025) == 0
    assert stored.count("Z" * 1_024) == 5  # the paths, the remote and the login
