"""Whatever happens to the files between two reports, the history ends up with each call that it saw, once."""

import json
import shutil
from random import Random

import pytest

from ctxwatch.engine.feed import Feed
from ctxwatch.store.cache import Cache
from ctxwatch.store.history import History
from ctxwatch.store.store import Store
from ctxwatch.system.folders import cache_folder, history_path
from tests.builders import engine_on


def keys_on_disk(home):
    lines = (
        json.loads(line) for path in home.glob("claude/**/*.jsonl") for line in path.read_text().splitlines()
    )
    return {line["message"]["id"] for line in lines if line["type"] == "assistant"}


def meddle(dice, writers, home, name):
    writer = dice.choice(writers)
    lines = writer.raw(b"").path.read_bytes().splitlines(keepends=True)
    match dice.randrange(9):
        case 0:
            writers.append(writer.fork(name, keeps_ids=dice.random() < 0.5).call())
        case 1:
            writer.subagent(name).calls(dice.randrange(1, 80))
        case 2:
            writer.path.write_bytes(b"".join(lines[dice.randrange(len(lines) + 1) :]))
        case 3:
            writer.path.write_bytes(b"".join(lines[: dice.randrange(len(lines) + 1)]))
        case 4:
            writer.path.unlink()
        case 5:
            (elsewhere := writer.home / "projects" / name).mkdir()
            shutil.copy(writer.path, elsewhere)
        case 6:
            shutil.rmtree(home / "cache", ignore_errors=True)
        case _:
            writer.calls(dice.randrange(1, 90))


@pytest.mark.parametrize("seed", range(6))
def test_with_a_monitor_running_all_the_while(claude, report, home, seed):
    dice, seen, writers = Random(seed), set(), [claude().calls(3)]
    with Store(Cache(cache_folder(), 5), History(history_path(), 5)) as store:
        engine = engine_on(store=store)
        for number in range(25):
            meddle(dice, writers, home, f"step{number}")
            seen |= keys_on_disk(home)
            engine.rescan()
            shown = Feed(engine).snapshot().sessions
            engine.save()
            found = report()
            assert (found["totals"]["calls"], found["problems"]) == (len(seen), [])
            costs = {row["id"]: row["cost_usd"] for row in found["sessions"]}
            assert [session.cost_usd for session in shown] == pytest.approx(
                [costs.get(session.id, 0) for session in shown]
            )
