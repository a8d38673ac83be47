"""An import's memory, and the length of the names that it brings."""

import gzip
import json
import tracemalloc

import pytest

from ctxwatch.ledger.call import LABEL_LENGTH
from ctxwatch.store import transfer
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


def traced(run, path):
    """Import a file, and return the outcome with the peak of memory."""
    tracemalloc.start()
    try:
        return run("history", "--import", path), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def long_calls(name, count):
    return [call(f"{name}-{number:0100}") for number in range(count)]


# Each makes a file from a number of things, and gives the bytes of memory that one more thing may take.
SHAPES = {
    "sessions": (
        lambda count: ([session(n, long_calls(n, 20), title="t" * 150) for n in range(count)], []),
        1_200,
    ),
    "calls": (lambda count: ([session("a", long_calls("a", count))], []), 1_000),
    "readings": (lambda count: ([], [reading(n, login="l" * 200) for n in range(count)]), 1_200),
    "title": (lambda count: ([session("a", [call(0)], title="t" * count * 1_000)], []), 2_500),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_memory_grows_with_the_longest_line_and_little_with_the_file(run, tmp_path, monkeypatch, shape):
    contents, allowed = SHAPES[shape]

    def peak(count):
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / f"data-{count}"))
        outcome, peak = traced(run, write(tmp_path / "export", *contents(count)))
        assert outcome.status == 0
        return peak

    _, small, large = map(peak, (0, 500, 2_000))  # the first loads the modules
    assert large - small < 1_500 * allowed


def test_a_line_over_the_limit_is_not_read_to_its_end(run, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "MAX_LINE_BYTES", 100_000)
    run("history", "--import", write(tmp_path / "export", []))  # loads the modules
    outcome, peak = traced(run, write(tmp_path / "export", [session("a", [], title="t" * 20_000_000)]))
    assert (outcome.status, "over the limit" in outcome.err, peak < 2_000_000) == (2, True, True)


def test_a_session_may_have_any_number_of_models_and_repeated_calls_count_once(run, tmp_path):
    calls = [call(number % 1_100, f"model-{number}") for number in range(1_200)]
    assert run("history", "--import", write(tmp_path / "export", [session("a", calls)])).status == 0
    models = [each.model for each in History(history_path()).ledger("claude:a").calls]
    assert models == [f"model-{number}" for number in (*range(1_100, 1_200), *range(100, 1_100))]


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
